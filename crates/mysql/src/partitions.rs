//! Keeps a partition ready for each coming day, and alters tables without breaking a backup or
//! holding up commits.

use std::{pin::pin, time::Duration};

use hongbao_types::{Id, Time};
use tokio::time::timeout;

use crate::{
    Database, Failure,
    database::{SLOW_TIMEOUT, Session},
    sql::{Dialect, Sql, list, sql},
};

/// Later ids go to the catch-all partition, so being late only makes the next split slower. OceanBase
/// has none, and refuses them until their partition is there.
const DAYS_AHEAD: i64 = 14;
/// Long enough for the commits in flight to end. New commits queue for this long at most.
const TABLE_WAIT: Duration = Duration::from_millis(50);
pub(super) const TABLES: [&str; 2] = ["envelopes", "pages"];

/// The lock for altering a SET's tables, which one session has at a time.
///
/// A dump fails if a table changes before the dump has reached it, and it holds no lock on such a
/// table. So the backup in the operations guide takes this lock, which is named after the database.
pub(super) struct SchemaLock<'a> {
    set: &'a Database,
    dialect: Dialect,
    session: Session<'a>,
}

impl<'a> SchemaLock<'a> {
    /// `None` while someone else has the lock, or while this account can see a `mysqldump` running.
    pub async fn take(set: &'a Database) -> Result<Option<Self>, Failure> {
        let (dialect, mut session) = (set.dialect().await?, set.session().await?);
        let sql = sql! {
            "SET wait_timeout = 900; {lock}; SELECT 1 FROM information_schema.processlist \
             WHERE db = DATABASE() AND info LIKE 'SELECT /*!40001 SQL_NO_CACHE%'",
            lock = dialect.try_lock("DATABASE()")
        };
        let mut results = session.run_within(SLOW_TIMEOUT, sql).await?;
        let (has_lock, is_dumping) = (results.has_rows()?, results.has_rows()?);
        Ok((has_lock && !is_dumping).then(|| Self { set, dialect, session }))
    }

    /// Runs `ALTER TABLE table change`, which may also use the `other` table. Returns `false`,
    /// having changed nothing, if a reader has either table open.
    pub async fn alter(
        &mut self,
        table: &'static str,
        other: Option<&Sql>,
        change: &Sql,
    ) -> Result<bool, Failure> {
        if self.dialect == Dialect::OceanBase {
            // Readers do not hold up its DDL. It exchanges only without validation, which the empty
            // table of an exchange does not need.
            let unchecked = if other.is_some() { "WITHOUT VALIDATION" } else { "" };
            self.check_held().await?;
            let alter = sql!("ALTER TABLE {table} {change} {unchecked}", table, change, unchecked);
            return self.set.run_slow(alter).await.map(|_| true);
        }
        let mut worker = self.set.session().await?;
        let lock = match other {
            Some(other) => sql!("LOCK TABLES {other} WRITE, {table} WRITE", other, table),
            None => sql!("LOCK TABLES {table} WRITE", table),
        };
        let alter = sql!("ALTER TABLE {table} {change}; UNLOCK TABLES", table, change);
        let altered = async {
            Ok(self.lock_briefly(&mut worker, lock).await?
                && worker.run_within(SLOW_TIMEOUT, alter).await.map(|_| true)?)
        };
        match altered.await {
            Err(Failure::Rejected { .. }) => Ok(false),
            altered => altered,
        }
    }

    /// Fails if the connection that holds the lock has been lost.
    async fn check_held(&mut self) -> Result<(), Failure> {
        self.session.run("DO 0").await.map(drop)
    }

