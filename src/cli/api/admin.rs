//! `hongbao admin`.

use anyhow::Result;
use hongbao_client::Holders;
use hongbao_types::{Amount, BlockView, Class, Id, NewBlocks, Settings, UserId};
use serde::Serialize;
use serde_json::json;

use super::{
    Paged, Session,
    output::{self, Fields},
};

#[derive(clap::Subcommand)]
pub enum Admin {
    /// Stop an envelope or sale where it is
    Freeze {
        /// The envelope's or sale's id
        id: Id,
    },
    /// Let a frozen envelope or sale go on
    Thaw {
        /// The envelope's or sale's id
        id: Id,
    },
    /// Stop users from claiming, ordering and spending
    Block {
        /// Whom to block, up to 1,000
        #[arg(required = true, value_name = "USER")]
        users: Vec<UserId>,
        /// Also cancel the orders that they hold, in every sale
        #[arg(long)]
        release_holds: bool,
    },
    /// Cancel the orders that users hold in one sale
    ReleaseHolds {
        /// The sale's id
        sale: Id,
        /// Whose orders, up to 1,000
        #[arg(required = true, value_name = "USER")]
        users: Vec<UserId>,
    },
    /// Lift a user's block
    Unblock {
        /// Whom to unblock
        user: UserId,
    },
    /// List the blocked users
    Blocks(Paged),
    /// Refuse a class of calls on every daemon
    Pause {
        /// lists, sends or claims
        class: Class,
    },
    /// Take a paused class of calls again
    Resume {
        /// lists, sends or claims
        class: Class,
    },
    /// Change some of the risk caps; `none` lifts one
    Caps(CapChanges),
    /// Show the switches and the caps
    Settings,
    /// List this daemon's busiest envelopes and sales
    HotSpots,
}

#[derive(clap::Args)]
#[group(required = true)]
pub struct CapChanges {
    /// The most in one envelope, such as 200.00
    #[arg(long, value_name = "AMOUNT")]
    envelope_total: Option<String>,
    /// The most that a user sends in a day
    #[arg(long, value_name = "AMOUNT")]
    daily_total: Option<String>,
    /// The most envelopes that a user sends in a day
    #[arg(long, value_name = "N")]
    daily_count: Option<String>,
    /// Where a day begins, such as +08:00 [default: UTC]
    #[arg(long, value_name = "OFFSET", allow_hyphen_values = true)]
    utc_offset: Option<String>,
    /// The senders whom --envelope-total does not bound, in place of the present ones; give none to clear
    #[arg(long, value_name = "USER", num_args = 0..)]
    exempt_senders: Option<Vec<UserId>>,
}

impl Admin {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let client = &session.client;
        match self {
            Self::Freeze { id } if id.is_sale() => {
                show_state(session, client.freeze_sale(id).await?)
            }
            Self::Thaw { id } if id.is_sale() => show_state(session, client.thaw_sale(id).await?),
            Self::Freeze { id } => show_state(session, client.freeze_envelope(id).await?),
            Self::Thaw { id } => show_state(session, client.thaw_envelope(id).await?),
            Self::Block { users, release_holds: false } if users.len() == 1 => {
                show_block(session, client.block(&users[0]).await?)
            }
            Self::Block { users, release_holds } => block_many(session, users, release_holds).await,
            Self::ReleaseHolds { sale, users } => {
                let answer = client.release_holds(sale, &Holders { users }).await?;
                session.print(&answer, Fields::default().with("Holds released", answer.released))
            }
            Self::Unblock { user } => show_block(session, client.unblock(&user).await?),
            Self::Blocks(paged) => blocks(session, paged).await,
            Self::Pause { class } => show_settings(session, client.pause(class).await?),
            Self::Resume { class } => show_settings(session, client.resume(class).await?),
            Self::Caps(changes) => changes.apply(session).await,
            Self::Settings => show_settings(session, client.settings().await?),
            Self::HotSpots => hot_spots(session).await,
        }
    }
}

