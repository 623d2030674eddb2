//! Connections to one database, each used for whole scripts under a deadline.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use hongbao_rules::engine::Outage;
use mysql_async::{Conn, ServerError, prelude::*};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{
    Failure, Transport,
    fitness::{Need, Server},
    hosts::Hosts,
    results::Results,
    space::{self, Space},
    sql::{Dialect, Sql},
};

/// The longest that a script may take. A permit's lease must be longer than this.
pub const TIMEOUT: Duration = Duration::from_secs(3);
/// The longest that a change of the schema, or a scan of a whole partition, may take.
pub(super) const SLOW_TIMEOUT: Duration = Duration::from_secs(120);
/// The longest wait for one member of a group, before the next is tried.
const MEMBER_TIMEOUT: Duration = Duration::from_secs(1);
/// The longest wait for a free connection.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(1);
/// Shorter than a session's `wait_timeout`, so that the server never closes a connection that we will use.
const IDLE_MAX: Duration = Duration::from_secs(2);
/// Leaves room for several daemons under a server's default limit of 151.
const CONNECTIONS_MAX: usize = 32;
/// The error of a statement for which InnoDB finds no space.
const TABLE_FULL: u16 = 1114;
/// The errors of a CALL whose procedure does not exist, or is not for this account.
const MISSING_PROCEDURE: [u16; 2] = [1305, 1370];

pub struct Database {
    hosts: Hosts,
    idle: Mutex<Vec<(Conn, Instant)>>,
    slots: Semaphore,
    /// Counts the calls of `reconnect`. A connection from before the last call is not reused.
    generation: AtomicU64,
    /// That of the last server that was connected to.
    dialect: Mutex<Option<Dialect>>,
    shows_only_durable: AtomicBool,
    is_serving: AtomicBool,
    is_replica: bool,
    /// Why no host could be used at the last attempt to connect, if all of them answered.
    unfitness: Mutex<Option<String>>,
    space: Space,
}

/// One connection. Unless it is released it is closed, which rolls back its transaction. Otherwise,
/// after a failed statement, the next `BEGIN` would commit the statements before it.
pub(super) struct Session<'a> {
    database: &'a Database,
    conn: Option<Conn>,
    generation: u64,
    _slot: SemaphorePermit<'a>,
}

impl Database {
    pub fn new(url: &str, transport: &Transport) -> anyhow::Result<Self> {
        Hosts::new(url, transport).map(Self::at)
    }

    /// The same database over connections of its own, for use on another tokio runtime.
    pub fn with_own_connections(&self) -> Self {
        Self::at(self.hosts.with_own_connections())
    }

    /// A server that is only read. It refuses this daemon's writes, whatever its own settings are.
    pub(super) fn replica(url: &str, transport: &Transport) -> anyhow::Result<Self> {
        let hosts = Hosts::new(url, transport)?;
        anyhow::ensure!(!hosts.is_group(), "give each replica a URL of its own");
        Ok(Self { is_replica: true, ..Self::at(hosts) })
    }

    fn at(hosts: Hosts) -> Self {
        let slots = Semaphore::new(CONNECTIONS_MAX);
        Self {
            hosts,
            idle: Mutex::default(),
            slots,
            generation: 0.into(),
            dialect: Mutex::default(),
            shows_only_durable: false.into(),
            is_serving: false.into(),
            is_replica: false,
            unfitness: Mutex::default(),
            space: Space::default(),
        }
    }

    /// The database's address, without the credentials.
    pub fn name(&self) -> String {
        self.hosts.name()
    }

