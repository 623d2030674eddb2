//! Which database server is installed, and the command lines that it needs.

use std::{
    env,
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{
    oceanbase,
    process::{find_program, stay_root},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    MariaDb,
    MySql,
    OceanBase,
}

/// How much memory and disk a server may use. Both sizes are equally durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// For development and benchmarks. The buffer pool takes memory only as it fills.
    Standard,
    /// For tests, which run several servers at once.
    Small,
}

impl Flavor {
    /// The flavor of the server that [`Mysql`](super::Mysql) would start.
    pub fn installed() -> Result<Self> {
        Ok(Program::find()?.flavor)
    }

    /// Which flavor made a data directory. None can open another's.
    pub(super) fn of_data(data: &Path) -> Self {
        let marks = [("mysql.ibd", Self::MySql), ("ibdata1", Self::MariaDb)];
        let found = marks.into_iter().find(|(file, _)| data.join(file).exists());
        found.map_or(Self::OceanBase, |(_, flavor)| flavor)
    }
}

/// Fails, with the remedy, unless `path` is a server that may run here.
pub fn check_program(path: &Path) -> Result<()> {
    Program::at(path.into()).map(drop)
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    pub path: PathBuf,
    pub flavor: Flavor,
}

impl Program {
    pub fn find() -> Result<Self> {
        let path = match env::var("HONGBAO_MYSQLD").ok().filter(|name| !name.is_empty()) {
            Some(name) if name.contains('/') => path::absolute(name)?,
            Some(name) => find_program(&name)
                .with_context(|| format!("HONGBAO_MYSQLD: {name} is not on PATH"))?,
            None => find_program("mariadbd").or_else(|| find_program("mysqld")).context(
                "neither MariaDB nor MySQL is installed: install the package mariadb-server, \
                 or set HONGBAO_MYSQLD to the path of a mysqld",
            )?,
        };
        Self::at(path)
    }

    pub fn at(path: PathBuf) -> Result<Self> {
        let not_a_server =
            || format!("cannot run {}: set HONGBAO_MYSQLD to the path of a mysqld", path.display());
        // It is known by its name, so that it never runs before its network has been checked.
        if path.ends_with("seekdb") {
            ensure!(path.is_file(), not_a_server());
            oceanbase::ensure_isolated()?;
            return Ok(Self { path, flavor: Flavor::OceanBase });
        }
        let version = Command::new(&path)
            .args(["--no-defaults", "--version"])
            .output()
            .with_context(not_a_server)?;
        ensure!(version.status.success(), not_a_server());
        let is_mariadb = String::from_utf8_lossy(&version.stdout).contains("MariaDB");
        Ok(Self { path, flavor: if is_mariadb { Flavor::MariaDb } else { Flavor::MySql } })
    }

    /// Makes the system tables in `data`, which is relative to the working directory. `None` if the
    /// server does that at its first start.
    pub fn initialize(&self, data: &str) -> Result<Option<Command>> {
        let (program, options) = match self.flavor {
            // Given --user, the installer would change the owner of the machine's plugin directory.
            Flavor::MariaDb => {
                (self.mariadb_installer()?, [Some("--skip-test-db"), Some("--skip-name-resolve")])
            }
            Flavor::MySql => (self.path.clone(), [Some("--initialize-insecure"), stay_root()]),
            Flavor::OceanBase => return Ok(None),
        };
        let mut command = Command::new(program);
        command.args(["--no-defaults", &format!("--datadir=./{data}")]);
        command.args(self.sizes(Size::Small)).args(options.into_iter().flatten());
        Ok(Some(command))
    }

    /// Serves `data`, which is relative to the working directory. MariaDB and MySQL first run the
    /// statements in the file `setup`.
    pub fn serve(&self, data: &str, setup: &Path, port: u16, size: Size) -> Result<Command> {
        if self.flavor == Flavor::OceanBase {
            oceanbase::ensure_isolated()?;
            return Ok(oceanbase::serve(&self.path, data, port, size));
        }
        let mut command = Command::new(&self.path);
        command.args(["--no-defaults", &format!("--datadir=./{data}"), &format!("--port={port}")]);
        command.args(stay_root()).args(self.sizes(size)).args([
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            // Relative to the data directory, since a socket's path is limited to 107 bytes.
            "--socket=mysql.sock",
            "--pid-file=mysql.pid",
            "--max-connections=1000",
            "--innodb-flush-log-at-trx-commit=1",
        ]);
        if self.flavor == Flavor::MySql {
            command.args([
                "--loose-mysqlx=OFF",
                "--log-bin=binlog",
                "--sync-binlog=1",
                "--max-binlog-size=256M",
                "--binlog-expire-logs-seconds=600",
            ]);
        }
        command.arg("--init-file").arg(setup);
        Ok(command)
    }

    fn sizes(&self, size: Size) -> [String; 2] {
        let (buffer_pool, redo_log) = match size {
            Size::Standard => ("2G", "512M"),
            Size::Small => ("256M", "64M"),
        };
        let redo_option = match self.flavor {
            Flavor::MariaDb => "innodb-log-file-size",
            _ => "innodb-redo-log-capacity",
        };
        [format!("--innodb-buffer-pool-size={buffer_pool}"), format!("--{redo_option}={redo_log}")]
    }

    /// Finds `mariadb-install-db`. Packages put it in `bin`, and release archives in `scripts`.
    fn mariadb_installer(&self) -> Result<PathBuf> {
        let server = self.path.canonicalize()?;
        let installers = ["../bin", "../scripts"]
            .map(|dir| server.with_file_name(dir).join("mariadb-install-db"));
        let installer = installers.into_iter().find_map(|file| file.canonicalize().ok());
        installer.context("mariadb-install-db is missing: install the package mariadb-server")
    }
}
