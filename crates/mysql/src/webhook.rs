//! The webhook's one row: its cursor, its last error, and the lease of the daemon that sends.

use std::{ops::Range, time::Duration};

use crate::{
    Database, Failure,
    results::from_row,
    schema::NOW,
    sql::{Quoted, Sql, sql},
};

/// The longest that a dead sender holds up the other daemons. A live one renews its lease sooner.
const LEASE_MS: u64 = 4_000;
const ERROR_BYTES_MAX: usize = 500;

pub struct State {
    /// The ledger's random name, which no other deployment has.
    pub ledger_id: String,
    /// The number of the last event that was delivered or skipped.
    pub delivered: u64,
    pub latest: u64,
    /// How many times an operator has moved the cursor.
    pub moves: u64,
    /// The size of the next batch. It is zero until it is chosen, which is before the batch is sent.
    pub batch_events: usize,
    pub failures: u32,
    pub last_error: Option<String>,
    /// The daemon that has the lease now.
    pub holder: Option<u64>,
    /// The time until the next attempt is allowed.
    pub wait: Duration,
    /// The time since the oldest undelivered event was posted.
    pub lag: Duration,
}
from_row! {
    State { ledger_id, delivered, latest, moves, batch_events, failures, last_error, holder, wait, lag }
}

impl State {
    pub fn lag_events(&self) -> u64 {
        self.latest.saturating_sub(self.delivered)
    }
}

/// What became of one POST.
pub enum Attempt {
    Delivered { events: usize },
    Failed { retry_events: usize, error: String },
}

pub async fn state(ledger: &Database) -> Result<State, Failure> {
    state_after(ledger, Sql::default()).await
}

/// Takes the lease if it is free, or renews it. The state says who has it now.
///
/// If the next batch has no size yet, it gets the size of `events`, so that any daemon that repeats
/// the batch sends the same events.
pub async fn lease(ledger: &Database, sender: u64, events: Range<u64>) -> Result<State, Failure> {
    let update = sql! {
        "UPDATE webhook SET holder = {sender}, \
           retry_events = IF(retry_events = 0 AND delivered = {start}, {count}, retry_events), \
           next_at = IF({void}, 0, next_at), held_until = {NOW} + {LEASE_MS} \
         WHERE id = 1 AND (holder = {sender} OR held_until <= {NOW} OR {void})",
        sender, start = events.start, count = events.end - events.start, void = clock_went_back(), NOW, LEASE_MS
    };
    state_after(ledger, update).await
}

/// The condition that the stored lease ends later than any new one could. The clock has then been
/// set back since the lease and the wait were written, so neither counts.
fn clock_went_back() -> Sql {
    sql!("held_until > {NOW} + 2 * {LEASE_MS}", NOW, LEASE_MS)
}

/// Records an attempt made from `state`, unless the lease or the cursor has changed meanwhile.
pub async fn record(
    ledger: &Database,
    state: &State,
    attempt: &Attempt,
    rest: Duration,
) -> Result<State, Failure> {
    let (events, retry_events, failures, error) = match attempt {
        Attempt::Delivered { events } => (*events, 0, 0, None),
        Attempt::Failed { retry_events, error } => {
            let error = &error.as_bytes()[..error.floor_char_boundary(ERROR_BYTES_MAX)];
            (0, *retry_events, state.failures.saturating_add(1), Some(Quoted(error)))
        }
    };
    let State { holder, moves, delivered, .. } = state;
    let update = sql! {
        "UPDATE webhook SET next_at = {NOW} + {rest_ms}, delivered = delivered + {events}, \
           retry_events = {retry_events}, failures = {failures}, last_error = {error} \
         WHERE id = 1 AND holder = {holder} AND moves = {moves} AND delivered = {delivered}",
        NOW, rest_ms = rest.as_millis() as u64, events, retry_events, failures, error, holder, moves, delivered
    };
    state_after(ledger, update).await
}

/// Records the events that it moves over as skipped, and forgets that of those that it replays.
/// Also ends any wait. If the cursor is already there, the next batch stays the same.
pub async fn move_cursor(ledger: &Database, cursor: u64) -> Result<State, Failure> {
    let update = sql! {
        "BEGIN; SELECT delivered INTO @old FROM webhook WHERE id = 1 FOR UPDATE; \
         DELETE FROM skips WHERE since >= {cursor}; UPDATE skips SET last = {cursor} WHERE last > {cursor}; \
         INSERT INTO skips (since,last) SELECT @old, {cursor} FROM webhook WHERE id = 1 AND delivered < {cursor}; \
         UPDATE webhook SET moves = moves + (delivered <> {cursor}), \
           retry_events = IF(delivered = {cursor}, retry_events, 0), \
           delivered = {cursor}, next_at = 0, failures = 0, last_error = NULL WHERE id = 1; COMMIT",
        cursor
    };
    state_after(ledger, update).await
}

/// Runs `sql`, and then reads the row.
async fn state_after(ledger: &Database, mut sql: Sql) -> Result<State, Failure> {
    sql! {sql,
        "SELECT (SELECT value FROM meta WHERE name = 'id'), \
           delivered, b.events, moves, retry_events, failures, last_error, \
           IF(held_until <= {NOW} OR {void}, NULL, holder), IF({void}, 0, GREATEST(next_at - {NOW}, 0)), \
           COALESCE((SELECT GREATEST({NOW} - at, 0) FROM commits FORCE INDEX (by_last) \
             WHERE last > (SELECT delivered FROM webhook WHERE id = 1) ORDER BY last LIMIT 1), 0) \
         FROM webhook w JOIN counters b ON b.id = w.id WHERE w.id = 1",
        NOW, void = clock_went_back()
    }
    ledger.run_idempotent(sql).await?.one("row of `webhook`")
}
