//! `make bench-calls`: times every call through every interface, on small inputs and on large ones.
//!
//! [`inputs`] builds the data through the API, [`operations`] spells each call for each of the
//! [`interfaces`], and [`table`] sets the medians side by side.

mod inputs;
mod interfaces;
mod operations;
#[path = "../proxy.rs"]
pub mod proxy;
#[path = "../stack.rs"]
pub mod stack;
mod table;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mysql_async::prelude::Queryable;

use crate::inputs::{Inputs, Sizes};
use crate::interfaces::{Interface, Interfaces};
use crate::stack::{Daemon, Database};
use crate::table::Times;

/// Room for all the large inputs at once.
const CONFIG: &str = "cache_mib = 4096\naudit_interval_secs = 0";

/// Times every call, one at a time, and prints a Markdown table for each server.
#[derive(Parser)]
#[command(name = "make bench-calls ARGS=")]
struct Options {
    /// `mariadb`, `mysql`, or the path of a server [default: those two, where installed]
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    servers: Vec<String>,
    /// Shrink the large inputs to this fraction
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// How often to time each call
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..=20))]
    samples: u32,
    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _from_cargo: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(options.scale > 0.0 && options.scale <= 1.0, "--scale must be above 0, and at most 1");
    let [small, large] = [0.0, options.scale].map(Sizes::scaled);
    println!("Small: {small}.\n\nLarge: {large}.");
    for program in stack::programs(&options.servers)? {
        let database = Database::start(&program)?;
        let (version, on_small) = measure(&database, small, options.samples).await?;
        let (_, on_large) = measure(&database, large, options.samples).await?;
        println!("\n## {version}\n\n{}", table::markdown(&on_small, &on_large));
    }
    Ok(())
}

/// The server's version, and the times on a database that holds these inputs alone.
async fn measure(database: &Database, sizes: Sizes, samples: u32) -> Result<(String, Times)> {
    database.clear()?;
    let mut daemon =
        Daemon::start(stack::BUILT_DAEMON.as_ref(), database.create(None)?, CONFIG, None)?;
    let mut sql = stack::open_database(&daemon.hongbao.ledger_url).await?;
    let version = sql.query_first("SELECT VERSION()").await?.context("no version")?;

    let hold_settlement = async || {
        Ok(sql.query_drop("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE").await?)
    };
    let inputs = Inputs::build(&daemon.hongbao, sizes, hold_settlement).await?;

    eprintln!("Timing");
    let (mut times, mut interfaces) = (Times::default(), Interfaces::to(&daemon)?);
    for sample in 0..=samples {
        for interface in Interface::ALL {
            for operation in operations::warm(&inputs, &inputs.fresh().await?) {
                let time = interfaces.time(interface, &operation).await?;
                // The first round opens the connections and fills the caches.
                times.add(&operation.name, true, interface, time.filter(|_| sample > 0));
            }
        }
    }
    for interface in Interface::ALL {
        daemon.restart()?;
        let mut interfaces = Interfaces::to(&daemon)?;
        for operation in operations::cold(&inputs) {
            let time = interfaces.time(interface, &operation).await?;
            times.add(&operation.name, false, interface, time);
        }
    }
    sql.disconnect().await?;
    Ok((version, times))
}
