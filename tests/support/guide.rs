//! Runs the examples of a document.

use std::{env, path::Path, process::Command};

use super::{Daemon, Setup, run};

/// The text of each fenced block in that language.
pub fn code_blocks<'a>(markdown: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = markdown.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

impl Setup {
    /// A shell with these settings and `hongbao` on its path, which stops at the first failure.
    pub fn shell(&self, script: &str) -> Command {
        let hongbao = self.command(&[]);
        let dir = Path::new(hongbao.get_program()).parent().unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", script]).env("no_proxy", "*");
        bash.env("PATH", format!("{}:{}", dir.display(), env::var("PATH").unwrap()));
        for (name, value) in hongbao.get_envs() {
            match value {
                Some(value) => bash.env(name, value),
                None => bash.env_remove(name),
            };
        }
        bash
    }
}

impl Daemon {
    /// Runs a document's `bash` blocks as one script, which must print just its `#> ` lines.
    #[track_caller]
    pub fn follow_guide(&self, markdown: &str) {
        let script = code_blocks(markdown, "bash").concat();
        let expected: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("#> ")).collect();
        assert!(!expected.is_empty(), "the document shows no output");

        let mut bash = self.setup.shell(&script);
        bash.env("HONGBAO_HTTP", &self.address);
        assert_eq!(run(bash).success().lines().collect::<Vec<_>>(), expected);
    }
}
