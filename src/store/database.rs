//! Connections to one database, each used for whole scripts under a deadline.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use mysql_async::{Conn, Opts, Row, prelude::*};
use rustls::pki_types::CertificateDer;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use super::{Sql, hosts::Hosts};

/// The longest that a script may take. A permit's lease outlasts it.
pub const TIMEOUT: Duration = Duration::from_secs(3);
/// The longest wait for one member of a group, before the next is tried.
const MEMBER_TIMEOUT: Duration = Duration::from_secs(1);
/// The longest wait for a free connection.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(1);
/// Under the `wait_timeout` below, so that the server never closes a connection that we will use.
const IDLE_MAX: Duration = Duration::from_secs(2);
/// Leaves room for several daemons under a server's default limit of 151.
const CONNECTIONS_MAX: usize = 32;

/// Sets all that a server's own defaults could get wrong. The short time-outs are what frees the
/// locks of a daemon that has frozen. The consistency setting makes a new primary apply its backlog
/// before it answers.
const SESSION: &str = "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', \
    time_zone = '+00:00', autocommit = 1, completion_type = 0, sql_select_limit = 18446744073709551615, \
    unique_checks = 1, sql_safe_updates = 0, sql_big_selects = 1, \
    wait_timeout = 3, net_read_timeout = 3, net_write_timeout = 3, \
    innodb_lock_wait_timeout = 1, lock_wait_timeout = 2; \
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; \
    SET /*!80014 group_replication_consistency = 'BEFORE_ON_PRIMARY_FAILOVER', */ sql_notes = 0; \
    SELECT @@log_bin AND @@sql_log_bin, CAST(@@read_only AS CHAR) NOT IN ('0', 'OFF'), \
    @@innodb_flush_log_at_trx_commit IN (1, 3) AND (NOT @@log_bin OR @@sync_binlog = 1)";

/// Why a script failed, by what that means for its transaction.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Nothing was written, through no fault of the script.
    #[error("{0}")]
    Unavailable(String),
    /// The server stopped the script before its COMMIT.
    #[error("{message}")]
    Rejected { is_duplicate: bool, message: String },
    /// It may have committed, or may yet.
    #[error("{0}")]
    InDoubt(String),
}

pub struct Database {
    hosts: Hosts,
    idle: Mutex<Vec<(Conn, Instant)>>,
    slots: Semaphore,
    has_binlog: AtomicBool,
    must_be_durable: AtomicBool,
}

/// What a new connection finds.
struct Server {
    has_binlog: bool,
    is_read_only: bool,
    is_durable: bool,
}

/// One connection. Unless it is released it is closed, which rolls back its transaction: after a
/// failed statement, the next `BEGIN` would commit the statements before it.
pub struct Session<'a> {
    database: &'a Database,
    conn: Option<Conn>,
    _slot: SemaphorePermit<'a>,
}

/// The results of those of a script's statements that return rows, in order.
pub struct Tables(std::vec::IntoIter<Vec<Row>>);

impl Database {
    pub fn new(url: &str) -> anyhow::Result<Self> {
        Hosts::new(url).map(Self::at)
    }

    /// The same database over connections of its own, which another runtime needs.
    pub fn twin(&self) -> Self {
        Self::at(self.hosts.twin())
    }

    fn at(hosts: Hosts) -> Self {
        let slots = Semaphore::new(CONNECTIONS_MAX);
        Self {
            hosts,
            idle: Mutex::default(),
            slots,
            has_binlog: false.into(),
            must_be_durable: false.into(),
        }
    }

    /// If there are any roots, insists on TLS, and on a certificate for each host from one of them.
    pub fn trusting(mut self, roots: &[CertificateDer]) -> Self {
        self.hosts.trust(roots);
        self
    }

    /// Where it is, without the credentials.
    pub fn name(&self) -> String {
        self.hosts.name()
    }

    pub async fn session(&self) -> Result<Session<'_>, Failure> {
        let slot = timeout(QUEUE_TIMEOUT, self.slots.acquire()).await;
        let slot = slot.map_err(|_| Failure::Unavailable("every connection is in use".into()))?;
        let slot = slot.expect("the semaphore is never closed");
        let conn = {
            let mut idle = self.idle.lock().expect("no holder panics");
            idle.retain(|(_, since)| since.elapsed() < IDLE_MAX);
            idle.pop()
        };
        let conn = match conn {
            Some((conn, _)) => conn,
            None => self.connect().await?,
        };
        Ok(Session { database: self, conn: Some(conn), _slot: slot })
    }

    /// Runs a script that leaves no transaction open.
    pub async fn run(&self, sql: impl Into<Sql>) -> Result<Tables, Failure> {
        self.session().await?.finish(sql).await
    }

    /// Runs a script that is harmless to repeat, once more if its connection had gone bad.
    pub async fn read(&self, sql: impl Into<Sql>) -> Result<Tables, Failure> {
        let (sql, start) = (sql.into(), Instant::now());
        match self.run(sql.clone()).await {
            Err(Failure::InDoubt(_)) if start.elapsed() < TIMEOUT / 3 => self.run(sql).await,
            result => result,
        }
    }

    /// Without a binary log, InnoDB shows a commit to other sessions just before it is on disk.
    /// Ending a read with this statement's own commit makes all that was read durable.
    pub fn flush(&self) -> &'static str {
        if self.has_binlog.load(Ordering::Relaxed) { "" } else { super::schema::HEARTBEAT }
    }

    /// Of a group, connects to the member that takes writes.
    pub async fn connect(&self) -> Result<Conn, Failure> {
        let patience = if self.hosts.is_group() { MEMBER_TIMEOUT } else { TIMEOUT };
        let mut causes = Vec::new();
        for (member, opts) in self.hosts.candidates() {
            causes.push(match timeout(patience, open(opts)).await {
                Ok(Ok((_, server))) if server.is_read_only && self.hosts.is_group() => {
                    "not the primary".into()
                }
                Ok(Ok((_, server))) if !server.is_durable && self.must_be_durable.load(Ordering::Relaxed) => {
                    "it could lose a commit; set innodb_flush_log_at_trx_commit and sync_binlog to 1".into()
                }
                Ok(Ok((conn, server))) => {
                    self.has_binlog.store(server.has_binlog, Ordering::Relaxed);
                    self.hosts.prefer(member);
                    return Ok(conn);
                }
                Ok(Err(error)) => describe(&error),
                Err(_) => "no answer in time".into(),
            });
        }
        Err(Failure::Unavailable(format!(
            "cannot connect to {}: {}",
            self.name(),
            causes.join("; ")
        )))
    }

    /// From now on, refuses a server that a restart or a failover has left with weaker settings.
    pub(super) fn insist_on_durability(&self) {
        self.must_be_durable.store(true, Ordering::Relaxed);
    }

    /// The idle connections most likely lead to a server that is dead or has been demoted.
    pub(super) fn reconnect(&self) {
        self.idle.lock().expect("no holder panics").clear();
    }
}

