//! The documents' examples that no topic's own tests run.

use std::process::Command;

use hongbao::config::{Access, Config};

use crate::support::*;

const OPERATIONS: &str = include_str!("../../docs/operations.md");
const SECURITY: &str = include_str!("../../docs/security.md");

#[test]
fn the_shell_examples_run() {
    let daemon = Daemon::start();
    daemon.follow_guide(include_str!("../../docs/api.md"));

    let follow = |page| run(daemon.setup.shell(&code_blocks(page, "sh").concat())).success();
    let printed = follow(include_str!("../../docs/cli.md"));
    assert!(printed.contains("Happy New Year"), "{printed}");
    assert_eq!(daemon.balance("alice"), 10_000 - 888);
    follow(include_str!("../../docs/scaling.md"));
}

#[test]
fn the_rain_in_rounds_is_steered_as_shown() {
    Daemon::start().follow_guide(include_str!("../../docs/steering.md"));
}

#[test]
fn support_finds_things_as_shown() {
    Daemon::start().follow_guide(include_str!("../../docs/support.md"));
}

#[test]
fn finance_closes_the_books_as_shown() {
    Daemon::start().follow_guide(include_str!("../../docs/finance.md"));
}

/// All but the steps that need root: the package and the unit have tests of their own.
#[test]
fn the_installation_steps_give_a_database_that_passes_the_check() {
    let (setup, credentials) = (Setup::fresh(), scratch_dir());
    let name = format!("{}_new", setup.db.name);
    for statement in code_blocks(OPERATIONS, "sql")[0].lines() {
        setup.db.execute(&statement.replace("hongbao", &name));
    }
    let steps = code_blocks(OPERATIONS, "sh")[0].lines();
    let steps: Vec<_> = steps.filter(|step| step.contains("/etc/hongbao/credentials")).collect();
    let script = (steps.join("\n").replace("sudo ", "env "))
        .replace("//hongbao:", &format!("//{name}:"))
        .replace("3306/hongbao", &format!("{}/{name}", setup.db.port))
        .replace("/etc/hongbao/credentials", "\"$CREDENTIALS\"");
    let variables = ["HONGBAO_MYSQL_URL", "HONGBAO_SECRET", "HONGBAO_API_KEY"];
    let setup = variables.into_iter().fold(setup, Setup::without_env);
    let mut bash = setup.shell(&script);
    bash.env("CREDENTIALS", credentials.path());
    assert!(run(bash).success().contains("ok    mysql"));
}

#[test]
fn prometheus_accepts_its_settings() {
    let dir = scratch_dir();
    let conf = concat!(env!("CARGO_MANIFEST_DIR"), "/conf");
    let settings = code_blocks(OPERATIONS, "yaml")[0].replace("/usr/share/hongbao", conf);
    std::fs::write(dir.path().join("prometheus.yml"), settings).unwrap();
    let mut promtool = Command::new("promtool");
    promtool.args(["check", "config", "prometheus.yml"]).current_dir(dir.path());
    assert!(run(promtool).success().contains("1 rule files found"));
}

#[test]
fn the_settings_shown_are_read_and_no_secret_in_them_is_usable() {
    let shipped = include_str!("../../conf/hongbao.toml").lines();
    let is_setting = |line: &&str| {
        let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
        rest.starts_with("= ") || (rest.is_empty() && name.starts_with('[') && name.ends_with(']'))
    };
    let uncommented: Vec<_> =
        shipped.filter_map(|line| line.strip_prefix("# ")).filter(is_setting).collect();
    let shipped: Config = toml::from_str(&uncommented.join("\n")).unwrap();
    assert!(shipped.secret.is_some() && shipped.keyring().is_err());

    let pages = [SECURITY, include_str!("../../docs/traffic.md")];
    let blocks = pages.map(|page| code_blocks(page, "toml").concat()).concat();
    let shown: Config = toml::from_str(&blocks).unwrap();
    for config in [shipped, shown] {
        let complaint = Access::new(&config).err().unwrap().to_string();
        assert!(complaint.contains("is empty"), "{complaint}");
    }
}
