//! The figures that only a run of minutes gives.

use anyhow::{Context, Result};
use hongbao_loadgen::{
    hongbao::{Conn, Hongbao},
    shape::Shape,
};
use mysql_async::prelude::Queryable;

use crate::{plan::RATE, results::Run, stack::open_database};

/// The tables that grow with the claims.
const SET_TABLES: &[&str] = &["pages", "envelopes", "outbox"];
const LEDGER_TABLES: &[&str] = &["commits", "feed", "posted", "inbox", "entry_rows", "wallet_rows"];

/// Whether the daemon kept up with an open-loop load, and its folding too.
pub fn add_steadiness(run: &mut Run, shape: Shape) {
    let seconds = run.inbox_timeline.len();
    let [third, fourth] = [2, 3].map(|quarter| {
        let counts = &run.inbox_timeline[seconds * quarter / 4..seconds * (quarter + 1) / 4];
        counts.iter().copied().max().unwrap_or(0) as f64
    });
    run.add("inbox_max_in_third_quarter", third);
    run.add("inbox_max_in_last_quarter", fourth);
    run.add("inbox_growth", fourth / third.max(1.0));
    if let Some(offered) = shape.rate {
        run.add("percent_of_offered", run.figures[RATE] / offered as f64 * 100.0);
    }
}

/// The rate that the run ended at, and what it has stored so far. It does not wait for the folding.
pub async fn add_costs(run: &mut Run, hongbao: &Hongbao) -> Result<()> {
    // The timeline's last entry is less than a second.
    let last_minute = run.timeline.iter().rev().skip(1).take(60).map(|second| second.ops as f64);
    run.add("last_minute_per_sec", last_minute.clone().sum::<f64>() / last_minute.len() as f64);

    let (mut database, claims) = (open_database(&hongbao.ledger_url).await?, run.figures["ops"]);
    run.add("set_bytes_per_claim", stored_bytes(&mut database, SET_TABLES).await? / claims);
    run.add("ledger_bytes_per_claim", stored_bytes(&mut database, LEDGER_TABLES).await? / claims);
    // An entry is larger once it is folded, so these two say how far the ledger will still grow.
    let entry_bytes = stored_bytes(&mut database, &["entry_rows"]).await?;
    let folded: Option<u64> = database.query_first("SELECT entries FROM folded").await?;
    let folded = folded.context("the ledger has no counters")? as f64;
    run.add("folded_percent", (folded / claims * 100.0).min(100.0));
    run.add("bytes_per_folded_entry", entry_bytes / folded.max(1.0));
    Ok(())
}

/// The size of these tables with their indexes, in whole pages.
pub async fn stored_bytes(database: &mut Conn, tables: &[&str]) -> Result<f64> {
    // The sizes are statistics, which are stale until this refreshes them.
    database.query_drop(format!("ANALYZE TABLE {}", tables.join(", "))).await?;
    let query = format!(
        "SELECT SUM(data_length + index_length) FROM information_schema.tables \
         WHERE table_schema = DATABASE() AND table_name IN ('{}')",
        tables.join("', '")
    );
    Ok(database.query_first::<u64, _>(query).await?.context("the tables have no size")? as f64)
}
