//! Runs the binary of any release with the settings of a [`Setup`].

use std::{
    fs::{self, File},
    ops::Deref,
    path::PathBuf,
    process::{Command, Stdio},
    thread,
};

use anyhow::ensure;
use hongbao_devdb::Process;

use crate::support::*;

#[derive(Clone)]
pub struct Release {
    pub program: PathBuf,
    pub format: u32,
}

/// A release's `hongbao serve`. It derefs to its HTTP [`Api`], and is killed when dropped.
pub struct Serving {
    process: Process,
    pub release: Release,
    /// A change takes effect at the next restart.
    pub setup: Setup,
    pub api: Api,
    log: PathBuf,
}

impl Release {
    pub fn current() -> Self {
        let program = env!("CARGO_BIN_EXE_hongbao").into();
        Self { program, format: hongbao_mysql::schema::FORMAT }
    }

    fn command(&self, setup: &Setup, args: &[&str]) -> Command {
        let (current, mut command) = (setup.command(args), Command::new(&self.program));
        for (name, value) in current.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.args(current.get_args()).current_dir(current.get_current_dir().unwrap());
        command.stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn run(&self, setup: &Setup, args: &[&str]) -> Finished {
        run(self.command(setup, args))
    }

    /// Migrates, serves and waits until the daemon is ready.
    #[track_caller]
    pub fn start(&self, setup: &Setup) -> Serving {
        self.run(setup, &["migrate"]).success();
        let setup = setup.clone().with_free_addresses();
        let api = Api::new(setup.variable("HONGBAO_HTTP").unwrap(), API_KEY);
        let (process, log) = self.serve(&setup);
        Serving { process, release: self.clone(), setup, api, log }
    }

    #[track_caller]
    fn serve(&self, setup: &Setup) -> (Process, PathBuf) {
        let log = setup.file(&format!("{}.log", fresh_key()), "");
        let (file, mut command) = (File::create(&log).unwrap(), self.command(setup, &["serve"]));
        command.stdout(file.try_clone().unwrap()).stderr(file);
        let mut process = Process::spawn(command).unwrap();
        let admin = Api::new(setup.variable("HONGBAO_ADMIN").unwrap(), API_KEY);
        let is_ready = || {
            let reply = admin.try_request("GET", "/readyz", &[], b"")?;
            ensure!(reply.status == 200, "/readyz answers {reply:?}");
            Ok(())
        };
        if let Err(error) = process.wait_until(PATIENCE, is_ready) {
            panic!("{error:#}\n{}", fs::read_to_string(log).unwrap());
        }
        (process, log)
    }
}

impl Serving {
    pub fn db(&self) -> &Database {
        &self.setup.db
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        self.release.run(&self.setup, args)
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        (self.process, self.log) = self.release.serve(&self.setup);
    }
}

impl Deref for Serving {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            eprintln!("--- the log of the daemon at {}\n{log}", self.api.address);
        }
    }
}
