//! `send`, `claim`, `show`, `amend` and `cancel`.

use anyhow::{Context, Error, Result, bail};
use hongbao_client::Answer;
use hongbao_types::{
    Amount, Claim, Credentials, EnvelopeView, Id, List, NewEnvelope, Prize, ReleaseRate, Round,
    ShareView, Split, Terms, Text, Tier, Time, Token, UserId,
};
use serde::Serialize;

use super::{
    Formatted, Keyed, Meta, Paged, Session,
    amend::{Amend, Amendments},
    money::{self, Money},
    output::{self, Fields},
    word,
};
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send a red envelope, or start a campaign
    Send(Box<Formatted<Send>>),
    /// Open an envelope for a user
    Claim(Formatted<Open>),
    /// Show an envelope and its shares
    Show(Formatted<Show>),
    /// Top an envelope up, or change its rates or its end
    Amend(Box<Formatted<Amend>>),
    /// List the amendments of an envelope or a sale
    Amendments(Formatted<Amendments>),
    /// Close an envelope, and refund what is left
    Cancel(Formatted<Cancel>),
}

impl Command {
    pub async fn run(self, config: &Config) -> Result<()> {
        match self {
            Self::Send(args) => args.run(config, Send::run).await,
            Self::Claim(args) => args.run(config, Open::run).await,
            Self::Show(args) => args.run(config, Show::run).await,
            Self::Amend(args) => args.run(config, Amend::run).await,
            Self::Amendments(args) => args.run(config, Amendments::run).await,
            Self::Cancel(args) => args.run(config, Cancel::run).await,
        }
    }
}

#[derive(clap::Args)]
pub struct Send {
    /// Whose wallet pays
    sender: UserId,
    #[arg(help = money::HELP, allow_negative_numbers = true)]
    total: String,
    /// How many shares
    count: u64,
    /// lucky, fair, equal or prizes [default: lucky]
    #[arg(long, value_parser = word::<Split>)]
    split: Option<Split>,
    /// The smallest share [default: 1minor]
    #[arg(long, value_name = "AMOUNT")]
    min_share: Option<String>,
    /// The largest share
    #[arg(long, value_name = "AMOUNT")]
    max_share: Option<String>,
    /// A tier of prizes, such as 8.88x100; repeat it for each tier
    #[arg(long, value_name = "AMOUNTxCOUNT")]
    prize: Vec<String>,
    /// Words for the claimants, up to 256 bytes
    #[arg(long, value_name = "TEXT")]
    greeting: Option<Text<0, 256>>,
    /// When it opens, such as 2027-02-05T20:00:00+08:00 [default: now]
    #[arg(long, value_name = "TIME")]
    starts_at: Option<Time>,
    /// How long it stays open [default: 86400]
    #[arg(long, value_name = "N")]
    ttl_secs: Option<u32>,
    /// Only this user may claim; repeat it for each
    #[arg(long, value_name = "USER")]
    recipient: Vec<UserId>,
    /// Only claims that name this group
    #[arg(long)]
    group: Option<Text>,
    /// Only claims that give this passphrase
    #[arg(long, value_name = "TEXT")]
    passphrase: Option<Text>,
    /// The payment in your own system that funds it, in place of the wallet
    #[arg(long, value_name = "ID")]
    payment_id: Option<Text>,
    #[command(flatten)]
    meta: Meta,
    #[command(flatten)]
    keyed: Keyed,
    /// Only check that it could be sent
    #[arg(long)]
    dry_run: bool,
    /// How many parts share the load [default: chosen by the daemon]
    #[arg(long, value_name = "N", help_heading = "Campaigns")]
    parts: Option<u8>,
    /// Attempts for each user [default: 1]
    #[arg(long, value_name = "N", help_heading = "Campaigns")]
    attempts: Option<u32>,
    /// Shares for each user [default: 1]
    #[arg(long, value_name = "N", help_heading = "Campaigns")]
    max_wins: Option<u32>,
    /// The chance that an attempt wins, from 0 to 1
    #[arg(long, value_name = "RATE", value_parser = rate, help_heading = "Campaigns")]
    win_rate: Option<f64>,
    /// How many shares come out each second; it may be a fraction
    #[arg(long, value_name = "N", help_heading = "Campaigns")]
    release_per_sec: Option<ReleaseRate>,
    /// A round: two times and a number of shares, with commas between; repeat it for each round
    #[arg(long, value_name = "START,END,COUNT", value_parser = round, help_heading = "Campaigns")]
    round: Vec<Round>,
    /// Shares for each user in one round [default: --max-wins]
    #[arg(long, value_name = "N", help_heading = "Campaigns")]
    max_wins_per_round: Option<u32>,
    /// Makes each share a coupon of this template
    #[arg(long, value_name = "ID", help_heading = "Campaigns")]
    coupon_template: Option<Id>,
}

