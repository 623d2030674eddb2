//! `hongbao archive`.

use anyhow::{Context, Result};
use hongbao_mysql::{archive::Archiver, schema};
use hongbao_rules::ledger::date_of;
use hongbao_types::Time;
use indicatif::ProgressBar;

use crate::{config::Config, tasks::Databases};

#[derive(clap::Args)]
pub struct Args {
    /// Archive the UTC days before this one
    #[arg(long, value_name = "YYYY-MM-DD")]
    before: jiff::civil::Date,
}

/// Counted from 1970.
pub(super) fn day_of(date: jiff::civil::Date) -> Result<i64> {
    Ok(Time(jiff::tz::Offset::UTC.to_timestamp(date.into())?.as_millisecond()).day())
}

pub async fn run(args: &Args, config: &Config) -> Result<()> {
    let before = day_of(args.before)?;
    let databases = Databases::new(config)?;
    databases.verify().await?;
    for set in &databases.sets {
        let on_wait = || eprintln!("SET {}: waiting for a backup or another change", set.number);
        let archiver = Archiver::new(&set.database, &databases.ledger, on_wait).await?;
        let mut archiver = archiver.with_context(|| {
            format!("SET {} is being backed up, or changed by another process", set.number)
        })?;
        let mut days = archiver.hot_days().await?;
        days.retain(|day| *day < before);
        if days.is_empty() {
            println!("SET {}: nothing to archive before {}", set.number, args.before);
        }
        let progress = ProgressBar::new(days.len() as u64);
        for day in progress.wrap_iter(days.into_iter()) {
            let date = date_of(day);
            let outcome = archiver.archive(day, schema::now(&databases.ledger).await?).await;
            let outcome = outcome
                .with_context(|| format!("{date} was interrupted; run this again to finish it"))?;
            progress.suspend(|| match outcome {
                Ok(()) => println!("SET {}: {date} archived", set.number),
                Err(reason) => println!("SET {}: {date} stays, because {reason}", set.number),
            });
        }
        progress.finish_and_clear();
    }
    Ok(())
}
