//! OceanBase's engine for one node, the program `seekdb`.

use std::{fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::Size;

/// The network device by which `scripts/isolated` marks its namespace.
const MARK: &str = "isolated0:";

/// Serves `data`, which is relative to the working directory. It sets up an empty directory by itself.
pub(super) fn serve(program: &Path, data: &str, port: u16, size: Size) -> Command {
    let memory = match size {
        Size::Standard => "memory_budget=4G",
        Size::Small => "memory_budget=2G",
    };
    let mut command = Command::new(program);
    command.args(["--nodaemon", "--log-level", "ERROR", "--base-dir", data]);
    command.args(["--port", &port.to_string()]).env("TELEMETRY_ENABLED", "false");
    // It has 10 threads for each CPU that it is told of, and a transaction that waits may keep one.
    for parameter in [memory, "cpu_count=8", "enable_early_lock_release=false"] {
        command.args(["--parameter", parameter]);
    }
    command
}

/// At each start but the first, the engine sets out to delete the files of its redo log that have
/// `.tmp` anywhere in their path, and then fails.
pub(super) fn check_directory(dir: &Path) -> Result<()> {
    let is_temporary = dir.to_string_lossy().contains(".tmp");
    ensure!(!is_temporary, "OceanBase cannot restart from a path that has `.tmp`: use another");
    Ok(())
}

/// The engine listens on every address, begins with an account that has no password, and can report
/// to its makers. So it runs only in a network namespace that leads nowhere.
pub(super) fn ensure_isolated() -> Result<()> {
    let read = |table| fs::read_to_string(Path::new("/proc/thread-self/net").join(table));
    let has_mark = read("dev")?.lines().any(|line| line.trim_start().starts_with(MARK));
    let has_ipv4_route = read("route")?.lines().count() > 1;
    // The file is missing where IPv6 is off.
    let has_ipv6 = read("if_inet6").unwrap_or_default().lines().any(|line| !line.ends_with(" lo"));
    ensure!(
        has_mark && !has_ipv4_route && !has_ipv6,
        "OceanBase would listen beyond loopback and could call out: put `scripts/isolated` before \
         this command, which gives it a network of its own"
    );
    Ok(())
}
