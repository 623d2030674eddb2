//! Moves a day's partitions into cold tables of their own, `envelopes_dN` and `pages_dN`.
//!
//! Each step may be interrupted and repeated. The day is recorded in `archives` before anything
//! moves, so that readers know to look in both places. The rows of `envelopes` move first: a commit
//! fails if its log has no row there, so from then on the day's pages are final.

use std::time::Duration;

use hongbao_rules::format::RowState;
use hongbao_types::{Id, Time};
use tokio::time::sleep;

use crate::{
    Database, Failure,
    partitions::{self, SchemaLock, TABLES},
    results::from_row,
    sql::{Sql, Value, sql},
};

/// By this long after midnight, every send that was decided before it has reached the ledger.
pub(super) const DAY_OVER_MS: i64 = 30_000;
/// The `remaining_amount` of a sale that a purge has sealed. Every commit's guard finds it too small.
pub(super) const SEALED_AMOUNT: i64 = -(1 << 62);
/// The `day` of the one row of `archives` that covers all purged ids. It has no tables. Like an
/// archived day, it takes no new logs.
const PURGED_DAY: i64 = -1;
/// The pause between two tries to lock a table. Each try delays claims for a moment.
const PAUSE: Duration = Duration::from_secs(2);
const TRIES_MAX: usize = 30;

/// Which tables hold a log's row and pages. In SQL it is the suffix of their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tier {
    Hot,
    /// The tables of one archived day, counted from 1970.
    Cold(i64),
}

impl Value for Tier {
    fn write(&self, out: &mut Vec<u8>) {
        if let Self::Cold(day) = self {
            sql!("_d{day}", day).write(out);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArchivedDay {
    pub day: i64,
    pub first_id: u64,
    pub last_id: u64,
}
from_row! { ArchivedDay { day, first_id, last_id } }

impl ArchivedDay {
    pub fn is_purged(&self) -> bool {
        self.day == PURGED_DAY
    }
}

/// Why a day cannot be archived yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotReady {
    #[error("it is not over")]
    NotOver,
    #[error("{0} is still open")]
    Open(u64),
    /// The first and last ids of a bundle. Its row does not say which of its envelopes is open.
    #[error("one of the envelopes {0} to {1} is still open")]
    OpenInBundle(u64, u64),
    #[error("it is not yet settled")]
    Unsettled,
}

/// Archives one SET, and holds its schema lock meanwhile. If two archivers each exchanged the same
/// partition, the second would swap the rows back.
pub struct Archiver<'a> {
    set: &'a Database,
    ledger: &'a Database,
    lock: SchemaLock<'a>,
}

/// The archived days that hold any id from `first_id` to `last_id`, in order.
pub async fn archived(
    set: &Database,
    first_id: u64,
    last_id: u64,
) -> Result<Vec<ArchivedDay>, Failure> {
    let days = days_with(first_id, last_id);
    let sql = sql!("SELECT day, first_id, last_id FROM {days} ORDER BY day", days);
    set.run_idempotent(sql).await?.rows("row")
}

/// What follows `FROM` to find the archived days that hold any id from `first` to `last`.
pub(super) fn days_with(first: u64, last: u64) -> Sql {
    sql!("archives WHERE last_id >= {first} AND first_id <= {last}", first, last)
}

/// Records that all the ids below `end` are purged.
pub(super) async fn record_purged(set: &Database, end: u64) -> Result<(), Failure> {
    let sql = sql! {
        "BEGIN; INSERT IGNORE INTO archives (day,first_id,last_id) VALUES ({PURGED_DAY},0,{last}); \
         DELETE FROM archives WHERE day = {PURGED_DAY} AND last_id < {last}; COMMIT",
        PURGED_DAY, last = end - 1
    };
    set.run_idempotent(sql).await.map(drop)
}

/// Names the log with this id, or its bundle.
pub(super) async fn name_open(set: &Database, first: u64) -> Result<NotReady, Failure> {
    let sql = sql! {
        "SELECT id FROM envelopes WHERE id > {first} AND id < {end} ORDER BY id DESC LIMIT 1",
        first, end = first + u64::from(Id::SEATS_MAX)
    };
    let last = set.run_idempotent(sql).await?.first()?;
    Ok(last.map_or(NotReady::Open(first), |last| NotReady::OpenInBundle(first, last)))
}

/// The lowest id from `first` to `last` that has a page in the outbox, or one set aside.
pub(super) async fn oldest_unsettled(
    set: &Database,
    first: u64,
    last: u64,
) -> Result<Option<Id>, Failure> {
    let sql = sql! {
        "SELECT MIN(id) FROM (SELECT id FROM set_aside UNION ALL SELECT j.id FROM outbox o \
           JOIN JSON_TABLE(o.pages, '$[*]' COLUMNS (id BIGINT UNSIGNED PATH '$[0]')) j) unsettled \
         WHERE id BETWEEN {first} AND {last}",
        first, last
    };
    set.run_slow(sql).await?.one("id")
}

impl<'a> Archiver<'a> {
    /// Waits about a minute for a backup or another change of the tables to end, and calls `on_wait`
    /// when it starts to wait. `None` if the other has not ended by then.
    pub async fn new(
        set: &'a Database,
        ledger: &'a Database,
        on_wait: impl Fn(),
    ) -> Result<Option<Self>, Failure> {
        for tries in 0..TRIES_MAX {
            match SchemaLock::take(set).await? {
                Some(lock) => return Ok(Some(Self { set, ledger, lock })),
                None if tries == 0 => on_wait(),
                None => sleep(PAUSE).await,
            }
        }
        Ok(None)
    }

