//! `hongbao bench`: loads a running daemon, then checks its answers against what is stored.

use std::sync::Arc;

use ahash::AHashSet;
use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use hongbao_loadgen::{
    hongbao::{Conn, Hongbao, InboxRow, Page, Storage, user},
    shape::{Flags, Scenario},
    tally::Tally,
};
use hongbao_mysql::{Database, Transport};
use hongbao_rules::format::{Block, Placed, Record, Won};
use hongbao_types::UserId;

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
    let hongbao = Hongbao {
        binary_address: config.binary.clone(),
        api_key: config.api_key()?.expose().into(),
        ledger_url: config.mysql_url()?.expose().into(),
        set_urls: config.sets()?.iter().map(|set| set.url.expose().into()).collect(),
        tls: config.tls.client()?,
        storage: Arc::new(DaemonStorage(config.tls.mysql()?)),
    };
    let report = args.scenario.run_blocking(&hongbao, args.scenario.shape(&args.flags))?;
    println!("{}", if args.json { serde_json::to_string(&report)? } else { report.to_string() });
    ensure!(report.timing.ops > 0, "no operation was answered");
    ensure!(report.verified, "what is stored differs from what the daemon answered");
    Ok(())
}

/// Gives the load generator the daemon's way to connect to a database and to read its rows.
#[derive(Default)]
pub struct DaemonStorage(Transport);

impl Storage for DaemonStorage {
    fn connect<'a>(&'a self, url: &'a str) -> BoxFuture<'a, Result<Conn>> {
        Box::pin(async { Ok(Database::new(url, &self.0)?.connect().await?) })
    }

    fn users_in(&self, (start, count, body): InboxRow) -> Result<Vec<UserId>> {
        let events = Block { start, count, body }.unpack().context("the inbox has a bad row")?;
        Ok(events.iter().filter_map(|(_, event)| Some(event.entry()?.user)).collect())
    }

    fn tally_page(&self, tally: &mut Tally, wanted: &AHashSet<u64>, page: Page) -> Result<()> {
        let (id, part, body) = page;
        for (seat, record) in
            serde_json::from_slice::<Vec<Record>>(&body)?.iter().map(Record::unseated)
        {
            let id = id + u64::from(seat);
            match record {
                _ if !wanted.contains(&id) => {}
                Record::Envelope { terms, .. } if part == 0 => {
                    tally.envelope(id, &terms.sender, terms.total.units(), terms.count);
                }
                Record::Claims(claims) => {
                    for (position, Won(name, amount, _)) in (claims.first..).zip(&claims.shares) {
                        tally.share(id, position, user(name)?, amount.units());
                    }
                }
                Record::Amended { amendment, .. } => {
                    tally.amendment(id, amendment.number, &amendment.changes);
                }
                Record::Sale(terms) => tally.sale(id, terms.stock.into(), terms.hold_secs),
                Record::Holds(holds) => {
                    for (number, Placed(name, quantity, ..)) in (holds.first..).zip(&holds.orders) {
                        tally.share(id, number, user(name)?, (*quantity).into());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
