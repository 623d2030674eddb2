//! A private, durable MariaDB, MySQL or OceanBase under one directory.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use mysql_async::{Conn, Opts, OptsBuilder, prelude::Queryable};
use rustix::process::Signal;

use crate::{
    Flavor, Process, Size, flavor::Program, free_port, load_or_create_secret, oceanbase,
    process::poll, write_private,
};

const DATA: &str = "data";
/// Renamed to [`DATA`] once complete, so an interrupted first start leaves nothing half made.
const DATA_UNFINISHED: &str = "data.new";
const LOG: &str = "mysql.log";
const SETUP: &str = "setup.sql";
const TEMPORARY: &str = "tmp";

/// Covers recovering a full redo log on a slow disk.
const START_TIMEOUT: Duration = Duration::from_secs(300);
/// The wait for the directory's lock, which the server of a run that was just killed may still
/// hold.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(60);
const LOG_TAIL_LINES: usize = 12;

/// A server on a free loopback port, with the database `hongbao` and an account of that name that may do anything.
///
/// It is the program that `HONGBAO_MYSQLD` names, or else `mariadbd` or `mysqld`. Dropping it stops it cleanly.
pub struct Mysql {
    // Fields drop in order, so the process ends before `server` unlocks the directory.
    process: Process,
    server: Server,
}

/// What stays the same across restarts.
struct Server {
    program: Program,
    dir: PathBuf,
    /// The log file, which is also the directory's lock. Child processes inherit it, so the lock is
    /// held until the last of them has ended.
    log: File,
    password: String,
    port: u16,
    size: Size,
    options: Vec<String>,
}

impl Mysql {
    /// Starts a server on the data in `dir`, which is made if need be.
    pub fn start(dir: &Path) -> Result<Self> {
        Self::start_with(dir, Size::Standard, &[])
    }

    /// `options`, such as `--default-time-zone=+08:00`, override the default ones.
    pub fn start_with(dir: &Path, size: Size, options: &[&str]) -> Result<Self> {
        Self::run(Program::find()?, dir, size, options)
    }

    /// Like [`Self::start`], with the server program at `path`.
    pub fn start_program(path: &Path, dir: &Path) -> Result<Self> {
        Self::run(Program::at(std::path::absolute(path)?)?, dir, Size::Standard, &[])
    }

    pub(super) fn run(program: Program, dir: &Path, size: Size, options: &[&str]) -> Result<Self> {
        let server = Server::prepare(program, dir, size, options)
            .with_context(|| format!("cannot set up a database in {}", dir.display()))?;
        Ok(Self { process: server.launch()?, server })
    }

    /// The URL of the database `hongbao`.
    pub fn url(&self) -> String {
        self.server.url("hongbao")
    }

