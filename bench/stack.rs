//! The private servers: a database that lasts for many runs, and a daemon that lasts for one.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::{self, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hongbao::cli::bench::DaemonStorage;
use hongbao_devdb::{Flavor, Group, Memcached, Mysql, Process, free_port};
use hongbao_loadgen::hongbao::Hongbao;
use mysql_async::{Conn, Opts, OptsBuilder};
use rand::distr::{Alphanumeric, SampleString};
use rustix::thread::{CpuSet, sched_getaffinity};
use tempfile::TempDir;

use crate::proxy::{self, SlowNetwork};

pub const START_TIMEOUT: Duration = Duration::from_secs(120);
const DATABASE: &str = "run";
/// The daemon that Cargo built with the benchmark.
pub const BUILT_DAEMON: &str = env!("CARGO_BIN_EXE_hongbao");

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
        "oceanbase" => cache.join("hongbao/oceanbase/pylibseekdb/bin/seekdb"),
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

/// Connects over TCP, as the daemon does.
pub async fn open_database(url: &str) -> Result<Conn> {
    Ok(Conn::new(OptsBuilder::from_opts(Opts::from_url(url)?).prefer_socket(false)).await?)
}

pub struct Database {
    servers: Servers,
    _dir: TempDir,
}

enum Servers {
    One(Box<Mysql>),
    Replicated(Group),
}

/// The URLs of one empty database. `for_the_load` goes through the proxy, if there is one.
pub struct Urls {
    pub direct: String,
    pub for_the_load: String,
}

impl Database {
    pub fn start(program: &Path) -> Result<Self> {
        let dir = scratch_dir()?;
        let server = Mysql::start_program(program, dir.path())?;
        Ok(Self { servers: Servers::One(server.into()), _dir: dir })
    }

    pub fn with_buffer_pool(program: &Path, mib: u64) -> Result<Self> {
        let mut database = Self::start(program)?;
        // OceanBase has no buffer pool.
        if let Servers::One(server) = &mut database.servers
            && server.flavor() != Flavor::OceanBase
        {
            server.restart_with(&[&format!("--innodb-buffer-pool-size={mib}M")])?;
        }
        Ok(database)
    }

    pub fn replicated(program: &Path) -> Result<Self> {
        let dir = scratch_dir()?;
        let group = Group::start_program(program, dir.path())?;
        Ok(Self { servers: Servers::Replicated(group), _dir: dir })
    }

    /// The first member is the primary.
    fn members(&self) -> &[Mysql] {
        match &self.servers {
            Servers::One(server) => std::slice::from_ref(server),
            Servers::Replicated(group) => &group.members,
        }
    }

    pub fn flavor(&self) -> Flavor {
        self.members()[0].flavor()
    }

    pub fn pids(&self) -> Vec<u32> {
        self.members().iter().map(Mysql::pid).collect()
    }

    /// Leaves the servers nothing to flush, purge or apply during the next run.
    pub fn clear(&self) -> Result<()> {
        let on_every_member = match self.servers {
            Servers::One(_) => "",
            Servers::Replicated(_) => "SET group_replication_consistency = 'AFTER';",
        };
        self.members()[0].execute(&format!("{on_every_member} DROP DATABASE IF EXISTS {DATABASE}"))
    }

    pub fn create(&self, network: Option<SlowNetwork>) -> Result<Urls> {
        let server = &self.members()[0];
        let (direct, port) = (server.create_database(DATABASE)?, server.port());
        let near_port = network.map_or(Ok(port), |network| proxy::start(port, network))?;
        let for_the_load = direct.replace(&format!(":{port}/"), &format!(":{near_port}/"));
        Ok(Urls { direct, for_the_load })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // No clean stop is needed, as the data is about to be deleted. `Group` does the same.
        if let Servers::One(server) = &mut self.servers {
            server.kill();
        }
    }
}

/// `hongbao serve` and its memcached.
pub struct Daemon {
    process: Process,
    launcher: Launcher,
    /// `None` for a daemon made by [`Self::sibling`], which uses the first daemon's.
    pub memcached: Option<Memcached>,
    pub hongbao: Hongbao,
    pub http_address: String,
}

#[derive(Clone)]
struct Launcher {
    program: PathBuf,
    variables: BTreeMap<&'static str, String>,
    cores: Option<usize>,
    dir: Rc<TempDir>,
}