impl CapChanges {
    async fn apply(self, session: &Session) -> Result<()> {
        fn change<T>(
            cap: &mut Option<T>,
            text: Option<String>,
            parse: impl Fn(&str) -> Result<T>,
        ) -> Result<()> {
            if let Some(text) = text {
                *cap = (!text.eq_ignore_ascii_case("none")).then(|| parse(&text)).transpose()?;
            }
            Ok(())
        }

        let Settings { mut caps, .. } = session.client.settings().await?;
        let amount = |name| move |text: &str| session.money.parse(name, text);
        change(&mut caps.envelope_total, self.envelope_total, amount("--envelope-total"))?;
        change(&mut caps.daily_total, self.daily_total, amount("--daily-total"))?;
        change(&mut caps.daily_count, self.daily_count, |text| {
            text.parse().map_err(|_| anyhow::anyhow!("--daily-count: give a number, or none"))
        })?;
        change(&mut caps.utc_offset, self.utc_offset, |text| {
            text.parse().map_err(|cause| anyhow::anyhow!("--utc-offset: {cause}"))
        })?;
        caps.exempt_senders =
            self.exempt_senders.or(caps.exempt_senders).filter(|it| !it.is_empty());
        show_settings(session, session.client.set_caps(&caps).await?)
    }
}

fn show_state(session: &Session, envelope_or_sale: impl Serialize) -> Result<()> {
    let item = json!(envelope_or_sale);
    let label = if item.get("stock").is_some() { "Sale" } else { "Envelope" };
    let [id, state] = ["id", "state"].map(|field| output::name(&item[field]));
    session.print(&item, Fields::default().with(label, id).with("State", state))
}

fn show_block(session: &Session, block: BlockView) -> Result<()> {
    let since = block.blocked_at.map_or("no".into(), |at| format!("since {at}"));
    session.print(&block, Fields::default().with("User", block.user).with("Blocked", since))
}

async fn block_many(session: &Session, users: Vec<UserId>, release_holds: bool) -> Result<()> {
    let blocks = NewBlocks { users, release_holds: Some(release_holds) };
    let blocked = session.client.block_many(&blocks).await?;
    let fields = Fields::default()
        .with("Users blocked", blocked.items.len())
        .maybe("Holds released", release_holds.then_some(blocked.released))
        .maybe("Frozen, and passed over", &blocked.frozen_sales);
    session.print(&blocked, fields)
}

async fn blocks(session: &Session, paged: Paged) -> Result<()> {
    let list = session.client.blocks(&paged.into()).await?;
    let row = |block: &BlockView| [block.user.to_string(), output::name(&block.blocked_at)];
    session.print_list(&list, ["User", "Since"], row)
}

async fn hot_spots(session: &Session) -> Result<()> {
    let spots = session.client.hot_spots().await?;
    let rows = spots.items.iter().map(|spot| {
        let kind = if spot.is_sale { "sale" } else { "envelope" };
        [
            spot.id.to_string(),
            kind.into(),
            spot.requests_per_sec.to_string(),
            spot.waiting.to_string(),
        ]
    });
    session.print(&spots, output::list(["Id", "Kind", ">Per second", ">Waiting"], rows, None))
}

fn show_settings(session: &Session, settings: Settings) -> Result<()> {
    let Settings { paused, caps } = &settings;
    let state = |is_paused| if is_paused { "paused" } else { "running" };
    let amount = |cap: Option<Amount>| cap.map_or("none".into(), |cap| session.money.amount(cap));
    let fields = Fields::default()
        .with("Lists", state(paused.lists))
        .with("Sends", state(paused.sends))
        .with("Claims", state(paused.claims))
        .with("Envelope total cap", amount(caps.envelope_total))
        .with("Daily total cap", amount(caps.daily_total))
        .with("Daily count cap", caps.daily_count.map_or("none".into(), |cap| cap.to_string()))
        .maybe("Day begins at UTC", caps.utc_offset)
        .maybe("Exempt senders", caps.exempt_senders.as_ref().map(output::commas));
    session.print(&settings, fields)
}