async fn open(opts: &Opts) -> mysql_async::Result<(Conn, Server)> {
    let mut conn = Conn::new(opts.clone()).await?;
    let facts = script(&mut conn, SESSION.into()).await?.first();
    let (has_binlog, is_read_only, is_durable) = facts.ok().flatten().unwrap_or_default();
    Ok((conn, Server { has_binlog, is_read_only, is_durable }))
}

impl Session<'_> {
    pub async fn run(&mut self, sql: impl Into<Sql>) -> Result<Tables, Failure> {
        self.run_within(TIMEOUT, sql).await
    }

    /// The connection is put back only after a whole success, since one whose script was cut
    /// short would hand the next script this one's reply.
    pub async fn run_within(
        &mut self,
        limit: Duration,
        sql: impl Into<Sql>,
    ) -> Result<Tables, Failure> {
        let closed = || Failure::Unavailable("the connection was closed after an error".into());
        let mut conn = self.conn.take().ok_or_else(closed)?;
        let failure = match timeout(limit, script(&mut conn, sql.into())).await {
            Ok(Ok(tables)) => {
                self.conn = Some(conn);
                return Ok(tables);
            }
            Ok(Err(error)) => classify(&error),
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
    pub async fn finish(mut self, sql: impl Into<Sql>) -> Result<Tables, Failure> {
        let tables = self.run(sql).await?;
        let mut idle = self.database.idle.lock().expect("no holder panics");
        idle.extend(self.conn.take().map(|conn| (conn, Instant::now())));
        Ok(tables)
    }
}

async fn script(conn: &mut Conn, sql: Sql) -> mysql_async::Result<Tables> {
    let mut result = conn.query_iter(sql.into_bytes()).await?;
    let mut tables = Vec::new();
    while !result.is_empty() {
        let has_columns = !result.columns_ref().is_empty();
        let rows = result.collect::<Row>().await?;
        tables.extend(has_columns.then_some(rows));
    }
    // A later statement's error waits here, although the result already looks empty.
    result.drop_result().await?;
    Ok(Tables(tables.into_iter()))
}

/// Only errors that are known to come before the commit say that it did not happen.
fn classify(error: &mysql_async::Error) -> Failure {
    const DUPLICATE_KEY: u16 = 1062;
    const GUARD_NULL: u16 = 1048;
    const LOCK_WAIT_TIMEOUT: u16 = 1205;
    const DEADLOCK: u16 = 1213;
    const GUARD_OVERFLOW: u16 = 1690;
    const READ_ONLY: [u16; 3] = [1290, 1792, 1836];

    let message = describe(error);
    let mysql_async::Error::Server(server) = error else { return Failure::InDoubt(message) };
    match server.code {
        DUPLICATE_KEY | LOCK_WAIT_TIMEOUT | DEADLOCK | GUARD_NULL | GUARD_OVERFLOW => {
            Failure::Rejected { is_duplicate: server.code == DUPLICATE_KEY, message }
        }
        code if READ_ONLY.contains(&code) => Failure::Unavailable(message),
        _ => Failure::InDoubt(message),
    }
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

impl Failure {
    /// Stored data that this program cannot have written.
    pub fn malformed(what: &str) -> Self {
        Self::Unavailable(format!("a stored {what} is malformed"))
    }

    /// For a script that wrote nothing, whatever became of it.
    pub fn harmless(self) -> Self {
        Self::Unavailable(self.to_string())
    }
}

impl Tables {
    /// The rows of the next result.
    pub fn rows<T: FromRow>(&mut self) -> Result<Vec<T>, Failure> {
        let rows = self.0.next().ok_or_else(|| Failure::malformed("result"))?;
        let rows = rows.into_iter().map(T::from_row_opt).collect::<Result<_, _>>();
        rows.map_err(|_| Failure::malformed("row"))
    }

    /// The rows of the next result, each made into `what` it stands for.
    pub fn parse<R: FromRow, T, C: FromIterator<T>>(
        &mut self,
        what: &str,
        parse: impl FnMut(R) -> Option<T>,
    ) -> Result<C, Failure> {
        let parsed: Option<C> = self.rows()?.into_iter().map(parse).collect();
        parsed.ok_or_else(|| Failure::malformed(what))
    }

    /// The first row of the next result.
    pub fn first<T: FromRow>(&mut self) -> Result<Option<T>, Failure> {
        Ok(self.rows()?.into_iter().next())
    }
}