    /// Makes another database unless it exists, and returns its URL.
    pub fn create_database(&self, name: &str) -> Result<String> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        ensure!(is_plain, "the database name {name:?} must be letters, digits and underscores");
        self.execute(&format!("CREATE DATABASE IF NOT EXISTS `{name}`"))?;
        Ok(self.server.url(name))
    }

    /// Runs statements on a new connection, and discards their rows.
    pub fn execute(&self, sql: &str) -> Result<()> {
        self.server.execute(sql)
    }

    pub fn flavor(&self) -> Flavor {
        self.server.program.flavor
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub fn port(&self) -> u16 {
        self.server.port
    }

    pub fn signal(&mut self, signal: Signal) {
        self.process.signal(signal);
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Kills the server if it is running, and starts it again with the same port and data.
    pub fn restart(&mut self) -> Result<()> {
        self.kill();
        self.process = self.server.launch()?;
        Ok(())
    }

    /// Stops the server cleanly, and starts it again with these further options.
    pub fn restart_with(&mut self, options: &[&str]) -> Result<()> {
        self.signal(Signal::TERM);
        self.process.wait(START_TIMEOUT).context("the server did not stop")?;
        // The accounts exist by now, and a read-only server could not write them.
        write_private(&self.server.dir.join(SETUP), "")?;
        self.server.options.extend(options.iter().map(ToString::to_string));
        self.restart()
    }
}

impl Server {
    fn prepare(program: Program, dir: &Path, size: Size, options: &[&str]) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir.join(TEMPORARY))?;
        let dir = dir.canonicalize()?;
        if program.flavor == Flavor::OceanBase {
            oceanbase::check_directory(&dir)?;
        }
        let log = lock_log(&dir)?;
        let password = load_or_create_secret(&dir.join("password"))?;
        let options = options.iter().map(ToString::to_string).collect();
        let server = Self { program, dir, log, password, port: free_port()?, size, options };

        let data = server.dir.join(DATA);
        if !data.exists() {
            server.initialize().map_err(|error| server.explain(&error))?;
        }
        let (made_by, found) = (Flavor::of_data(&data), server.program.flavor);
        ensure!(
            made_by == found,
            "its data is {made_by:?}'s but {} is {found:?}: set HONGBAO_MYSQLD, or use another directory",
            server.program.path.display(),
        );
        write_private(&server.dir.join(SETUP), &server.setup_sql())?;
        Ok(server)
    }

    fn initialize(&self) -> Result<()> {
        let unfinished = self.dir.join(DATA_UNFINISHED);
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        DirBuilder::new().mode(0o700).create(&unfinished)?;
        if let Some(installer) = self.program.initialize(DATA_UNFINISHED)? {
            let status = self.spawn(installer)?.wait(START_TIMEOUT);
            let status = status.context("making its system tables took too long")?;
            ensure!(status.success(), "making its system tables ended with {status}");
        }
        fs::rename(unfinished, self.dir.join(DATA))?;
        Ok(File::open(&self.dir)?.sync_all()?)
    }

    /// MariaDB and MySQL run this at each start, before they take connections. OceanBase is given it once.
    fn setup_sql(&self) -> String {
        let (account, password) = ("hongbao@'127.0.0.1'", &self.password);
        let (first, last) = match self.program.flavor {
            Flavor::OceanBase => ("", format!("ALTER USER root IDENTIFIED BY '{password}'")),
            _ => ("SET sql_log_bin = 0;\n", "DROP USER IF EXISTS root@localhost;\n".into()),
        };
        format!(
            "{first}\
             CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{password}';\n\
             ALTER USER {account} IDENTIFIED BY '{password}';\n\
             GRANT ALL ON *.* TO {account} WITH GRANT OPTION;\n\
             CREATE DATABASE IF NOT EXISTS hongbao;\n\
             {last}"
        )
    }

    fn launch(&self) -> Result<Process> {
        // A killed MySQL leaves its pid here, and will not start while any process has that id.
        _ = fs::remove_file(self.dir.join(DATA).join("mysql.sock.lock"));
        let mut command = self.program.serve(DATA, &self.dir.join(SETUP), self.port, self.size)?;
        command.args(&self.options);
        let mut process = self.spawn(command)?;
        process.wait_until(START_TIMEOUT, || self.probe()).map_err(|error| self.explain(&error))?;
        Ok(process)
    }

    fn probe(&self) -> Result<()> {
        let outcome = self.execute("SELECT 1");
        if outcome.is_err() && self.program.flavor == Flavor::OceanBase {
            return execute(&format!("mysql://root@127.0.0.1:{}", self.port), &self.setup_sql());
        }
        outcome
    }

    fn spawn(&self, mut command: Command) -> Result<Process> {
        // A starting server deletes the temporary tables that it finds, so it must not share their directory.
        command.current_dir(&self.dir).env("TMPDIR", self.dir.join(TEMPORARY));
        command.stdin(Stdio::null()).stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        Process::spawn(command)
    }

    fn url(&self, database: &str) -> String {
        format!("mysql://hongbao:{}@127.0.0.1:{}/{database}", self.password, self.port)
    }

    fn execute(&self, sql: &str) -> Result<()> {
        execute(&self.url("hongbao"), sql)
    }

    fn explain(&self, error: &anyhow::Error) -> anyhow::Error {
        let path = self.dir.join(LOG);
        let log = fs::read(&path).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> =
            log.lines().filter(|line| !line.is_empty() && !line.contains("[Note]")).collect();
        anyhow::anyhow!(
            "{} did not start: {error:#}. From {}:\n  {}\nMend that, or use another directory to start afresh",
            self.program.path.display(),
            path.display(),
            lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n  "),
        )
    }
}

fn execute(url: &str, sql: &str) -> Result<()> {
    let options = OptsBuilder::from_opts(Opts::from_url(url)?).prefer_socket(false);
    let session = async {
        let mut connection = Conn::new(options).await?;
        connection.query_drop(sql).await?;
        connection.disconnect().await
    };
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(async { tokio::time::timeout(STATEMENT_TIMEOUT, session).await })??)
    };
    // The caller's thread may already be in a runtime.
    thread::scope(|scope| scope.spawn(run).join().expect("the session does not panic"))
}

fn lock_log(dir: &Path) -> Result<File> {
    let log = File::options().create(true).append(true).mode(0o600).open(dir.join(LOG))?;
    match poll(LOCK_TIMEOUT, || log.try_lock()) {
        Ok(()) => log.set_len(0)?,
        Err(TryLockError::WouldBlock) => {
            bail!("it is already in use: stop what uses it, or use another directory")
        }
        Err(TryLockError::Error(error)) => return Err(error.into()),
    }
    Ok(log)
}
