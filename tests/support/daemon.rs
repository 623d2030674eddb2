//! A running `hongbao serve`.

use std::{
    fs::{self, File},
    ops::Deref,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    thread,
};

use anyhow::ensure;
use hongbao_devdb::Process;

use super::{API_KEY, Api, Database, Finished, PATIENCE, Setup, Signal, fresh_key};

const LOG_TAIL_LINES: usize = 40;

/// Derefs to its HTTP [`Api`]. It is killed when dropped, and shows its log if the test is failing.
pub struct Daemon {
    process: Process,
    /// Its settings, addresses included. A change takes effect at the next restart.
    pub setup: Setup,
    pub api: Api,
    /// The admin port, with the same key.
    pub admin: Api,
    log: PathBuf,
}

impl Daemon {
    /// With the default settings, on a fresh database.
    #[track_caller]
    pub fn start() -> Self {
        Setup::fresh().start()
    }

    #[track_caller]
    pub(super) fn serve(setup: Setup) -> Self {
        let key = setup.variable("HONGBAO_API_KEY").unwrap_or(API_KEY);
        let [api, admin] = ["HONGBAO_HTTP", "HONGBAO_ADMIN"]
            .map(|name| Api::new(setup.variable(name).unwrap(), key));
        let log = setup.file(&format!("{}.log", fresh_key()), "");
        let mut daemon =
            Self { process: launch(setup.command(&["serve"]), &log), setup, api, admin, log };
        daemon.await_ready();
        daemon
    }

    /// Another daemon with the same settings and servers, on ports of its own.
    #[track_caller]
    pub fn sibling(&self) -> Self {
        self.setup.clone().without_addresses().serve()
    }

    pub fn db(&self) -> &Database {
        &self.setup.db
    }

    /// The binary protocol's `host:port`.
    pub fn binary_address(&self) -> &str {
        self.setup.variable("HONGBAO_BINARY").unwrap()
    }

    /// Runs `hongbao ARGS` with this daemon's settings.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        self.setup.run(args)
    }

    /// All that it has printed, across restarts.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The sum of the samples whose name and labels start with `prefix`.
    #[track_caller]
    pub fn metric(&self, prefix: &str) -> f64 {
        let page = self.admin.get("/metrics").text;
        let samples = page.lines().filter(|line| line.starts_with(prefix));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub fn is_running(&mut self) -> bool {
        self.process.exit_status().is_none()
    }

    pub fn signal(&mut self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Sends SIGHUP, and returns what it logs until it has taken or refused the settings.
    #[track_caller]
    pub fn reload(&mut self) -> String {
        let before = self.log().len();
        self.signal(Signal::HUP);
        super::eventually_some("a reload", || {
            Some(self.log().split_off(before))
                .filter(|said| said.contains("reloaded") && said.ends_with('\n'))
        })
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Sends SIGTERM and waits for the end.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.await_exit()
    }

    #[track_caller]
    pub fn await_exit(&mut self) -> ExitStatus {
        self.process.wait(PATIENCE).expect("the daemon did not exit")
    }

    /// Kills it if it is running, and at once starts it again on the same ports.
    #[track_caller]
    pub fn restart(&mut self) {
        self.restart_as(self.setup.command(&["serve"]));
    }

    #[track_caller]
    pub fn restart_as(&mut self, command: Command) {
        self.kill();
        self.process = launch(command, &self.log);
        self.await_ready();
    }

    #[track_caller]
    pub fn await_ready(&mut self) {
        let is_ready = || {
            let reply = self.admin.try_request("GET", "/readyz", &[], b"")?;
            ensure!(reply.status == 200, "/readyz answers {reply:?}");
            Ok(())
        };
        self.process.wait_until(PATIENCE, is_ready).expect("the daemon did not become ready");
    }
}

fn launch(mut command: Command, log: &Path) -> Process {
    let log = File::options().append(true).open(log).unwrap();
    command.stdout(log.try_clone().unwrap()).stderr(log);
    Process::spawn(command).unwrap()
}

impl Deref for Daemon {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n");
            eprintln!("--- the log of the daemon at {}\n{tail}", self.api.address);
        }
    }
}
