//! `hongbao bench`: loads a running daemon, then reads back and checks what it was told.
//!
//! ```text
//! scenario ── ops ──► driver ──► system: hongbao, or a baseline in bench/
//!                       ├──► report: rate and latency
//!                       └──► tally of the answers ═ tally of what is stored
//! ```

mod binary;
pub mod driver;
pub mod hongbao;
pub mod op;
pub mod report;
pub mod scenarios;
pub mod shape;
pub mod system;
pub mod tally;

use anyhow::{Result, ensure};

use self::hongbao::Hongbao;
use self::shape::{Flags, Scenario};
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    scenario: Scenario,
    #[command(flatten)]
    flags: Flags,
    /// Print one JSON object, with a timeline by the second
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, config: &Config) -> Result<()> {
    let (hongbao, shape) = (Hongbao::new(config)?, args.scenario.shape(&args.flags));
    // With its sockets on the same thread, the driver wakes nobody.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let report = runtime.block_on(args.scenario.run(&hongbao, shape))?;
    println!("{}", if args.json { serde_json::to_string(&report)? } else { report.to_string() });
    ensure!(report.timing.ops > 0, "no operation was answered");
    ensure!(report.verified, "what is stored differs from what the daemon answered");
    Ok(())
}