impl Daemon {
    /// `config` is TOML, and `cores` limits it to that many of the machine's.
    pub fn start(program: &Path, urls: Urls, config: &str, cores: Option<usize>) -> Result<Self> {
        let memcached = Memcached::start()?;
        let [api_key, secret] = [(); 2].map(|()| Alphanumeric.sample_string(&mut rand::rng(), 40));
        let variables = [
            ("HONGBAO_MYSQL_URL", urls.for_the_load),
            ("HONGBAO_MEMCACHED", memcached.address()),
            ("HONGBAO_API_KEY", api_key.clone()),
            ("HONGBAO_SECRET", secret),
        ];
        let program = program.canonicalize().context("cannot find the daemon's program")?;
        let launcher =
            Launcher { program, variables: variables.into(), cores, dir: scratch_dir()?.into() };
        fs::write(launcher.dir.path().join("hongbao.toml"), config)?;
        let migrated = launcher.command("migrate")?.status()?;
        ensure!(migrated.success(), "migrate failed:\n{}", launcher.log());

        let hongbao = Hongbao {
            binary_address: String::new(),
            api_key,
            set_urls: vec![urls.direct.clone()],
            ledger_url: urls.direct,
            tls: None,
            storage: Arc::new(DaemonStorage::default()),
        };
        Self::serve(launcher, hongbao, Some(memcached))
    }

    /// Another daemon on the same database, memcached and log, which forwards everything to `home`, if any.
    pub fn sibling(&self, home: Option<&str>) -> Result<Self> {
        let mut launcher = self.launcher.clone();
        launcher.variables.extend(home.map(|home| ("HONGBAO_PEERS", home.into())));
        let mut sibling = Self::serve(launcher, self.hongbao.clone(), None)?;
        let Self { process, launcher, .. } = &mut sibling;
        process.wait_until(START_TIMEOUT, || {
            ensure!(launcher.metric("hongbao_peers_down")? == 0.0, "its peer is down");
            Ok(())
        })?;
        Ok(sibling)
    }

    fn serve(
        mut launcher: Launcher,
        hongbao: Hongbao,
        memcached: Option<Memcached>,
    ) -> Result<Self> {
        for name in ["HONGBAO_HTTP", "HONGBAO_BINARY", "HONGBAO_ADMIN"] {
            launcher.variables.insert(name, format!("127.0.0.1:{}", free_port()?));
        }
        let [http_address, binary_address] =
            ["HONGBAO_HTTP", "HONGBAO_BINARY"].map(|name| launcher.variables[name].clone());
        let hongbao = Hongbao { binary_address, ..hongbao };
        Ok(Self { process: launcher.serve()?, launcher, memcached, hongbao, http_address })
    }

    /// The process ids of the daemon and its memcached.
    pub fn pids(&self) -> Vec<u32> {
        [self.process.pid()]
            .into_iter()
            .chain(self.memcached.as_ref().map(Memcached::pid))
            .collect()
    }

    /// The sum of the samples whose name and labels start with `prefix`.
    pub fn metric(&self, prefix: &str) -> Result<f64> {
        self.launcher.metric(prefix)
    }

    /// Runs `hongbao audit`, which must find no fault.
    pub fn audit(&self) -> Result<()> {
        let status = self.launcher.command("audit")?.status()?;
        ensure!(status.success(), "the audit failed");
        Ok(())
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
    /// A page of the admin port, which must answer 200.
    fn get(&self, path: &str) -> Result<String> {
        let mut admin = TcpStream::connect(&self.variables["HONGBAO_ADMIN"])?;
        admin.set_read_timeout(Some(START_TIMEOUT))?;
        let key = &self.variables["HONGBAO_API_KEY"];
        let head = format!("GET {path} HTTP/1.0\r\nAuthorization: Bearer {key}\r\n\r\n");
        admin.write_all(head.as_bytes())?;
        let page = io::read_to_string(admin)?;
        ensure!(page.split(' ').nth(1) == Some("200"), "{path} answers {page}");
        Ok(page)
    }

    fn metric(&self, prefix: &str) -> Result<f64> {
        let value = |line: &str| Ok(line.rsplit(' ').next().unwrap_or_default().parse::<f64>()?);
        self.get("/metrics")?.lines().filter(|line| line.starts_with(prefix)).map(value).sum()
    }

    fn serve(&self) -> Result<Process> {
        let mut process = Process::spawn(self.command("serve")?)?;
        let ready = process.wait_until(START_TIMEOUT, || self.get("/readyz").map(drop));
        ready.with_context(|| format!("the daemon did not start:\n{}", self.log()))?;
        Ok(process)
    }

    /// The environment is cleared, so that the user's own settings do not reach the daemon.
    fn command(&self, subcommand: &str) -> Result<Command> {
        let allowed = sched_getaffinity(None)?;
        let cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
        let cpus: Vec<_> =
            cpus.take(self.cores.unwrap_or(usize::MAX)).map(|cpu| cpu.to_string()).collect();
        let log = File::options().create(true).append(true).open(self.dir.path().join("log"))?;
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", &cpus.join(",")]).arg(&self.program);
        command.args([subcommand, "--config", "hongbao.toml"]).current_dir(self.dir.path());
        command.env_clear().envs(&self.variables);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(command)
    }

    fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap_or_default()
    }
}
