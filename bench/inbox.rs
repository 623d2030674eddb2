//! A long inbox with no load beside it: how fast it is folded, and what it costs the API meanwhile.

use std::time::Instant;

use anyhow::{Context, Result};
use hongbao::{
    client::Client,
    domain::{Amount, ListOptions, Transfer, UserId},
};
use hongbao_loadgen::{
    driver::{Driver, Pace},
    hongbao::{Conn, Hongbao, inbox_entries},
    op::User,
    report::Timing,
    scenarios::{Crowd, Trial},
    shape::Shape,
    system::System,
};
use mysql_async::prelude::Queryable;

use crate::{
    results::{Run, quantile},
    stack::{Daemon, open_database},
    sustained::stored_bytes,
};

const FOLD_ENTRIES: u64 = 3_000_000;
const AUDIT_ENTRIES: u64 = 10_000_000;
const BACKLOG_ENTRIES: u64 = 50_000_000;
const TABLES_PER_POOL: f64 = 4.0;
/// Each round of filling makes one claim for this many bytes of the buffer pool, which adds less
/// than one pool to the tables.
const POOL_BYTES_PER_CLAIM: f64 = 400.0;
const SAMPLES: u64 = 1_000;

/// Makes every fold wait at its first row, and then fail as if on a lock. So the daemon's retries
/// cost next to nothing, and nothing else is held up: only a fold deletes from the inbox.
const HOLD_FOLDING: &str = "CREATE TRIGGER hold_folding BEFORE DELETE ON inbox FOR EACH ROW \
    BEGIN DO SLEEP(2); SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205; END";
const RELEASE_FOLDING: &str = "DROP TRIGGER hold_folding";

/// Grows the tables beyond the buffer pool, and then times the folding of further entries.
pub async fn fold(hongbao: &Hongbao, shape: Shape, entries: Option<u64>) -> Result<Run> {
    let trial = Trial::new(hongbao, shape);
    let mut filler = Filler::start(hongbao, &trial).await?;
    let mut ledger = open_database(&hongbao.ledger_url).await?;
    let pool_bytes = ledger.query_first::<u64, _>("SELECT @@innodb_buffer_pool_size").await?;
    let (pool_bytes, mut table_bytes) = (pool_bytes.context("no buffer pool")? as f64, 0.0);
    while table_bytes < TABLES_PER_POOL * pool_bytes {
        filler.claim((pool_bytes / POOL_BYTES_PER_CLAIM) as u64).await?;
        hongbao.await_folding().await?;
        table_bytes = stored_bytes(&mut ledger, &["entry_rows", "wallet_rows"]).await?;
        eprintln!("  the tables are {:.1} times the buffer pool", table_bytes / pool_bytes);
    }
    let filling = filler.fill_inbox(&mut ledger, entries.unwrap_or(FOLD_ENTRIES)).await?;
    let waiting = inbox_entries(&mut ledger).await? as f64;

    ledger.query_drop(RELEASE_FOLDING).await?;
    let started = Instant::now();
    hongbao.await_folding().await?;
    let figures = [
        ("folded_per_sec", waiting / started.elapsed().as_secs_f64()),
        ("entries_waiting", waiting),
        ("buffer_pool_mib", pool_bytes / f64::from(1 << 20)),
        ("tables_times_pool", table_bytes / pool_bytes),
    ];
    let are_paid = hongbao.balances().await? == trial.won();
    Ok(Run::of(are_paid && trial.report(filling).await?.verified, figures))
}

/// Times `hongbao audit` with every entry in the inbox, and again once they are all rows.
pub async fn audit(daemon: &Daemon, shape: Shape, entries: Option<u64>) -> Result<Run> {
    let (hongbao, entries) = (&daemon.hongbao, entries.unwrap_or(AUDIT_ENTRIES));
    let trial = Trial::new(hongbao, shape);
    let mut ledger = open_database(&hongbao.ledger_url).await?;
    let filling = Filler::start(hongbao, &trial).await?.fill_inbox(&mut ledger, entries).await?;
    let time_audit = || {
        let started = Instant::now();
        daemon.audit().map(|()| started.elapsed().as_secs_f64())
    };
    let unfolded = time_audit()?;
    ledger.query_drop(RELEASE_FOLDING).await?;
    hongbao.await_folding().await?;
    let figures = [("unfolded_audit_seconds", unfolded), ("folded_audit_seconds", time_audit()?)];
    Ok(Run::of(trial.report(filling).await?.verified, figures))
}

