//! `deposit`, `withdraw`, `balance`, `summary` and `history`.

use anyhow::Result;
use hongbao_client::Answer;
use hongbao_types::{EntryKind, EntryView, Receipt, Total, Transfer, UserId};

use super::{
    Between, Formatted, Keyed, Paged, Session, money,
    output::{self, Fields},
    word,
};
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add money to a user's wallet
    Deposit(Formatted<Move>),
    /// Take money out of a user's wallet
    Withdraw(Formatted<Move>),
    /// Show a user's balance and totals
    Balance(Formatted<Balance>),
    /// Show what a user sent and won in a span of time
    Summary(Formatted<Summary>),
    /// List a user's movements of money, newest first
    History(Formatted<History>),
}

impl Command {
    pub async fn run(self, config: &Config) -> Result<()> {
        match self {
            Self::Deposit(args) => args.run(config, Move::deposit).await,
            Self::Withdraw(args) => args.run(config, Move::withdraw).await,
            Self::Balance(args) => args.run(config, Balance::run).await,
            Self::Summary(args) => args.run(config, Summary::run).await,
            Self::History(args) => args.run(config, History::run).await,
        }
    }
}

#[derive(clap::Args)]
pub struct Move {
    /// Whose wallet
    user: UserId,
    #[arg(help = money::HELP, allow_negative_numbers = true)]
    amount: String,
    #[command(flatten)]
    keyed: Keyed,
}

#[derive(clap::Args)]
pub struct Balance {
    /// Whose wallet
    user: UserId,
}

#[derive(clap::Args)]
pub struct Summary {
    /// Whose wallet
    user: UserId,
    #[command(flatten)]
    span: Between,
}

#[derive(clap::Args)]
pub struct History {
    /// Whose wallet
    user: UserId,
    #[command(flatten)]
    span: Between,
    /// Only this kind, such as deposit, withdrawal, send, claim or refund
    #[arg(long, value_parser = word::<EntryKind>)]
    kind: Option<EntryKind>,
    #[command(flatten)]
    paged: Paged,
}

impl Move {
    fn transfer(&self, session: &Session) -> Result<Transfer> {
        let amount = session.money.parse("AMOUNT", &self.amount)?;
        Ok(Transfer { amount, reference: self.keyed.reference.clone() })
    }

    fn report(&self, session: &Session, verb: &str, answer: &Answer<Receipt>) -> Result<()> {
        let fields = Fields::default()
            .with("User", self.user)
            .with(verb, session.money.amount(self.transfer(session)?.amount))
            .with("Balance", session.money.show(answer.value.balance))
            .with("Entry", answer.value.id);
        session.print(&answer.value, fields.replayed(answer.replayed))
    }

    async fn deposit(self, session: &Session) -> Result<()> {
        let (transfer, key) = (self.transfer(session)?, self.keyed.key.as_deref());
        let answer = session.client.deposit(&self.user, &transfer, key).await?;
        self.report(session, "Deposited", &answer)
    }

    async fn withdraw(self, session: &Session) -> Result<()> {
        let (transfer, key) = (self.transfer(session)?, self.keyed.key.as_deref());
        let answer = session.client.withdraw(&self.user, &transfer, key).await?;
        self.report(session, "Withdrew", &answer)
    }
}

impl Balance {
    async fn run(self, session: &Session) -> Result<()> {
        let wallet = session.client.wallet(&self.user).await?;
        let fields = Fields::default()
            .with("User", self.user)
            .with("Balance", session.money.show(wallet.balance))
            .with("Sent", total(wallet.sent, session))
            .with("Received", total(wallet.received, session));
        session.print(&wallet, fields)
    }
}

impl Summary {
    async fn run(self, session: &Session) -> Result<()> {
        let summary = session.client.summary(&self.user, self.span.from, self.span.to).await?;
        let fields = Fields::default()
            .with("User", self.user)
            .with("Sent", total(summary.sent, session))
            .with("Received", total(summary.received, session))
            .with("Coupons", total(summary.coupons, session))
            .with("Times luckiest", summary.luckiest_count);
        session.print(&summary, fields)
    }
}

fn total(Total { count, amount }: Total, session: &Session) -> String {
    format!("{} (count {count})", session.money.show(amount))
}

impl History {
    async fn run(self, session: &Session) -> Result<()> {
        let (Between { from, to }, paged) = (self.span, self.paged.into());
        let entries =
            session.client.entries_between(&self.user, self.kind, from, to, &paged).await?;
        let row = |entry: &EntryView| {
            let external = if entry.external { " (external)" } else { "" };
            [
                entry.at.to_string(),
                output::name(&entry.kind) + external,
                session.money.show(entry.amount),
                entry.id.clone(),
                entry.reference.as_deref().unwrap_or_default().into(),
            ]
        };
        session.print_list(&entries, ["Time", "Kind", ">Amount", "Entry", "Reference"], row)
    }
}
