//! `hongbao admin`.

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Paged, Run, Session,
    output::{self, Fields},
};
use crate::domain::{Amount, BlockView, Class, HotSpots, Id, List, Settings, UserId};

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
    /// Stop a user from claiming, ordering and spending
    Block {
        /// Whom to block
        user: UserId,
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
    /// The most that a user sends in a UTC day
    #[arg(long, value_name = "AMOUNT")]
    daily_total: Option<String>,
    /// The most envelopes that a user sends in a UTC day
    #[arg(long, value_name = "N")]
    daily_count: Option<String>,
}

impl Run for Admin {
    async fn run(self, session: &Session) -> Result<()> {
        let switch = async |class: Class, verb| {
            let path = format!("classes/{}/{verb}", class.name());
            show_settings(session, post(session, &path, json!({})).await?)
        };
        match self {
            Self::Freeze { id } => freeze(session, id, "freeze").await,
            Self::Thaw { id } => freeze(session, id, "thaw").await,
            Self::Block { user } => block(session, user, "block").await,
            Self::Unblock { user } => block(session, user, "unblock").await,
            Self::Blocks(paged) => blocks(session, paged).await,
            Self::Pause { class } => switch(class, "pause").await,
            Self::Resume { class } => switch(class, "resume").await,
            Self::Caps(changes) => changes.apply(session).await,
            Self::Settings => show_settings(session, get(session, "settings").await?),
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

        let Settings { mut caps, .. } = get(session, "settings").await?;
        let amount = |name| move |text: &str| session.money.parse(name, text);
        change(&mut caps.envelope_total, self.envelope_total, amount("--envelope-total"))?;
        change(&mut caps.daily_total, self.daily_total, amount("--daily-total"))?;
        change(&mut caps.daily_count, self.daily_count, |text| {
            text.parse().map_err(|_| anyhow::anyhow!("--daily-count: give a number, or none"))
        })?;
        show_settings(session, post(session, "caps", json!(caps)).await?)
    }
}

async fn get<T: DeserializeOwned>(session: &Session, path: &str) -> Result<T> {
    Ok(session.client.get(&format!("/v1/admin/{path}")).await?)
}

async fn post<T: DeserializeOwned>(session: &Session, path: &str, body: Value) -> Result<T> {
    Ok(session.client.post(&format!("/v1/admin/{path}"), &body, None).await?.value)
}

async fn freeze(session: &Session, id: Id, verb: &str) -> Result<()> {
    let (kind, label) = if id.is_sale() { ("sales", "Sale") } else { ("envelopes", "Envelope") };
    let item: Value = post(session, &format!("{kind}/{id}/{verb}"), json!({})).await?;
    let fields = Fields::default().with(label, id).with("State", output::name(&item["state"]));
    session.print(&item, fields)
}

async fn block(session: &Session, user: UserId, verb: &str) -> Result<()> {
    let path = format!("users/{}/{verb}", utf8_percent_encode(&user, NON_ALPHANUMERIC));
    let block: BlockView = post(session, &path, json!({})).await?;
    let since = block.blocked_at.map_or("no".into(), |at| format!("since {at}"));
    session.print(&block, Fields::default().with("User", user).with("Blocked", since))
}

async fn blocks(session: &Session, Paged { limit, cursor }: Paged) -> Result<()> {
    let query = [("limit", limit.map(|limit| limit.to_string())), ("cursor", cursor)];
    let path = format!("blocks?{}", serde_urlencoded::to_string(query)?);
    let list: List<BlockView> = get(session, &path).await?;
    let row = |block: &BlockView| [block.user.to_string(), output::name(&block.blocked_at)];
    let next = list.next.as_deref().map(output::escape);
    session
        .print(&list, output::list(["User", "Since"], list.items.iter().map(row), next.as_deref()))
}

async fn hot_spots(session: &Session) -> Result<()> {
    let spots: HotSpots = get(session, "hot-spots").await?;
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
    let Settings { paused, caps } = settings;
    let state = |is_paused| if is_paused { "paused" } else { "running" };
    let amount = |cap: Option<Amount>| cap.map_or("none".into(), |cap| session.money.amount(cap));
    let fields = Fields::default()
        .with("Lists", state(paused.lists))
        .with("Sends", state(paused.sends))
        .with("Claims", state(paused.claims))
        .with("Envelope total cap", amount(caps.envelope_total))
        .with("Daily total cap", amount(caps.daily_total))
        .with("Daily count cap", caps.daily_count.map_or("none".into(), |cap| cap.to_string()));
    session.print(&settings, fields)
}
