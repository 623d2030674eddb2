//! A fresh database for each test, and direct SQL.

use std::{
    fs,
    ops::{Deref, DerefMut},
    process::Command,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
};

use hongbao_devdb::{Flavor, Mysql, Size};
use mysql_async::{
    Conn, Opts, OptsBuilder,
    prelude::{FromRow, Queryable},
};
use rand::distr::{Alphanumeric, SampleString};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{eventually_eq, run, scratch_dir, wait::until_ok};

static SHARED: LazyLock<PrivateMysql> = LazyLock::new(|| PrivateMysql::start(&[]));

/// Databases on the shared server whose rows are deleted, and whose tables are as `migrate` made them.
static SPARES: Mutex<Vec<Database>> = Mutex::new(Vec::new());

/// The directory of a server that has been set up and stopped. Copying it is far cheaper than
/// setting up another.
static TEMPLATE: LazyLock<TempDir> = LazyLock::new(|| {
    let dir = scratch_dir();
    drop(Mysql::start_with(dir.path(), Size::Small, &[]).unwrap());
    // MySQL's identity, which replication needs to differ.
    fs::remove_file(dir.path().join("data/auto.cnf")).ok();
    dir
});

/// A server for one test alone, with its directory.
pub struct PrivateMysql {
    server: Mysql,
    _dir: TempDir,
}

impl PrivateMysql {
    pub fn start(options: &[&str]) -> Self {
        Self::start_sized(Size::Small, options)
    }

    pub fn start_sized(size: Size, options: &[&str]) -> Self {
        let (dir, mut copy) = (scratch_dir(), Command::new("cp"));
        copy.args(["--archive", "--sparse=always"]).arg(TEMPLATE.path().join(".")).arg(dir.path());
        run(copy).success();
        Self { server: Mysql::start_with(dir.path(), size, options).unwrap(), _dir: dir }
    }

    /// With a binary log that is flushed at each commit. OceanBase has none.
    pub fn with_binlog() -> Self {
        match Flavor::installed().unwrap() {
            Flavor::OceanBase => Self::start(&[]),
            _ => Self::start(&["--log-bin=binlog", "--server-id=1", "--sync-binlog=1"]),
        }
    }

    /// Changes the main setting that keeps what was read from being lost, and returns its name.
    pub fn set_durable(&self, is_durable: bool) -> &'static str {
        let (verb, name, [off, on]) = match self.flavor() {
            Flavor::OceanBase => {
                ("ALTER SYSTEM SET", "enable_early_lock_release", ["true", "false"])
            }
            _ => ("SET GLOBAL", "innodb_flush_log_at_trx_commit", ["2", "1"]),
        };
        self.execute(&format!("{verb} {name} = {}", if is_durable { on } else { off })).unwrap();
        name
    }

    /// Stops the clock that every [`Database`]'s account reads, from its next connection on.
    pub fn stop_clock_at(&self, time: &str) {
        let second = time.parse::<jiff::Timestamp>().unwrap().as_second();
        self.execute(&format!("SET GLOBAL init_connect = 'SET timestamp = {second}'")).unwrap();
    }

    /// Makes the server refuse the writes of every [`Database`]'s account, or take them again.
    pub fn set_read_only(&self, read_only: bool) {
        self.execute(&format!("SET GLOBAL read_only = {read_only}")).unwrap();
    }
}

impl Deref for PrivateMysql {
    type Target = Mysql;

    fn deref(&self) -> &Mysql {
        &self.server
    }
}

impl DerefMut for PrivateMysql {
    fn deref_mut(&mut self) -> &mut Mysql {
        &mut self.server
    }
}

impl Drop for PrivateMysql {
    fn drop(&mut self) {
        // Its data is about to be deleted, so a clean stop would only waste time.
        self.server.kill();
    }
}

/// An empty database, and an account of the same name with rights over nothing else, as in production.
pub struct Database {
    pub name: String,
    pub flavor: Flavor,
    pub port: u16,
    password: String,
    admin_url: String,
    is_on_shared_server: bool,
    /// Whether the test has changed tables or rights, so that no other test may use them.
    is_altered: Arc<AtomicBool>,
}

impl Database {
    /// On the server that all tests share. It has no rows, but on MySQL and OceanBase it may have an
    /// earlier test's tables, because making them takes longer there than most tests do.
    pub fn fresh() -> Self {
        let spare = SPARES.lock().unwrap().pop();
        spare.unwrap_or_else(Self::shared)
    }

    /// Like [`Self::fresh`], for a test that makes tables itself, or checks how they are made.
    pub fn without_tables() -> Self {
        let database = Self::shared();
        database.is_altered.store(true, Ordering::Relaxed);
        database
    }

    fn shared() -> Self {
        let mut database = Self::on(&SHARED);
        database.is_on_shared_server = true;
        database
    }

