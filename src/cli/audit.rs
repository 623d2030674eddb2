//! `hongbao audit`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use hongbao_audit::{
    Progress, Report, Sources, audit, audit_files, audit_with_files, purged::Store,
};
use hongbao_mysql::schema::{self, Meta};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::{config::Config, tasks::Databases};

/// Tells "could not look" from the 1 of "looked, and found something".
const UNFINISHED: u8 = 2;
/// The connections that read users' rows, so that the server reads while the audit computes.
const READERS: u32 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also check the files that `hongbao purge` wrote to this directory
    #[arg(long, value_name = "DIR")]
    purged: Option<PathBuf>,
    /// Check only those files, without any database; DIR may then be the folder of one purge
    #[arg(long, requires = "purged")]
    files_only: bool,
}

#[derive(Serialize)]
struct Verdict<'a> {
    ok: bool,
    #[serde(flatten)]
    report: &'a Report,
}

pub async fn run(args: &Args, config: &Config) -> Result<ExitCode> {
    let report = match examine(args, config).await {
        Ok(report) => report,
        Err(error) => {
            eprintln!("hongbao: the audit did not finish: {error:#}");
            return Ok(UNFINISHED.into());
        }
    };
    let (ok, mut out) = (report.discrepancy_count == 0, io::stdout().lock());
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&Verdict { ok, report: &report })?)?;
    } else {
        print(&mut out, &report)?;
    }
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine(args: &Args, config: &Config) -> Result<Report> {
    let style = ProgressStyle::with_template("{msg:9} {wide_bar} {percent:>3}% {elapsed}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let watch = |Progress { stage, done, total }, _: &Report| {
        bar.set_length(total.max(1));
        bar.set_position(done);
        bar.set_message(stage);
    };
    let report = match args.purged.as_deref() {
        Some(path) if args.files_only => Ok(audit_files(path, &config.keyring()?, &watch).await?),
        purged => examine_databases(purged, config, &watch).await,
    };
    bar.finish_and_clear();
    report
}

async fn examine_databases(
    purged: Option<&Path>,
    config: &Config,
    watch: &dyn Fn(Progress, &Report),
) -> Result<Report> {
    let (databases, keys) = (Databases::new(config)?, config.keyring()?);
    let ledger = &*databases.ledger;
    let sets: Vec<_> = databases.sets.iter().map(|set| &*set.database).collect();
    // With a wrong secret or a SET left out, sound books would look broken.
    let meta = Meta::read(ledger).await?;
    meta.check_format()?;
    let (known, listed) = (meta.sets(), sets.len());
    ensure!(known <= listed, "the ledger has {known} SETs, and HONGBAO_SETS lists {listed}");
    for (number, set) in (0..).zip(&sets) {
        schema::check_pair(&meta, &Meta::read(set).await?, number, false)?;
    }
    schema::check_keys(ledger, &keys).await?;

    let sources = Sources { ledger, sets: &sets, keys: &keys, readers: READERS };
    Ok(match purged {
        None => audit(&sources, watch).await?,
        Some(path) => {
            let store = Store::new(path, meta.get("id").context("the ledger has no id")?);
            audit_with_files(&sources, &store, watch).await?
        }
    })
}

fn print(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for discrepancy in &report.discrepancies {
        writeln!(out, "{discrepancy}")?;
    }
    let checked = &report.checked;
    writeln!(
        out,
        "Checked envelopes {}, sales {}, claims {}, entries {}, orders {}, wallets {}, coupons {}. Not yet settled: {}.",
        checked.envelopes,
        checked.sales,
        checked.claims,
        checked.entries,
        checked.orders,
        checked.wallets,
        checked.coupons,
        checked.unsettled
    )?;
    match report.discrepancy_count {
        0 => writeln!(out, "The money rules hold."),
        count => writeln!(
            out,
            "Discrepancies: {count}, of which {} are listed.",
            report.discrepancies.len()
        ),
    }
}