#[derive(Clone, Copy)]
enum Call {
    Balance,
    History,
    Debit,
}

/// Times calls one at a time, each for another user whose credits are all in the inbox.
pub async fn backlog(hongbao: &Hongbao, shape: Shape, entries: Option<u64>) -> Result<Run> {
    // With one envelope open at a time, the winners are the users of the first turns.
    let trial = Trial::new(hongbao, Shape { open: 1, ..shape });
    let entries = entries.unwrap_or(BACKLOG_ENTRIES);
    let mut ledger = open_database(&hongbao.ledger_url).await?;
    let filling = Filler::start(hongbao, &trial).await?.fill_inbox(&mut ledger, entries).await?;

    let calls = [
        (Call::Balance, "balance_p50_ms", "balance_p99_ms"),
        (Call::History, "history_p50_ms", "history_p99_ms"),
        (Call::Debit, "debit_p50_ms", "debit_p99_ms"),
    ];
    let winners = entries.min(shape.users);
    let samples = SAMPLES.min(winners / calls.len() as u64);
    let step = (winners / (samples * calls.len() as u64).max(1)) as usize;
    let mut users = (0..winners).step_by(step).map(|turn| User::at(turn, shape.users).name());
    let (client, mut run) = (hongbao.client(), Run::of(true, []));
    // Opens the connection, which the first call should not pay for.
    client.currency().await?;
    for (call, p50, p99) in calls {
        let mut times_ms = Vec::new();
        for user in users.by_ref().take(samples as usize) {
            let started = Instant::now();
            call.make(&client, &user).await?;
            times_ms.push(started.elapsed().as_secs_f64() * 1e3);
            run.verified &= adds_up(&client, &user).await?;
        }
        for (name, fraction) in [(p50, 0.5), (p99, 0.99)] {
            run.add(name, quantile(times_ms.clone(), fraction).context("--users: too few")?);
        }
    }
    let waiting = inbox_entries(&mut ledger).await?;
    run.add("entries_waiting", waiting as f64);
    run.verified &= waiting >= entries && trial.report(filling).await?.verified;
    Ok(run)
}

impl Call {
    async fn make(self, client: &Client, user: &UserId) -> Result<()> {
        let cent = Transfer { amount: Amount::ONE, reference: None };
        Ok(match self {
            Self::Balance => client.wallet(user).await.map(drop),
            Self::History => client.entries(user, None, &ListOptions::default()).await.map(drop),
            Self::Debit => client.withdraw(user, &cent, None).await.map(drop),
        }?)
    }
}

/// Whether the user has a history, and its sum is their balance.
async fn adds_up(client: &Client, user: &UserId) -> Result<bool> {
    let (mut amounts, mut page) = (Vec::new(), ListOptions::default());
    loop {
        let list = client.entries(user, None, &page).await?;
        amounts.extend(list.items.iter().map(|entry| entry.amount));
        page.cursor = list.next;
        if page.cursor.is_none() {
            let balance = client.wallet(user).await?.balance;
            return Ok(!amounts.is_empty() && balance == amounts.iter().sum::<i64>());
        }
    }
}

/// Makes entries the way users do: by claims.
struct Filler<'a> {
    hongbao: &'a Hongbao,
    driver: Driver<'a, <Hongbao as System>::Link>,
    crowd: Crowd,
}

impl<'a> Filler<'a> {
    async fn start(hongbao: &'a Hongbao, trial: &'a Trial<'_, Hongbao>) -> Result<Self> {
        let mut driver = trial.start().await?;
        let crowd = Crowd::endless(trial, &mut driver, trial.offer()).await?;
        Ok(Self { hongbao, driver, crowd })
    }

    async fn claim(&mut self, claims: u64) -> Result<Timing> {
        self.crowd.stop_after(claims);
        self.driver.run(&mut self.crowd, &Pace::default()).await
    }

    /// Leaves the folding held.
    async fn fill_inbox(&mut self, ledger: &mut Conn, entries: u64) -> Result<Timing> {
        eprintln!("  filling the inbox with {entries} entries");
        ledger.query_drop(HOLD_FOLDING).await?;
        let timing = self.claim(entries).await?;
        self.hongbao.await_settlement().await?;
        Ok(timing)
    }
}