    pub(super) async fn session(&self) -> Result<Session<'_>, Failure> {
        let slot = timeout(QUEUE_TIMEOUT, self.slots.acquire()).await;
        let slot = slot.map_err(|_| Failure::Unavailable("every connection is in use".into()))?;
        let slot = slot.expect("the semaphore is never closed");
        let generation = self.generation.load(Ordering::Relaxed);
        let conn = {
            let mut idle = self.idle.lock().expect("no holder panics");
            idle.retain(|(_, since)| since.elapsed() < IDLE_MAX);
            idle.pop()
        };
        let conn = match conn {
            Some((conn, _)) => conn,
            None => self.connect().await?,
        };
        Ok(Session { database: self, conn: Some(conn), generation, _slot: slot })
    }

    /// Runs a script that leaves no transaction open.
    pub(super) async fn run(&self, sql: impl Into<Sql>) -> Result<Results, Failure> {
        self.session().await?.finish(sql).await
    }

    /// Runs a script that is harmless to repeat, and repeats it once if its connection had broken.
    pub(super) async fn run_idempotent(&self, sql: impl Into<Sql>) -> Result<Results, Failure> {
        let (sql, start) = (sql.into(), Instant::now());
        match self.run(sql.clone()).await {
            Err(Failure::InDoubt(_)) if start.elapsed() < TIMEOUT / 3 => self.run(sql).await,
            result => result,
        }
    }

    /// Like [`Self::run_idempotent`], for a script that reads the catalog or runs between changes of
    /// the schema. OceanBase can take many seconds over those while any DDL runs.
    pub(super) async fn run_beside_ddl(&self, sql: impl Into<Sql>) -> Result<Results, Failure> {
        match self.dialect().await? {
            Dialect::InnoDb => self.run_idempotent(sql).await,
            Dialect::OceanBase => {
                let mut session = self.session().await?;
                let results = session.run_within(SLOW_TIMEOUT, sql).await?;
                session.release();
                Ok(results)
            }
        }
    }

    /// Runs a script that may take [`SLOW_TIMEOUT`].
    pub(super) async fn run_slow(&self, sql: impl Into<Sql>) -> Result<Results, Failure> {
        self.session().await?.run_within(SLOW_TIMEOUT, sql).await
    }

    /// Whether a read may see a commit that is not yet on disk, as it can without a binary log. The
    /// reader must then commit a write of its own, which flushes every earlier commit too.
    pub(super) fn needs_flush(&self) -> bool {
        // A replica shows only what is in its primary's binary log.
        !self.is_replica && !self.shows_only_durable.load(Ordering::Relaxed)
    }

    /// Connects to find out, if nothing has connected yet.
    pub(super) async fn dialect(&self) -> Result<Dialect, Failure> {
        let known = || *self.dialect.lock().expect("no holder panics");
        if known().is_none() {
            self.session().await?.release();
        }
        Ok(known().expect("each new connection sets it"))
    }

    /// Opens a new connection. If the URL names a group, it goes to the member that takes writes.
    pub async fn connect(&self) -> Result<Conn, Failure> {
        let patience = if self.hosts.is_group() { MEMBER_TIMEOUT } else { TIMEOUT };
        let (mut causes, mut have_all_answered) = (Vec::new(), true);
        for (member, dialer) in self.hosts.candidates() {
            let open = async {
                Some(match dialer.dial(patience).await? {
                    Ok(mut conn) => self.check_server(&mut conn).await.map(|fault| (conn, fault)),
                    Err(error) => Err(error),
                })
            };
            let opened = timeout(patience, open).await.ok().flatten();
            have_all_answered &= matches!(opened, Some(Ok(_)));
            causes.push(match opened {
                Some(Ok((conn, None))) => {
                    self.hosts.prefer(member);
                    *self.unfitness.lock().expect("no holder panics") = None;
                    return Ok(conn);
                }
                Some(Ok((_, Some(fault)))) => fault,
                Some(Err(error)) => describe(&error),
                None => "no answer in time".into(),
            });
        }
        let causes = causes.join("; ");
        let failure = format!("cannot connect to {}: {causes}", self.name());
        *self.unfitness.lock().expect("no holder panics") = have_all_answered.then_some(causes);
        if have_all_answered {
            self.reconnect();
        }
        Err(Failure::Unavailable(failure))
    }

    /// The requirement that this connection's server fails, if any.
    async fn check_server(&self, conn: &mut Conn) -> mysql_async::Result<Option<String>> {
        let server = Server::examine(conn).await?;
        if self.is_replica {
            script(conn, "SET SESSION TRANSACTION READ ONLY".into()).await?;
        }
        let fault = server.fault(match self.is_serving.load(Ordering::Relaxed) {
            true => Need::Serving,
            false if self.hosts.is_group() => Need::Primary,
            false => Need::Member,
        });
        if fault.is_none() {
            *self.dialect.lock().expect("no holder panics") = Some(server.dialect);
            self.shows_only_durable.store(server.shows_only_durable(), Ordering::Relaxed);
        }
        Ok(fault)
    }

    /// From now on, uses only a server that is fit to serve, also after a restart or a failover.
    pub fn insist_on_fitness(&self) {
        self.is_serving.store(true, Ordering::Relaxed);
        self.reconnect();
    }

    /// Checks two things that requests do not show: whether a server's setting has changed, and
    /// whether a full database has space again. [`Self::fault`] has the outcome.
    pub async fn inspect(&self) {
        let Ok(mut session) = self.session().await else { return };
        let conn = session.conn.as_mut().expect("a new session is open");
        match timeout(TIMEOUT, self.check_server(conn)).await {
            Ok(Ok(None)) if !self.is_full() => session.release(),
            Ok(Ok(None)) => {
                _ = session.finish(space::test_write()).await.map(|_| self.space.note_free())
            }
            // The next connection finds the cause, or another host.
            _ => self.reconnect(),
        }
    }

    /// Why the database cannot be used although it answers, with the remedy.
    pub fn fault(&self) -> Option<String> {
        let full = || self.is_full().then(|| "its tablespace or disk is full; make room".into());
        self.unfitness.lock().expect("no holder panics").clone().or_else(full)
    }

    pub fn is_full(&self) -> bool {
        self.space.is_full()
    }

    /// What to tell a client whose request failed here without any effect.
    pub fn outage(&self) -> Outage {
        if self.is_full() { Outage::Full } else { Outage::Unavailable }
    }

    /// Drops the open connections, which probably lead to a server that is dead or was demoted.
    pub(super) fn reconnect(&self) {
        let mut idle = self.idle.lock().expect("no holder panics");
        self.generation.fetch_add(1, Ordering::Relaxed);
        idle.clear();
    }
}