    pub fn on(server: &Mysql) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let password = Alphanumeric.sample_string(&mut rand::rng(), 20);
        let admin_url = server.create_database(&name).unwrap();
        let account = format!(
            "CREATE USER IF NOT EXISTS {name} IDENTIFIED BY '{password}'; GRANT ALL ON {name}.* TO {name}"
        );
        // OceanBase may refuse a new account while other DDL runs.
        until_ok(|| server.execute(&account).map_err(|error| error.to_string()));
        Self {
            name,
            flavor: server.flavor(),
            port: server.port(),
            password,
            admin_url,
            is_on_shared_server: false,
            is_altered: Arc::default(),
        }
    }

    pub fn url(&self) -> String {
        self.url_at(self.port)
    }

    /// The URL by way of another port, such as a proxy's.
    pub fn url_at(&self, port: u16) -> String {
        format!("mysql://{0}:{1}@127.0.0.1:{port}/{0}", self.name, self.password)
    }

    /// A connection with every right, for a transaction or a lock that must stay open.
    pub fn session(&self) -> Session {
        let mut session = Session::open(&self.admin_url);
        session.has_altered = self.is_altered.clone();
        session
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.session().execute(sql);
    }

    #[track_caller]
    pub fn rows<T: FromRow + Send + 'static>(&self, sql: &str) -> Vec<T> {
        self.session().rows(sql)
    }

    #[track_caller]
    pub fn one<T: FromRow + Send + 'static>(&self, sql: &str) -> T {
        self.session().one(sql)
    }

    /// The one integer that `sql` selects.
    #[track_caller]
    pub fn int(&self, sql: &str) -> i64 {
        self.one(sql)
    }

    /// Waits until every entry that has been posted is a row of `entries`.
    #[track_caller]
    pub fn await_folded(&self) {
        eventually_eq(|| self.int("SELECT COUNT(*) FROM inbox"), 0);
    }

    /// Makes every later fold fail, so that entries stay in the inbox.
    #[track_caller]
    pub fn stop_folds(&self) {
        self.await_folded();
        let folded = self.int("SELECT entries FROM folded");
        self.execute(&format!(
            "ALTER TABLE folded ADD CONSTRAINT stopped CHECK (entries = {folded})"
        ));
    }

    #[track_caller]
    pub fn resume_folds(&self) {
        self.execute("ALTER TABLE folded DROP CONSTRAINT stopped");
    }

    /// Deletes every row, and returns the database for another test if that worked.
    fn emptied(&self) -> Option<Self> {
        // Its own thread, because the test may be inside an async runtime.
        let empty = || {
            let mut session = Session::open(&self.admin_url);
            let tables = "SHOW FULL TABLES WHERE table_type = 'BASE TABLE'";
            for (table, _) in session.try_rows::<(String, String)>(tables).ok()? {
                // This one numbers its rows, and must begin at 1 again.
                let verb = if table == "orders" { "TRUNCATE" } else { "DELETE FROM" };
                session.try_rows::<u8>(&format!("{verb} {table}")).ok()?;
            }
            Some(())
        };
        thread::scope(|scope| scope.spawn(empty).join().ok())??;
        Some(Self {
            name: self.name.clone(),
            password: self.password.clone(),
            admin_url: self.admin_url.clone(),
            is_altered: Arc::default(),
            ..*self
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if !self.is_on_shared_server {
            return;
        }
        // The other test programs are small, and some run a release that has other tables.
        let is_reusable = env!("CARGO_CRATE_NAME") == "e2e"
            && self.flavor != Flavor::MariaDb
            && !self.is_altered.load(Ordering::Relaxed)
            && !thread::panicking();
        if let Some(spare) = is_reusable.then(|| self.emptied()).flatten() {
            SPARES.lock().unwrap().push(spare);
        } else {
            // Only to save disk, so it gives way to a lock that a failed test left behind.
            SHARED.execute(&format!("SET lock_wait_timeout = 2; DROP DATABASE {}", self.name)).ok();
        }
    }
}

/// One blocking connection. Not for use inside an async runtime.
pub struct Session {
    connection: Option<Conn>,
    runtime: Runtime,
    has_altered: Arc<AtomicBool>,
}

impl Session {
    pub fn open(url: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let options = OptsBuilder::from_opts(Opts::from_url(url).unwrap()).prefer_socket(false);
        Self {
            connection: Some(runtime.block_on(Conn::new(options)).unwrap()),
            runtime,
            has_altered: Arc::default(),
        }
    }

    /// The rows of the first statement, or the error of any.
    pub fn try_rows<T: FromRow + Send + 'static>(
        &mut self,
        sql: &str,
    ) -> mysql_async::Result<Vec<T>> {
        let verbs = ["CREATE ", "ALTER ", "DROP ", "RENAME ", "GRANT ", "REVOKE "];
        self.has_altered.fetch_or(verbs.iter().any(|verb| sql.contains(verb)), Ordering::Relaxed);
        let connection = self.connection.as_mut().expect("open until dropped");
        self.runtime.block_on(async {
            let mut results = connection.query_iter(sql).await?;
            let rows = results.collect().await?;
            results.drop_result().await?;
            Ok(rows)
        })
    }

    #[track_caller]
    pub fn rows<T: FromRow + Send + 'static>(&mut self, sql: &str) -> Vec<T> {
        match self.try_rows(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{sql}: {error}"),
        }
    }

    #[track_caller]
    pub fn one<T: FromRow + Send + 'static>(&mut self, sql: &str) -> T {
        let mut rows = self.rows(sql);
        assert_eq!(rows.len(), 1, "rows from {sql}");
        rows.remove(0)
    }

    #[track_caller]
    pub fn execute(&mut self, sql: &str) {
        self.rows::<mysql_async::Row>(sql);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            // The test may have killed the server.
            self.runtime.block_on(connection.disconnect()).ok();
        }
    }
}
