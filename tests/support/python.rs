//! The Python that `scripts/install test` prepares.

use std::{env, path::PathBuf, process::Command};

pub fn python() -> Command {
    let in_home = || env::home_dir().unwrap().join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(in_home, PathBuf::from);
    Command::new(cache.join("hongbao/venv/bin/python"))
}
