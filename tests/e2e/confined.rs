//! The daemon without io_uring, and without the rights that a container withholds.

use std::{io, os::unix::process::CommandExt, process::Command};

use rustix::process::{Resource, getrlimit};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::*;

/// `hongbao ARGS`, with one system call refused as a container's seccomp profile would.
fn refusing(call: i64, daemon: &Daemon, args: &[&str]) -> Command {
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let arch = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new([(call, vec![])].into(), SeccompAction::Allow, refuse, arch);
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    let apply = move || seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error());
    let mut command = daemon.setup.command(args);
    // SAFETY: applying a filter is two system calls.
    unsafe { command.pre_exec(apply) };
    command
}

/// Uses both protocols, and then stops the daemon.
fn assert_serves_on(backend: &str, daemon: &mut Daemon) {
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 1}));
    assert_eq!(daemon.claim(&envelope, "ann").expect(201).int("amount"), 100);
    let again = ["claim", envelope.text("id"), "ann", "--token", envelope.text("token"), "--json"];
    assert_eq!(daemon.run(&again).json()["amount"], 100);
    assert_eq!(daemon.metric(&format!("hongbao_io_backend{{backend=\"{backend}\"}}")), 1.0);
    assert_eq!(daemon.metric("hongbao_io_backend"), 1.0);
    assert!(daemon.terminate().success());
}

#[test]
fn where_any_call_of_io_uring_is_refused_it_serves_on_epoll_and_says_why_once() {
    let mut daemon = Daemon::start();
    for call in [libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register] {
        let checked = run(refusing(call, &daemon, &["check"])).success();
        assert!(checked.contains("ok    epoll, because io_uring is not available"), "{checked}");

        let logged_before = daemon.log().len();
        daemon.restart_as(refusing(call, &daemon, &["serve"]));
        assert_serves_on("epoll", &mut daemon);
        let log = daemon.log().split_off(logged_before);
        let lines: Vec<_> = log.lines().filter(|line| line.contains("epoll")).collect();
        assert!(matches!(lines[..], [line] if line.contains("seccomp")), "{log}");
    }
}

/// `make test-epoll` forbids locked memory, so this also shows that such a run is on epoll.
#[test]
fn it_needs_no_right_to_pin_and_uses_io_uring_whenever_it_may_lock_memory() {
    let may_lock = getrlimit(Resource::Memlock).maximum != Some(0);
    let mut daemon = Daemon::start();
    daemon.restart_as(refusing(libc::SYS_sched_setaffinity, &daemon, &["serve"]));
    assert_serves_on(if may_lock { "io_uring" } else { "epoll" }, &mut daemon);
}