    /// Commits queue behind a session that waits for a table, and MySQL's shortest time-out is a
    /// second. So this watches the worker, and ends its connection if it is still waiting.
    async fn lock_briefly(&mut self, worker: &mut Session<'_>, lock: Sql) -> Result<bool, Failure> {
        let identify = "SET lock_wait_timeout = 1; SELECT CONNECTION_ID()";
        let id: u64 = worker.run(identify).await?.one("connection id")?;
        let is_waiting = sql! {
            "SELECT 1 FROM information_schema.processlist WHERE id = {id} AND state LIKE 'Waiting for%lock'",
            id
        };
        self.check_held().await?;
        let mut locking = pin!(worker.run(lock));
        loop {
            if let Ok(locked) = timeout(TABLE_WAIT, &mut locking).await {
                return locked.map(|_| true);
            }
            if self.session.run(is_waiting.clone()).await?.has_rows()? {
                return self.session.run(sql!("KILL {id}", id)).await.map(|_| false);
            }
        }
    }
}

/// Adds the missing partitions. Partition `dN` ends with day `N`, counted from 1970. Returns `false`
/// if some are still missing, because a backup, an archiver or a long reader is at work.
pub async fn extend(set: &Database, now: Time) -> Result<bool, Failure> {
    let last_wanted = now.day() + DAYS_AHEAD;
    // `pages` is extended last, so if it is complete then both tables are.
    if days(set, "pages").await?.pop() >= Some(last_wanted) {
        return Ok(true);
    }
    let Some(mut lock) = SchemaLock::take(set).await? else { return Ok(false) };
    for table in TABLES {
        let last = days(set, table).await?.pop();
        let missing = last.map_or(now.day(), |last| now.day().max(last + 1))..=last_wanted;
        let new = missing.clone().map(|day| {
            sql!("PARTITION d{day} VALUES LESS THAN ({end})", day, end = Id::first_of_day(day + 1))
        });
        let change = match lock.dialect {
            Dialect::InnoDb => sql! {
                "REORGANIZE PARTITION future INTO ({new}, PARTITION future VALUES LESS THAN MAXVALUE)",
                new = list(new)
            },
            Dialect::OceanBase => sql!("ADD PARTITION ({new})", new = list(new)),
        };
        if !missing.is_empty() && !lock.alter(table, None, &change).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Makes `copy` an empty table like `table`, without partitions, unless that has been done.
pub(super) async fn create_unpartitioned(
    set: &Database,
    table: &'static str,
    copy: &Sql,
) -> Result<(), Failure> {
    if set.dialect().await? == Dialect::OceanBase {
        // It cannot remove partitions, so the copy is made from the table's definition.
        let show = sql!("SHOW CREATE TABLE {table}", table);
        let (_, shown): (String, String) = set.run_beside_ddl(show).await?.one("definition")?;
        let bounds = shown.find('(').zip(shown.rfind("partition by"));
        let body = bounds.and_then(|(start, end)| shown.get(start..end));
        let body = Sql::trusted(body.ok_or_else(|| Failure::malformed("definition"))?.into());
        let create = sql!("CREATE TABLE IF NOT EXISTS {copy} {body}", copy, body);
        return set.run_slow(create).await.map(drop);
    }
    let sql = sql! {
        "CREATE TABLE IF NOT EXISTS {copy} LIKE {table}; \
         SELECT 1 FROM information_schema.partitions \
         WHERE table_schema = DATABASE() AND table_name = '{copy}' AND partition_name IS NOT NULL",
        copy, table
    };
    if set.run_slow(sql).await?.has_rows()? {
        set.run_slow(sql!("ALTER TABLE {copy} REMOVE PARTITIONING", copy)).await?;
    }
    Ok(())
}

/// The days that have a partition, in order.
pub(super) async fn days(set: &Database, table: &'static str) -> Result<Vec<i64>, Failure> {
    let sql = sql! {
        "SELECT partition_name FROM information_schema.partitions \
         WHERE table_schema = DATABASE() AND table_name = '{table}' ORDER BY partition_ordinal_position",
        table
    };
    let names: Vec<String> = set.run_beside_ddl(sql).await?.rows("row")?;
    Ok(names.iter().filter_map(|name| name.strip_prefix('d')?.parse().ok()).collect())
}