impl Session<'_> {
    pub async fn run(&mut self, sql: impl Into<Sql>) -> Result<Results, Failure> {
        self.run_within(TIMEOUT, sql).await
    }

    /// The connection is kept only if the whole script succeeds. After a script that was cut short,
    /// the next one would receive its reply.
    pub async fn run_within(
        &mut self,
        limit: Duration,
        sql: impl Into<Sql>,
    ) -> Result<Results, Failure> {
        let closed = || Failure::Unavailable("the connection was closed after an error".into());
        let mut conn = self.conn.take().ok_or_else(closed)?;
        let failure = match timeout(limit, script(&mut conn, sql.into())).await {
            Ok(Ok(results)) => {
                self.conn = Some(conn);
                return Ok(results);
            }
            Ok(Err(error)) => {
                if is_out_of_space(&error) {
                    self.database.space.note_full();
                }
                classify(&error)
            }
            Err(_) => {
                self.database.hosts.doubt_preferred();
                Failure::InDoubt(format!("{} did not answer in time", self.database.name()))
            }
        };
        if !matches!(failure, Failure::Rejected { .. }) {
            self.database.reconnect();
        }
        Err(failure)
    }

    /// Runs a last script, which must end any transaction, and releases the connection.
    pub async fn finish(mut self, sql: impl Into<Sql>) -> Result<Results, Failure> {
        let results = self.run(sql).await?;
        self.release();
        Ok(results)
    }

    fn release(self) {
        let mut idle = self.database.idle.lock().expect("no holder panics");
        if self.generation == self.database.generation.load(Ordering::Relaxed) {
            idle.extend(self.conn.map(|conn| (conn, Instant::now())));
        }
    }
}

pub(super) async fn script(conn: &mut Conn, sql: Sql) -> mysql_async::Result<Results> {
    let mut result = conn.query_iter(sql.into_bytes()).await?;
    let mut results = Vec::new();
    while !result.is_empty() {
        let has_columns = !result.columns_ref().is_empty();
        let rows = result.collect().await?;
        results.extend(has_columns.then_some(rows));
    }
    // The error of a later statement shows only here, although the result already looks empty.
    result.drop_result().await?;
    Ok(Results(results.into_iter()))
}

/// An error leaves the commit in doubt, unless it is known to come before the commit.
fn classify(error: &mysql_async::Error) -> Failure {
    const DUPLICATE_KEY: u16 = 1062;
    const GUARD_NULL: u16 = 1048;
    const LOCK_WAIT_TIMEOUT: u16 = 1205;
    const DEADLOCK: u16 = 1213;
    const GUARD_OVERFLOW: u16 = 1690;
    const ENGINE_ERROR: u16 = 1030;
    const NO_PARTITION: u16 = 1526;
    const READ_ONLY: [u16; 3] = [1290, 1792, 1836];

    let message = describe(error);
    let mysql_async::Error::Server(server) = error else { return Failure::InDoubt(message) };
    match server.code {
        DUPLICATE_KEY | LOCK_WAIT_TIMEOUT | DEADLOCK | GUARD_NULL | GUARD_OVERFLOW => {
            Failure::Rejected { is_duplicate: server.code == DUPLICATE_KEY, message }
        }
        TABLE_FULL | ENGINE_ERROR if is_out_of_space(error) => Failure::Unavailable(message),
        NO_PARTITION => Failure::Unavailable(message),
        code if MISSING_PROCEDURE.contains(&code) => Failure::Unavailable(message),
        code if READ_ONLY.contains(&code) => Failure::Unavailable(message),
        _ => Failure::InDoubt(message),
    }
}

pub(super) fn is_missing_procedure(failure: &Failure) -> bool {
    let Failure::Unavailable(message) = failure else { return false };
    MISSING_PROCEDURE.iter().any(|code| message.starts_with(&format!("error {code}:")))
}

/// Some of these errors can come from the commit itself, such as a failed write to the binary log.
fn is_out_of_space(error: &mysql_async::Error) -> bool {
    const DISK_FULL: u16 = 1021;
    const SYSTEM_ERRORS: [&str; 2] = ["No space left on device", "Disk quota exceeded"];
    // These report a failed file operation with the system's words. Others may quote users' text.
    const FILE_ERRORS: [u16; 5] = [3, 1004, 1026, 1030, 1180];

    let mysql_async::Error::Server(ServerError { code, message, .. }) = error else { return false };
    [TABLE_FULL, DISK_FULL].contains(code)
        || (FILE_ERRORS.contains(code) && SYSTEM_ERRORS.iter().any(|text| message.contains(text)))
}

fn describe(error: &mysql_async::Error) -> String {
    match error {
        // The server may quote users' text.
        mysql_async::Error::Server(server) => {
            format!("error {}: {}", server.code, server.message.replace(char::is_control, "?"))
        }
        _ => error.to_string(),
    }
}