#[derive(clap::Args)]
pub struct Open {
    /// The envelope's id
    envelope: Id,
    /// Who claims
    user: UserId,
    /// The envelope's token [default: looked up, which takes the `read` scope]
    #[arg(long, allow_hyphen_values = true)]
    token: Option<Token>,
    /// The user's group
    #[arg(long)]
    group: Option<Text<0>>,
    /// The envelope's passphrase
    #[arg(long, value_name = "TEXT")]
    passphrase: Option<Text<0>>,
    /// Which of the user's attempts in a campaign
    #[arg(long, value_name = "N", default_value_t = 1)]
    attempt: u32,
}

#[derive(clap::Args)]
pub struct Show {
    /// The envelope's id
    envelope: Id,
    /// Only this user's shares, with how far each payout has come
    #[arg(long, conflicts_with_all = ["limit", "cursor"])]
    user: Option<UserId>,
    #[command(flatten)]
    paged: Paged,
}

#[derive(clap::Args)]
pub struct Cancel {
    /// The envelope's id
    envelope: Id,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    envelope: EnvelopeView,
    shares: List<ShareView>,
}

impl Send {
    async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let envelope = NewEnvelope {
            sender: self.sender,
            total: money.parse("TOTAL", &self.total)?,
            count: self.count,
            split: self.split,
            min_share: money.parse_optional("--min-share", self.min_share.as_deref())?,
            max_share: money.parse_optional("--max-share", self.max_share.as_deref())?,
            prizes: prizes(money, "--prize", &self.prize)?,
            greeting: self.greeting,
            starts_at: self.starts_at,
            ttl_secs: self.ttl_secs,
            recipients: Some(self.recipient).filter(|users| !users.is_empty()),
            group: self.group,
            passphrase: self.passphrase,
            payment_id: self.payment_id,
            reference: self.keyed.reference,
            parts: self.parts,
            attempts: self.attempts,
            max_wins: self.max_wins,
            win_rate: self.win_rate,
            release_per_sec: self.release_per_sec,
            coupon_template: self.coupon_template,
            rounds: Some(self.round).filter(|rounds| !rounds.is_empty()),
            max_wins_per_round: self.max_wins_per_round,
            metadata: self.meta.into_metadata()?,
        };
        if self.dry_run {
            let terms = client.check_send(&envelope).await?;
            let fields = Fields::default().with("Dry run", "this could be sent, and was not");
            return session.print(&terms, with_terms(fields, &terms, money));
        }
        let Answer { value, replayed } = client.send(&envelope, self.keyed.key.as_deref()).await?;
        session.print(&value, describe(&value, money).replayed(replayed))
    }
}

impl Open {
    async fn run(self, session: &Session) -> Result<()> {
        let token = match self.token {
            Some(token) => token,
            None => session.client.envelope(self.envelope).await?.token,
        };
        let credentials = Credentials::new(self.group.as_ref(), self.passphrase.as_ref());
        let claim = Claim { token, user: self.user, attempt: self.attempt, credentials };
        let Answer { value, replayed } = session.client.claim(self.envelope, &claim).await?;
        let share = value.view(self.user);
        let fields = Fields::default()
            .with("User", share.user)
            .with("Won", session.money.amount(share.amount))
            .with("Share", share.id)
            .maybe("Coupon", share.coupon);
        session.print(&share, fields.replayed(replayed))
    }
}

impl Show {
    async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let envelope = client.envelope(self.envelope).await?;
        let shares = match self.user {
            Some(user) => List { items: client.shares_of(self.envelope, &user).await?, next: None },
            None => client.shares(self.envelope, &self.paged.into()).await?,
        };
        let row = |share: &ShareView| {
            let is_luckiest = envelope.luckiest.as_ref().is_some_and(|best| best.id == share.id);
            let notes = [
                is_luckiest.then(|| "luckiest".into()),
                share.part.map(|part| format!("part {part}")),
                share.payout.as_ref().map(output::name),
                share.last_error.clone(),
            ];
            [
                share.position.to_string(),
                share.user.to_string(),
                money.amount(share.amount),
                share.claimed_at.to_string(),
                output::commas(notes.iter().flatten()),
            ]
        };
        let headings = [">#", "User", ">Amount", "Time", ""];
        let list = output::list(headings, shares.items.iter().map(row), shares.next.as_deref());
        let mut text = String::from(describe(&envelope, money));
        if envelope.claimed_count > 0 {
            text = format!("{text}\n\n{list}");
        }
        session.print(&Shown { envelope, shares }, text)
    }
}

