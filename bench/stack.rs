//! The private servers: a database that lasts for many runs, and a daemon that lasts for one.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hongbao::cli::bench::hongbao::Hongbao;
use hongbao::sandbox::{Flavor, Memcached, Mysql, Process, free_port};
use rand::distr::{Alphanumeric, SampleString};
use rustix::thread::{CpuSet, sched_getaffinity};
use tempfile::TempDir;

use crate::proxy::{self, Distance};

pub const START_TIMEOUT: Duration = Duration::from_secs(120);
const DATABASE: &str = "run";

/// Under `target`, since /tmp may be in memory, where an fsync costs nothing.
pub fn scratch_dir() -> Result<TempDir> {
    Ok(TempDir::with_prefix_in("bench-", env!("CARGO_TARGET_TMPDIR"))?)
}

/// The database servers of these names or paths, or else the two that are installed.
pub fn programs(names: &[String]) -> Result<Vec<PathBuf>> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).unwrap_or_default();
    let program = |name: &str| match name {
        "mariadb" => "/usr/sbin/mariadbd".into(),
        "mysql" => cache.join("hongbao/mysql/bin/mysqld"),
        path => PathBuf::from(path),
    };
    if !names.is_empty() {
        return Ok(names.iter().map(|name| program(name)).collect());
    }
    let (found, missing): (Vec<_>, _) =
        ["mariadb", "mysql"].map(program).into_iter().partition(|path| path.exists());
    missing.iter().for_each(|path| eprintln!("Going on without {}", path.display()));
    ensure!(!found.is_empty(), "no database server was found: give its path with --servers");
    Ok(found)
}

pub struct Database {
    server: Mysql,
    _dir: TempDir,
}

/// Two ways to reach one empty database.
pub struct Urls {
    pub direct: String,
    pub for_the_load: String,
}

impl Database {
    pub fn start(program: &Path) -> Result<Self> {
        let dir = scratch_dir()?;
        Ok(Self { server: Mysql::start_program(program, dir.path())?, _dir: dir })
    }

    pub fn flavor(&self) -> Flavor {
        self.server.flavor()
    }

    pub fn pid(&self) -> u32 {
        self.server.pid()
    }

    /// Leaves the server nothing to flush or purge during the next run.
    pub fn clear(&self) -> Result<()> {
        self.server.execute(&format!("DROP DATABASE IF EXISTS {DATABASE}"))
    }

    pub fn create(&self, distance: Option<Distance>) -> Result<Urls> {
        let (direct, port) = (self.server.create_database(DATABASE)?, self.server.port());
        let near_port = distance.map_or(Ok(port), |distance| proxy::start(port, distance))?;
        let for_the_load = direct.replace(&format!(":{port}/"), &format!(":{near_port}/"));
        Ok(Urls { direct, for_the_load })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Its data is about to be deleted.
        self.server.kill();
    }
}

/// `hongbao serve` and its memcached.
pub struct Daemon {
    process: Process,
    launcher: Launcher,
    memcached: Memcached,
    pub hongbao: Hongbao,
    pub http_address: String,
}

struct Launcher {
    variables: Vec<(&'static str, String)>,
    admin_address: String,
    cores: Option<usize>,
    dir: TempDir,
}

impl Daemon {
    /// `config` is TOML, and `cores` limits it to that many of the machine's.
    pub fn start(urls: Urls, config: &str, cores: Option<usize>) -> Result<Self> {
        let memcached = Memcached::start()?;
        let address = || free_port().map(|port| format!("127.0.0.1:{port}"));
        let (http_address, binary_address, admin_address) = (address()?, address()?, address()?);
        let [api_key, secret] = [(); 2].map(|()| Alphanumeric.sample_string(&mut rand::rng(), 40));
        let variables = vec![
            ("HONGBAO_MYSQL_URL", urls.for_the_load),
            ("HONGBAO_MEMCACHED", memcached.address()),
            ("HONGBAO_HTTP", http_address.clone()),
            ("HONGBAO_BINARY", binary_address.clone()),
            ("HONGBAO_ADMIN", admin_address.clone()),
            ("HONGBAO_API_KEY", api_key.clone()),
            ("HONGBAO_SECRET", secret),
        ];
        let launcher = Launcher { variables, admin_address, cores, dir: scratch_dir()? };
        fs::write(launcher.dir.path().join("hongbao.toml"), config)?;
        let migrated = launcher.command("migrate")?.status()?;
        ensure!(migrated.success(), "migrate failed:\n{}", launcher.log());

        let set_urls = vec![urls.direct.clone()];
        let hongbao = Hongbao { binary_address, api_key, ledger_url: urls.direct, set_urls };
        Ok(Self { process: launcher.serve()?, launcher, memcached, hongbao, http_address })
    }

    /// Its own, and its memcached's.
    pub fn pids(&self) -> [u32; 2] {
        [self.process.pid(), self.memcached.pid()]
    }

    /// `kill -9`, and a new start.
    pub fn restart(&mut self) -> Result<()> {
        self.process.kill();
        self.process = self.launcher.serve()?;
        Ok(())
    }

    pub fn log(&self) -> String {
        self.launcher.log()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.process.kill();
    }
}

impl Launcher {
    fn serve(&self) -> Result<Process> {
        let is_ready = || {
            let mut admin = TcpStream::connect(&self.admin_address)?;
            admin.set_read_timeout(Some(START_TIMEOUT))?;
            admin.write_all(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
            let mut status_line = [0; 12];
            admin.read_exact(&mut status_line)?;
            ensure!(status_line.ends_with(b"200"), "/readyz says no");
            Ok(())
        };
        let mut process = Process::spawn(self.command("serve")?)?;
        let ready = process.wait_until(START_TIMEOUT, is_ready);
        ready.with_context(|| format!("the daemon did not start:\n{}", self.log()))?;
        Ok(process)
    }

    /// With none of the settings of whoever runs the benchmark.
    fn command(&self, subcommand: &str) -> Result<Command> {
        let allowed = sched_getaffinity(None)?;
        let cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
        let cpus: Vec<_> =
            cpus.take(self.cores.unwrap_or(usize::MAX)).map(|cpu| cpu.to_string()).collect();
        let log = File::options().create(true).append(true).open(self.dir.path().join("log"))?;
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", &cpus.join(","), env!("CARGO_BIN_EXE_hongbao")]);
        command.args([subcommand, "--config", "hongbao.toml"]).current_dir(self.dir.path());
        command.env_clear().envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(command)
    }

    fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap_or_default()
    }
}
