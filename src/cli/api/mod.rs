//! The API from a terminal. `docs/cli.md` is its manual.

mod admin;
mod coupons;
mod envelopes;
mod money;
mod output;
mod sales;
mod session;
mod wallets;

use anyhow::Result;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use self::session::Session;
use crate::{client::Stretch, config::Config, domain::Text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add money to a user's wallet
    Deposit(Formatted<wallets::Move>),
    /// Take money out of a user's wallet
    Withdraw(Formatted<wallets::Move>),
    /// Send a red envelope, or start a campaign
    Send(Box<Formatted<envelopes::Send>>),
    /// Open an envelope for a user
    Claim(Formatted<envelopes::Open>),
    /// Show an envelope and its shares
    Show(Formatted<envelopes::Show>),
    /// Close an envelope, and refund what is left
    Cancel(Formatted<envelopes::Cancel>),
    /// Show a user's balance and totals
    Balance(Formatted<wallets::Balance>),
    /// List a user's movements of money, newest first
    History(Formatted<wallets::History>),
    /// Create, show or cancel a flash sale
    Sale(Formatted<Nested<sales::Sale>>),
    /// Place, confirm, extend or cancel an order in a sale
    Order(Formatted<Nested<sales::Order>>),
    /// Make a coupon template, or list, redeem or refund coupons
    Coupon(Formatted<Nested<coupons::Coupon>>),
    /// Freeze, block, pause and cap, and see the hot spots
    Admin(Formatted<Nested<admin::Admin>>),
}

/// What a command does once the daemon has been reached.
trait Run {
    async fn run(self, session: &Session) -> Result<()>;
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
        Command::Deposit(args) => start(args, wallets::Deposit, config).await,
        Command::Withdraw(args) => start(args, wallets::Withdraw, config).await,
        Command::Send(args) => start(*args, |args| args, config).await,
        Command::Claim(args) => start(args, |args| args, config).await,
        Command::Show(args) => start(args, |args| args, config).await,
        Command::Cancel(args) => start(args, |args| args, config).await,
        Command::Balance(args) => start(args, |args| args, config).await,
        Command::History(args) => start(args, |args| args, config).await,
        Command::Admin(args) => start(args, |nested| nested.command, config).await,
        Command::Sale(args) => start(args, |nested| nested.command, config).await,
        Command::Coupon(args) => start(args, |nested| nested.command, config).await,
        Command::Order(args) => start(args, |nested| nested.command, config).await,
    }
}

async fn start<T: clap::Args, R: Run>(
    Formatted { args, json }: Formatted<T>,
    command: fn(T) -> R,
    config: &Config,
) -> Result<()> {
    let run = async { command(args).run(&Session::open(config, json).await?).await };
    run.await.map_err(|error| session::explain(error, json))
}

/// Parses one of the API's own words, such as a split.
fn word<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.into_deserializer())
}

impl From<Paged> for Stretch {
    fn from(Paged { limit, cursor }: Paged) -> Self {
        Self { limit, cursor }
    }
}
