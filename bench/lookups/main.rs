//! `make bench-lookups`: times what support and finance ask of a large ledger, and checks the answers.
//!
//! [`data`] fills the ledger through the API, [`lookups`] times the calls over HTTP, and [`exports`]
//! times the command.

mod data;
mod exports;
mod lookups;
#[path = "../proxy.rs"]
pub mod proxy;
#[path = "../stack.rs"]
pub mod stack;

use std::{env, path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mysql_async::prelude::Queryable;

use crate::{
    data::Data,
    lookups::Timer,
    stack::{Daemon, Database},
};

/// An audit of so many entries would run beside the timed calls.
const CONFIG: &str = "audit_interval_secs = 0";

/// Fills a private ledger, times look-ups and exports, and prints Markdown tables. The server is
/// the one that HONGBAO_MYSQLD names, or else MariaDB.
#[derive(Parser)]
#[command(name = "make bench-lookups ARGS=")]
struct Options {
    /// The fraction to store of 10 million entries, a million envelopes, and one user's million entries
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The `hongbao` program to measure
    #[arg(long, value_name = "BIN", default_value = stack::BUILT_DAEMON, hide_default_value = true)]
    daemon: PathBuf,
    /// How often to time each look-up after its first time
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _from_cargo: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (options, started) = (Options::parse(), Instant::now());
    ensure!(
        options.scale >= 0.002,
        "--scale must be at least 0.002, so that every list fills a page"
    );
    let server = env::var("HONGBAO_MYSQLD").ok().filter(|name| !name.is_empty());
    let database = Database::start(&stack::programs(&[server.unwrap_or("mariadb".into())])?[0])?;
    let daemon = Daemon::start(&options.daemon, database.create(None)?, CONFIG, None)?;
    let data = Data::build(&daemon.hongbao, options.scale).await?;

    let mut sql = stack::open_database(&daemon.hongbao.ledger_url).await?;
    let version: String = sql.query_first("SELECT VERSION()").await?.context("no version")?;
    println!("## {version}\n\n{data}, stored in {} s.", started.elapsed().as_secs());

    let mut timer = Timer::new(&daemon, options.samples);
    timer.lookups(&data);
    sql.query_drop("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE").await?;
    timer.pending_shares(data.add_backlog(&daemon.hongbao.client()).await?);
    sql.query_drop("ROLLBACK").await?;
    daemon.hongbao.await_folding().await?;
    timer.peeks(&data)?;

    exports::time(&daemon.hongbao, &options.daemon, &data).await?;
    ensure!(timer.wrong_answers == 0, "{} look-ups gave wrong answers", timer.wrong_answers);
    Ok(sql.disconnect().await?)
}

/// A table's last column.
fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}
