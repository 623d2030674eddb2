//! The few statements that OceanBase needs in another form than MySQL and MariaDB.

use std::ops::Range;

use mysql_async::{Conn, prelude::Queryable};

use crate::sql::{Sql, Value, list, sql};

/// The rows of `beacons` that commits lock on OceanBase. There are many, so that two commits seldom
/// wait for the same one.
const COMMIT_ROWS: Range<u8> = 64..192;

/// What OceanBase needs in place of each of these in a migration. Its views have no such clause. It
/// cannot split a catch-all partition, so its tables begin with one that no id fits, and grow from there.
const OCEANBASE_DDL: [(&str, &str); 2] = [
    ("SQL SECURITY INVOKER VIEW", "VIEW"),
    ("PARTITION future VALUES LESS THAN MAXVALUE", "PARTITION origin VALUES LESS THAN (1)"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// MySQL and MariaDB.
    InnoDb,
    OceanBase,
}

impl Dialect {
    /// The version in the handshake does not tell: OceanBase and proxies each give one of MySQL's.
    pub async fn of(conn: &mut Conn) -> mysql_async::Result<Self> {
        let name: Option<Option<String>> =
            conn.query_first("SELECT @@version_comment LIMIT 1").await?;
        let is_oceanbase = name.flatten().is_some_and(|name| name.contains("OceanBase"));
        Ok(if is_oceanbase { Self::OceanBase } else { Self::InnoDb })
    }

    pub fn migration(self, script: &'static str) -> Sql {
        let changes = if self == Self::OceanBase { &OCEANBASE_DDL[..] } else { &[] };
        Sql::trusted(changes.iter().fold(script.into(), |script, (a, b)| script.replace(a, b)))
    }

    /// Locks and returns the first row of `select` that nobody has locked.
    pub fn lock_first_free(self, select: Sql) -> Sql {
        match self {
            Self::InnoDb => sql!("{select} LIMIT 1 FOR UPDATE SKIP LOCKED", select),
            // OceanBase applies a LIMIT before it skips, and would find nothing if the first row is
            // locked. The hints keep the LIMIT outside, and make it fetch one row at a time.
            Self::OceanBase => sql! {
                "SELECT /*+ NO_REWRITE OPT_PARAM('rowsets_enabled', 'false') */ * \
                 FROM ({select} FOR UPDATE SKIP LOCKED) free LIMIT 1",
                select
            },
        }
    }

    /// Returns a row if it gets the lock `name`, which is then held until the connection closes.
    /// The connection must be used for nothing but reads from then on.
    pub fn try_lock(self, name: impl Value) -> Sql {
        match self {
            Self::InnoDb => sql!("SELECT 1 FROM DUAL WHERE GET_LOCK({name}, 1)", name),
            // OceanBase keeps a named lock after its connection has closed, but not a row's lock.
            Self::OceanBase => sql! {
                "INSERT IGNORE INTO meta (name,value) SELECT {row}, '' FROM DUAL \
                   WHERE NOT EXISTS (SELECT 1 FROM meta WHERE name = {row}); \
                 BEGIN; SELECT 1 FROM meta WHERE name = {row} FOR UPDATE SKIP LOCKED",
                row = sql!("CONCAT('lock ', CRC32({name}))", name)
            },
        }
    }

    /// Adds what [`Self::reveal_commits`] needs of a SET's commit, after its outbox row.
    pub fn announce_commit(self, sql: &mut Sql) {
        if self == Self::OceanBase {
            let (first, count) = (COMMIT_ROWS.start, COMMIT_ROWS.len());
            sql.push(lock_beacons(sql!("({first} + CONNECTION_ID() % {count},0)", first, count)));
        }
    }

    /// Makes the next statement see the outbox row of each commit that has reached its guard.
    /// OceanBase accepts READ UNCOMMITTED but does not do it, so there this waits for those commits.
    pub fn reveal_commits(self) -> Sql {
        match self {
            Self::InnoDb => "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED".into(),
            Self::OceanBase => lock_beacons(list(COMMIT_ROWS.map(|id| (id, 0_u8)))),
        }
    }
}

/// Creates the rows that are missing, so that none can go unlocked.
fn lock_beacons(rows: impl Value) -> Sql {
    sql!(
        "INSERT INTO beacons (id,beats) VALUES {rows} ON DUPLICATE KEY UPDATE beats = beats + 1",
        rows
    )
}
