//! The webhook's one row: its cursor, its last error, and the lease of the daemon that sends.

use std::time::Duration;

use super::{
    Database, Failure, Sql, Tables,
    schema::NOW,
    sql::{Quoted, sql},
};

/// A sender renews its lease well within this, so it is how long a dead one holds up the rest.
const LEASE_MS: u64 = 4_000;
const ERROR_BYTES_MAX: usize = 500;

pub struct State {
    /// The number of the last event that was delivered or skipped.
    pub delivered: u64,
    pub latest: u64,
    /// How often an operator has moved the cursor.
    pub moves: u64,
    /// The size of the batch that is to be tried again, or zero.
    pub retry_events: usize,
    pub failures: u32,
    pub last_error: Option<String>,
    /// The daemon whose lease is running.
    pub holder: Option<u64>,
    /// Until the next attempt is allowed.
    pub wait: Duration,
    /// Since the oldest undelivered event was posted.
    pub lag: Duration,
}

/// What became of one POST.
pub enum Attempt {
    Delivered { events: usize },
    Failed { retry_events: usize, error: String },
}

pub async fn state(ledger: &Database) -> Result<State, Failure> {
    read(ledger, Sql::default()).await
}

/// Takes the lease if it is free, or renews it. The state says who has it now.
pub async fn lease(ledger: &Database, sender: u64) -> Result<State, Failure> {
    let mut sql = Sql::new("UPDATE webhook SET holder = ");
    sql!(sql, sender, ", held_until = ", NOW, " + ", LEASE_MS, " WHERE id = 1");
    sql!(sql, " AND (holder = ", sender, " OR held_until <= ", NOW, ");");
    read(ledger, sql).await
}

/// Records an attempt made from `state`, unless the lease or the cursor has moved on meanwhile.
pub async fn record(
    ledger: &Database,
    state: &State,
    attempt: &Attempt,
    rest: Duration,
) -> Result<State, Failure> {
    let mut sql = Sql::new("UPDATE webhook SET next_at = ");
    sql!(sql, NOW, " + ", rest.as_millis() as u64, ",");
    match attempt {
        Attempt::Delivered { events } => set_cursor(&mut sql, state.delivered + *events as u64),
        Attempt::Failed { retry_events, error } => {
            let error = &error.as_bytes()[..error.floor_char_boundary(ERROR_BYTES_MAX)];
            sql!(sql, "retry_events = ", retry_events, ", last_error = ", Quoted(error));
            sql!(sql, ", failures = ", state.failures.saturating_add(1));
        }
    }
    sql!(sql, " WHERE id = 1 AND holder = ", state.holder, " AND moves = ", state.moves);
    sql!(sql, " AND delivered = ", state.delivered, ";");
    read(ledger, sql).await
}

pub async fn move_cursor(ledger: &Database, cursor: u64) -> Result<State, Failure> {
    let mut sql = Sql::new("UPDATE webhook SET moves = moves + 1, next_at = 0,");
    set_cursor(&mut sql, cursor);
    sql!(sql, " WHERE id = 1;");
    read(ledger, sql).await
}

fn set_cursor(sql: &mut Sql, cursor: u64) {
    sql!(*sql, "delivered = ", cursor, ", retry_events = 0, failures = 0, last_error = NULL");
}

/// Runs `sql`, and then reads the row.
async fn read(ledger: &Database, mut sql: Sql) -> Result<State, Failure> {
    sql!(sql, "SELECT delivered, b.events, moves, retry_events, failures, last_error,");
    sql!(sql, " IF(held_until > ", NOW, ", holder, NULL), GREATEST(next_at - ", NOW, ", 0),");
    sql!(sql, " (SELECT GREATEST(", NOW, " - at, 0) FROM events WHERE last > (SELECT delivered");
    sql!(sql, " FROM webhook WHERE id = 1) ORDER BY last LIMIT 1)");
    sql!(sql, " FROM webhook w JOIN books b ON b.id = w.id WHERE w.id = 1");
    parse(ledger.read(sql).await?)
}

fn parse(mut tables: Tables) -> Result<State, Failure> {
    let (delivered, latest, moves, retry_events, failures, last_error, holder, wait_ms, lag_ms) =
        tables.first()?.ok_or_else(|| Failure::malformed("row of `webhook`"))?;
    let [wait, lag] = [wait_ms, Option::unwrap_or(lag_ms, 0)].map(Duration::from_millis);
    Ok(State { delivered, latest, moves, retry_events, failures, last_error, holder, wait, lag })
}

impl State {
    pub fn lag_events(&self) -> u64 {
        self.latest.saturating_sub(self.delivered)
    }
}
