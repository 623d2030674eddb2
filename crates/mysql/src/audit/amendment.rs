//! Reads how far each envelope's amendments have come.

use hongbao_types::Id;

use super::ledger::CHUNK_ROWS;
use crate::{Database, Failure, results::from_row, schema::NOW, sql::sql};

const STUCK_MS: u64 = 600_000;

/// The highest numbers among an envelope's amendments. They are finished in order.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub finished: u32,
    pub accepted: u32,
    /// The numbers have no gaps, so this should equal `accepted`.
    pub rows: u32,
    /// Whether one has been unfinished for far longer than any restart takes.
    pub is_stuck: bool,
}
from_row! { Progress { finished, accepted, rows, is_stuck } }

/// The amended envelopes after this one, in order. Empty after the last.
pub async fn progress(
    ledger: &Database,
    after: Option<Id>,
) -> Result<Vec<(Id, Progress)>, Failure> {
    let sql = sql! {
        "SELECT envelope, MAX(IF(due_at IS NULL, number, 0)), MAX(number), COUNT(*), \
           COALESCE(MIN(due_at) < {NOW} - {STUCK_MS}, 0) \
         FROM amendments FORCE INDEX (PRIMARY) WHERE envelope > {after} GROUP BY envelope ORDER BY envelope LIMIT {CHUNK_ROWS}",
        after = after.map_or(0, Id::bits), CHUNK_ROWS, NOW, STUCK_MS
    };
    ledger.run_idempotent(sql).await?.rows("amendment")
}
