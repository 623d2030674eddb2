//! What the systemd unit relies on, tried without a running systemd.

use std::{collections::BTreeSet, fs, os::unix::net::UnixDatagram, process::Command};

use hongbao::sandbox::Process;

use crate::support::*;

const UNIT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/systemd/hongbao.service");

fn analyze(args: &[&str]) -> String {
    let mut command = Command::new("systemd-analyze");
    command.args(args);
    run(command).success()
}

/// The system calls that a name or an `@group` stands for.
fn expand(name: &str) -> BTreeSet<String> {
    if !name.starts_with('@') {
        return [name.to_owned()].into();
    }
    let listing = analyze(&["syscall-filter", name]);
    let members = listing
        .lines()
        .skip(1)
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    members.flat_map(expand).collect()
}

#[test]
fn it_reports_ready_then_alive_then_stopping() {
    let setup = Setup::fresh();
    let path = std::env::temp_dir().join(format!("hongbao-{}", fresh_key()));
    let socket = UnixDatagram::bind(&path).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let next = || {
        let mut message = [0; 64];
        let len = socket.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..len]).trim().to_owned()
    };
    setup.run(&["migrate"]).success();
    let setup = setup.env("NOTIFY_SOCKET", path.display()).with_free_addresses();
    // The shell's process becomes the daemon's, so it can name it as the one that is watched.
    let serve = setup.command(&["serve"]);
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"WATCHDOG_PID=$$ WATCHDOG_USEC=400000 exec "$0" serve"#])
        .arg(serve.get_program());
    command.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut daemon = Process::spawn(command).unwrap();

    assert_eq!([next(), next(), next()], ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]);
    daemon.signal(Signal::TERM);
    assert_eq!(
        std::iter::repeat_with(next).find(|message| message != "WATCHDOG=1").unwrap(),
        "STOPPING=1"
    );
    assert!(daemon.wait(PATIENCE).unwrap().success());
    fs::remove_file(path).unwrap();
}

#[test]
fn the_sandbox_is_tight_and_leaves_io_uring_and_pinning() {
    // The threshold is in tenths.
    analyze(&["security", "--offline=true", "--threshold=20", UNIT]);
    let mut allowed = BTreeSet::new();
    let unit = fs::read_to_string(UNIT).unwrap();
    for filter in unit.lines().filter_map(|line| line.strip_prefix("SystemCallFilter=")) {
        let calls = filter.trim_start_matches('~').split(' ').flat_map(expand).collect();
        allowed = if filter.starts_with('~') { &allowed - &calls } else { &allowed | &calls };
    }
    for call in [
        "io_uring_setup",
        "io_uring_enter",
        "io_uring_register",
        "sched_setaffinity",
        "membarrier",
        "prlimit64",
    ] {
        assert!(allowed.contains(call), "{call}");
    }
    assert!(!allowed.contains("mount"));
}
