//! `hongbao migrate`.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use hongbao_mysql::schema::{self, FORMAT, Meta};
use hongbao_types::Currency;

use crate::{config::Config, tasks::Databases};

const PROGRESS_EVERY: Duration = Duration::from_secs(2);

#[derive(clap::Args, Default)]
pub struct Args {
    /// The ISO 4217 code of the deployment's one currency [default: CNY]
    #[arg(long, value_name = "CODE")]
    currency: Option<String>,
    /// Its number of decimal places; needed for a currency that ISO 4217 does not list
    #[arg(long, requires = "currency", value_parser = clap::value_parser!(u8).range(..=8))]
    exponent: Option<u8>,
}

pub async fn run(args: &Args, config: &Config) -> Result<()> {
    let (databases, Currency { code, exponent }) = migrate(args, config).await?;
    println!(
        "{} is ready: format {FORMAT}, {code} with {exponent} decimal places",
        databases.ledger.name()
    );
    Ok(())
}

pub async fn migrate(args: &Args, config: &Config) -> Result<(Databases, Currency)> {
    let code = args.currency.as_deref().unwrap_or("CNY").to_uppercase();
    let is_code = (1..=16).contains(&code.len()) && code.chars().all(|c| c.is_ascii_alphanumeric());
    ensure!(is_code, "--currency: give a code of letters, such as CNY");
    let listed = iso_currency::Currency::from_code(&code).and_then(|currency| currency.exponent());
    let exponent = args.exponent.or(listed.map(|exponent| exponent as u8));
    let exponent =
        exponent.with_context(|| format!("{code} is not in ISO 4217; give its --exponent"))?;
    let wanted = Currency { code, exponent };

    let databases = Databases::new(config)?;
    let watch = progress();
    let shadow = config.shadow().map(|shadow| Databases::new(&shadow)).transpose()?;
    let before = Meta::read(&databases.ledger).await?;
    if let Some(recorded) = before.currency() {
        // A wrong option must fail before the old daemons are locked out.
        check_currency(args, &recorded, &wanted)?;
        // The real ledger is locked out last, so that it never waits for a large shadow one.
        if let (Some(shadow), Some("1")) = (&shadow, before.get("format")) {
            schema::copy_ahead(&databases.ledger, &watch).await?;
            shadow.migrate(&recorded, &watch).await?;
        }
    }
    databases.migrate(&wanted, &watch).await?;
    let recorded =
        Meta::read(&databases.ledger).await?.currency().context("no currency was recorded")?;
    check_currency(args, &recorded, &wanted)?;
    if let Some(shadow) = shadow {
        shadow.migrate(&recorded, &watch).await?;
    }
    Ok((databases, recorded))
}

fn check_currency(args: &Args, recorded: &Currency, wanted: &Currency) -> Result<()> {
    ensure!(
        args.currency.is_none() || recorded == wanted,
        "this deployment's currency is {} with {} decimal places, and cannot change",
        recorded.code,
        recorded.exponent
    );
    Ok(())
}

/// Prints a line when a step begins, and then every few seconds. Lines suit a job's log too.
fn progress() -> impl Fn(&'static str, u64, u64) {
    let shown = Cell::new(("", Instant::now()));
    move |step, done, total| {
        let (last_step, at) = shown.get();
        if step != last_step || at.elapsed() > PROGRESS_EVERY {
            match total {
                0 => eprintln!("{step}"),
                _ => eprintln!("{step}: {done} of {total}"),
            }
            shown.set((step, Instant::now()));
        }
    }
}
