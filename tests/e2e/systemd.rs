//! What the systemd unit relies on, tried without a running systemd.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::{fs::PermissionsExt, net::UnixDatagram},
    process::Command,
};

use hongbao_devdb::Process;
use rustix::process::{getegid, geteuid};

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

/// The package's script and the guides' steps are followed in a temporary `/etc/hongbao`. The daemon
/// then runs as the unit has it: as a user that owns nothing, with the unit's groups and variables.
/// Only root can change user, so for anyone else this checks the steps and not who can read what.
#[test]
fn the_units_user_reads_and_reloads_secrets_that_no_other_user_can_read() {
    const NEW_SECRET: &str = "next-secret-Hs5Jd8Kf2Lg6Zx9Cv3Bn7Mq1Wr4Ty";
    // The checkout may be in a home that no other user can enter.
    let etc = tempfile::tempdir().unwrap();
    fs::set_permissions(&etc, fs::Permissions::from_mode(0o755)).unwrap();
    let (is_root, etc_path) = (geteuid().is_root(), etc.path().to_str().unwrap());
    let group = if is_root { 61_235 } else { getegid().as_raw() }.to_string();
    let here = |text: &str| {
        let text = text.replace("/etc/hongbao", etc_path).replace("hongbao-secrets", &group);
        text.replace("sudo ", "env ").replace("groupadd", "true").replace("systemctl", "true")
    };
    let addressed = Setup::fresh().with_free_addresses();
    let variables = ["HONGBAO_MYSQL_URL", "HONGBAO_SECRET", "HONGBAO_API_KEY"];
    let setup = variables.into_iter().fold(addressed, Setup::without_env);
    let work = scratch_dir();
    let shell = |script: &str| {
        let mut bash = setup.shell(&here(script));
        bash.current_dir(&work);
        bash
    };
    let follow = |script: &str| run(shell(&format!("umask 077\n{script}"))).success();

    // As the package unpacks them.
    follow("install -m 644 /dev/null /etc/hongbao/hongbao.toml; mkdir /etc/hongbao/credentials");
    follow(&format!("set configure\n{}", include_str!("../../packaging/debian/postinst")));
    let install = code_blocks(include_str!("../../docs/operations.md"), "sh")[0].lines();
    let install: Vec<_> = install.filter(|step| step.contains("/credentials")).collect();
    let shown_url = "mysql://hongbao:PASSWORD@127.0.0.1:3306/hongbao";
    follow(&install.join("\n").replace(shown_url, &setup.db.url()));
    let security = include_str!("../../docs/security.md");
    let renew = format!(
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test \
         -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem\n{}",
        code_blocks(security, "sh").concat()
    );
    follow(&renew);
    let tls =
        here("tls = { cert_file = '/etc/hongbao/cert.pem', key_file = '/etc/hongbao/key.pem' }");
    fs::write(etc.path().join("hongbao.toml"), &tls).unwrap();

    let unit = fs::read_to_string(UNIT).unwrap();
    let setting = |name: &str| {
        unit.lines().filter_map(|line| line.strip_prefix(name)).collect::<Vec<_>>().join(" ")
    };
    let user = "setpriv --pdeathsig keep --reuid 61234 --regid 61234";
    let switch = format!("{user} --groups {}", setting("SupplementaryGroups="));
    // The new user may not be able to reach the program by its path.
    let start = setting("ExecStart=").replace("/usr/bin/hongbao", "/proc/self/fd/3");
    let (environment, switch) = (setting("Environment="), if is_root { &switch } else { "" });
    let serve = format!("exec env {environment} {switch} {start} 3<\"$(type -P hongbao)\" 2>log");
    let mut daemon = Process::spawn(shell(&serve)).unwrap();
    let log = || fs::read_to_string(work.path().join("log")).unwrap_or_default();
    let await_answer = |daemon: &mut Process| {
        let address = setup.variable("HONGBAO_HTTP").unwrap();
        let call = format!(
            "curl -sf --cacert cert.pem https://{address}/v1/currency \
             --oauth2-bearer $(cat /etc/hongbao/credentials/api_key)"
        );
        eventually("an answer", || {
            assert!(daemon.exit_status().is_none() && !log().contains("not reloaded"), "{}", log());
            run(shell(&call)).code == Some(0)
        });
    };
    await_answer(&mut daemon);

    let old_secret = follow("cat /etc/hongbao/credentials/secret");
    let config = format!("{tls}\nother_secrets = ['{}']", old_secret.trim());
    fs::write(etc.path().join("hongbao.toml"), config).unwrap();
    fs::write(etc.path().join("credentials/secret"), NEW_SECRET).unwrap();
    fs::write(etc.path().join("credentials/api_key"), API_KEY).unwrap();
    follow(&renew);
    daemon.signal(Signal::HUP);
    await_answer(&mut daemon);
    assert_eq!(setup.db.int("SELECT COUNT(*) FROM meta WHERE name LIKE 'key %'"), 2);

    for file in ["hongbao.toml", "key.pem", "credentials/secret"].iter().filter(|_| is_root) {
        let read = format!("{user} --clear-groups cat /etc/hongbao/{file}");
        run(shell(&read)).failure("Permission denied");
    }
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