    /// The days that still have a hot partition.
    pub async fn hot_days(&self) -> Result<Vec<i64>, Failure> {
        partitions::days(self.set, "pages").await
    }

    pub async fn archive(&mut self, day: i64, now: Time) -> Result<Result<(), NotReady>, Failure> {
        if now.0 < (day + 1) * Time::DAY_MS + DAY_OVER_MS {
            return Ok(Err(NotReady::NotOver));
        }
        let recorded =
            archived(self.set, 0, u64::MAX).await?.into_iter().find(|cold| cold.day == day);
        let cold = match recorded {
            Some(cold) => Some(cold),
            None => match self.record(day).await? {
                Ok(cold) => cold,
                Err(reason) => return Ok(Err(reason)),
            },
        };
        if let Some(cold) = cold {
            self.exchange("envelopes", day).await?;
            // A sale can be written to after it has ended, so it may have gained one last page.
            if !self.is_settled(cold).await? {
                return Ok(Err(NotReady::Unsettled));
            }
            self.exchange("pages", day).await?;
        }
        for table in TABLES {
            let any_row = sql!("SELECT 1 FROM {table} PARTITION (d{day}) LIMIT 1", table, day);
            if self.has_partition(table, day).await?
                && !self.set.run_idempotent(any_row).await?.has_rows()?
            {
                self.alter(table, None, sql!("DROP PARTITION d{day}", day)).await?;
            }
        }
        Ok(Ok(()))
    }

    /// Checks that all of a day's logs have ended and are settled, makes its cold tables, and records
    /// it in `archives`. `None` if the day has no logs.
    async fn record(&self, day: i64) -> Result<Result<Option<ArchivedDay>, NotReady>, Failure> {
        let end = (day + 1) * Time::DAY_MS;
        let unplaced = sql!("SELECT 1 FROM placements WHERE at < {end} LIMIT 1", end);
        if self.ledger.run_idempotent(unplaced).await?.has_rows()? {
            return Ok(Err(NotReady::Unsettled));
        }
        if !self.has_partition("envelopes", day).await? {
            return Ok(Ok(None));
        }
        let sql = sql! {
            "SELECT MIN(id), MAX(id), MIN(IF(due_at IS NOT NULL OR state IN {open}, id, NULL)) \
             FROM envelopes PARTITION (d{day})",
            open = (RowState::Open as u8, RowState::Frozen as u8), day
        };
        let cold = match self.set.run_slow(sql).await?.one("row")? {
            (_, _, Some(open)) => return name_open(self.set, open).await.map(Err),
            (Some(first_id), Some(last_id), None) => ArchivedDay { day, first_id, last_id },
            _ => return Ok(Ok(None)),
        };
        if !self.is_settled(cold).await? {
            return Ok(Err(NotReady::Unsettled));
        }
        for table in TABLES {
            let copy = sql!("{table}{tier}", table, tier = Tier::Cold(day));
            partitions::create_unpartitioned(self.set, table, &copy).await?;
        }
        let row = (day, cold.first_id, cold.last_id);
        self.set.run(sql!("INSERT INTO archives (day,first_id,last_id) VALUES {row}", row)).await?;
        Ok(Ok(Some(cold)))
    }

    async fn is_settled(&self, day: ArchivedDay) -> Result<bool, Failure> {
        Ok(oldest_unsettled(self.set, day.first_id, day.last_id).await?.is_none())
    }

    /// Drops the tables of a day that has been purged.
    pub(super) async fn discard(&mut self, cold: ArchivedDay) -> Result<(), Failure> {
        let sql = sql! {
            "DROP TABLE IF EXISTS envelopes{tier}, pages{tier}; DELETE FROM archives WHERE last_id = {last}",
            tier = Tier::Cold(cold.day), last = cold.last_id
        };
        self.set.run_slow(sql).await.map(drop)
    }

    /// Exchanges only with an empty table, because a second exchange would bring the rows back.
    async fn exchange(&mut self, table: &'static str, day: i64) -> Result<(), Failure> {
        let cold = sql!("{table}{tier}", table, tier = Tier::Cold(day));
        if self.set.run_idempotent(sql!("SELECT 1 FROM {cold} LIMIT 1", cold)).await?.has_rows()? {
            return Ok(());
        }
        // Release 0.1.0 may have made the table, and then stopped. It lacks an index then.
        let has_index = sql!("SHOW INDEX FROM {cold} WHERE Key_name = 'by_state'", cold);
        if table == "envelopes" && !self.set.run_idempotent(has_index).await?.has_rows()? {
            self.set
                .run_slow(sql!("ALTER TABLE {cold} ADD KEY by_state (state, id)", cold))
                .await?;
        }
        let change = sql!("EXCHANGE PARTITION d{day} WITH TABLE {cold}", day, cold);
        self.alter(table, Some(&cold), change).await
    }

    async fn alter(
        &mut self,
        table: &'static str,
        other: Option<&Sql>,
        change: Sql,
    ) -> Result<(), Failure> {
        for _ in 0..TRIES_MAX {
            if self.lock.alter(table, other, &change).await? {
                return Ok(());
            }
            sleep(PAUSE).await;
        }
        Err(Failure::Unavailable(format!("a long transaction has the table `{table}` open")))
    }

    async fn has_partition(&self, table: &'static str, day: i64) -> Result<bool, Failure> {
        Ok(partitions::days(self.set, table).await?.contains(&day))
    }
}
