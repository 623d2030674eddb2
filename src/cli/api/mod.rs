//! The API from a terminal. `docs/cli.md` is its manual.

mod admin;
mod amend;
mod coupon;
mod envelope;
mod export;
mod finance;
mod find;
mod money;
mod output;
mod sale;
mod session;
mod wallet;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use hongbao_types::{ListOptions, Metadata, Text, Time};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use self::session::Session;
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Wallet(wallet::Command),
    #[command(flatten)]
    Envelope(envelope::Command),
    /// Create, show, amend or cancel a flash sale
    Sale(Formatted<Nested<sale::Sale>>),
    /// Place, confirm, extend, cancel or return an order in a sale
    Order(Formatted<Nested<sale::Order>>),
    /// Make a coupon template, or list, hold, redeem or refund coupons
    Coupon(Formatted<Nested<coupon::Coupon>>),
    /// Find envelopes, sales, redemptions, or a user's orders
    Find(Formatted<Nested<find::Find>>),
    /// Sum the money held in envelopes over a span of time
    Statement(Formatted<finance::Statement>),
    /// Report payouts, or list those that failed
    Payout(Formatted<Nested<finance::Payout>>),
    /// Write shares, orders or entries as CSV, with amounts in minor units
    Export(Nested<export::Export>),
    /// Freeze, block, pause and cap, and see the hot spots
    Admin(Formatted<Nested<admin::Admin>>),
}

#[derive(clap::Args)]
pub struct Formatted<T: clap::Args> {
    #[command(flatten)]
    args: T,
    /// Print one line of JSON, with amounts in minor units
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Nested<T: clap::Subcommand> {
    #[command(subcommand)]
    command: T,
}

/// What every command that takes an idempotency key has.
#[derive(clap::Args)]
pub struct Keyed {
    /// An idempotency key: the same command with the same key takes effect once
    #[arg(long)]
    key: Option<String>,
    /// A note for your own books
    #[arg(long, value_name = "TEXT")]
    reference: Option<Text>,
}

#[derive(clap::Args)]
pub struct Meta {
    /// A string of your own to keep with it; repeat it for each
    #[arg(long, value_name = "NAME=VALUE")]
    metadata: Vec<String>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Between {
    /// The start, such as 2027-02-05T00:00:00+08:00 [default: the beginning]
    #[arg(long, value_name = "TIME")]
    from: Option<Time>,
    /// The end, which is not included [default: now]
    #[arg(long, value_name = "TIME")]
    to: Option<Time>,
}

#[derive(clap::Args)]
pub struct Paged {
    /// How many to list, up to 1000 [default: 100]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from where an earlier list ended
    #[arg(long)]
    cursor: Option<String>,
}

pub async fn run(command: Command, config: &Config) -> Result<()> {
    match command {
        Command::Wallet(command) => command.run(config).await,
        Command::Envelope(command) => command.run(config).await,
        Command::Sale(args) => args.run(config, async |it, to| it.command.run(to).await).await,
        Command::Order(args) => args.run(config, async |it, to| it.command.run(to).await).await,
        Command::Coupon(args) => args.run(config, async |it, to| it.command.run(to).await).await,
        Command::Find(args) => args.run(config, async |it, to| it.command.run(to).await).await,
        Command::Statement(args) => args.run(config, finance::Statement::run).await,
        Command::Payout(args) => args.run(config, async |it, to| it.command.run(to).await).await,
        Command::Export(args) => {
            Formatted { args, json: false }
                .run(config, async |it, to| it.command.run(to).await)
                .await
        }
        Command::Admin(args) => args.run(config, async |it, to| it.command.run(to).await).await,
    }
}

impl<T: clap::Args> Formatted<T> {
    /// Reaches the daemon, runs the command, and explains a refusal.
    async fn run(
        self,
        config: &Config,
        run: impl AsyncFnOnce(T, &Session) -> Result<()>,
    ) -> Result<()> {
        let Self { args, json } = self;
        let result = async { run(args, &Session::open(config, json).await?).await };
        result.await.map_err(|error| session::explain(error, json))
    }
}

/// Parses one of the API's own words, such as a split.
fn word<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.into_deserializer())
}

impl Meta {
    fn into_metadata(self) -> Result<Option<Metadata>> {
        let mut strings = BTreeMap::new();
        for pair in &self.metadata {
            let (name, value) = pair.split_once('=').context("--metadata: write NAME=VALUE")?;
            strings.insert(name.into(), value.into());
        }
        let metadata = (!strings.is_empty()).then(|| strings.try_into()).transpose();
        metadata.map_err(|cause| anyhow!("--metadata: {cause}"))
    }
}

impl From<Paged> for ListOptions {
    fn from(Paged { limit, cursor }: Paged) -> Self {
        Self { limit, cursor }
    }
}
