//! Man pages and shell completions, made from the commands' own definitions.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

pub fn write_pages(command: Command, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(command, dir))
        .with_context(|| format!("cannot write the man pages to {}", dir.display()))
}

pub fn print_completions(mut command: Command, shell: Shell) -> Result<()> {
    // The generator panics if a write fails, so it is not given standard output.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "hongbao", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
