//! Runs the examples of a document.

use std::process::Command;

use super::{API_KEY, Daemon, run};

impl Daemon {
    /// Runs a document's `bash` blocks as one script, which must print just its `#> ` lines.
    #[track_caller]
    pub fn follow_guide(&self, markdown: &str) {
        let blocks = markdown.split("```bash\n").skip(1);
        let script: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
        let expected: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("#> ")).collect();
        assert!(!expected.is_empty(), "the document shows no output");

        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", &script]).env("no_proxy", "*");
        bash.env("HONGBAO_HTTP", &self.address).env("HONGBAO_API_KEY", API_KEY);
        assert_eq!(run(bash).success().lines().collect::<Vec<_>>(), expected);
    }
}