impl Cancel {
    async fn run(self, session: &Session) -> Result<()> {
        let envelope = session.client.cancel(self.envelope).await?;
        session.print(&envelope, describe(&envelope, &session.money))
    }
}

/// JSON would turn `nan` into `null`, and so into a campaign that everyone wins.
pub(super) fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.0..=1.0).contains(rate)).ok_or("must be from 0 to 1")
}

fn round(text: &str) -> Result<Round> {
    let [starts_at, ends_at, count] =
        text.split([',', '，']).map(str::trim).collect::<Vec<_>>()[..]
    else {
        bail!("write START,END,COUNT");
    };
    let time = |text: &str| text.parse::<Time>().map_err(Error::msg);
    Ok(Round { starts_at: time(starts_at)?, ends_at: time(ends_at)?, count: count.parse()? })
}

/// `None` if there are no tiers. `name` is the option's, for the error.
pub(super) fn prizes(money: &Money, name: &str, tiers: &[String]) -> Result<Option<Vec<Prize>>> {
    let prize = |tier: &String| {
        let (amount, count) = (tier.rsplit_once(['x', 'X', '×']))
            .and_then(|(amount, count)| Some((amount, count.trim().parse().ok()?)))
            .with_context(|| format!("{name} {tier:?}: write AMOUNTxCOUNT, such as 8.88x100"))?;
        Ok(Prize { amount: money.parse(name, amount)?, count })
    };
    (!tiers.is_empty()).then(|| tiers.iter().map(prize).collect()).transpose()
}

pub(super) fn describe(envelope: &EnvelopeView, money: &Money) -> Fields {
    let EnvelopeView { terms, claimed_count, refunded, .. } = envelope;
    let fields = Fields::default()
        .with("Envelope", envelope.id)
        .with("Token", envelope.token)
        .with("State", output::name(&envelope.state))
        .maybe("In round", envelope.round);
    let claimed = money.amount(envelope.claimed_amount);
    let winner = |share: &ShareView| format!("{}, with {}", share.user, money.amount(share.amount));
    with_terms(fields, terms, money)
        .maybe("Passphrase", envelope.locked.then_some("needed"))
        .with("Claimed", format!("{claimed_count} of {}, worth {claimed}", terms.count))
        .maybe("Refunded", money.unless_zero(*refunded))
        .maybe("Luckiest", envelope.luckiest.as_ref().map(winner))
}

/// Leaves out the terms that are as they would be by default.
fn with_terms(fields: Fields, terms: &Terms, money: &Money) -> Fields {
    let amount = |amount| money.amount(amount);
    let several = |count: u32| (count > 1).then_some(count);
    let tier = |tier: &Tier| {
        let left = tier.remaining.map(|left| format!(" ({left} left)")).unwrap_or_default();
        format!("{} x {}{left}", amount(tier.amount), tier.count)
    };
    let rounds = (1..).zip(terms.rounds()).map(|(number, Round { starts_at, ends_at, count })| {
        format!("{number}: {count} shares, {starts_at} to {ends_at}")
    });
    let prizes = terms.prizes.as_ref().map(|all| output::commas(all.iter().map(tier)));
    fields
        .with("Sender", terms.sender)
        .maybe("Greeting", terms.greeting.as_deref())
        .with("Total", amount(terms.total))
        .with("Shares", format!("{}, {}", terms.count, output::name(&terms.split)))
        .maybe("Smallest", (terms.min_share > Amount::ONE).then(|| amount(terms.min_share)))
        .maybe("Largest", terms.max_share.map(amount))
        .maybe("Prizes", prizes)
        .with("Open", format!("{} to {}", terms.starts_at, terms.expires_at))
        .maybe("Round", rounds)
        .maybe("Recipients", terms.recipients.as_ref().map(output::commas))
        .maybe("Group", terms.group.as_deref())
        .maybe("Payment", terms.payment_id.as_deref())
        .maybe("Reference", terms.reference.as_deref())
        .maybe("Parts", several(terms.parts.into()))
        .maybe("Attempts", several(terms.attempts))
        .maybe("Most wins", several(terms.max_wins))
        .maybe("Most in a round", terms.max_wins_per_round)
        .maybe("Win rate", terms.win_rate)
        .maybe("Release", terms.release_per_sec.map(|rate| format!("{rate} a second")))
        .maybe("Template", terms.coupon_template)
        .metadata(terms.metadata.as_ref())
}
