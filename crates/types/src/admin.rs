//! What an operator can set for every daemon at once, and ask of them.

use ahash::AHashSet;
use serde::{Deserialize, Serialize};

use crate::{Amount, Code, Id, Refusal, Time, UserId, UtcOffset};

/// Calls that are paused together, in the order in which they are shed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Lists,
    Sends,
    Claims,
}

/// Which classes are paused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Paused {
    pub lists: bool,
    pub sends: bool,
    pub claims: bool,
}

/// Bounds on what can be sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Caps {
    pub envelope_total: Option<Amount>,
    pub daily_total: Option<Amount>,
    pub daily_count: Option<u32>,
    /// Where a day begins. By default it is a UTC day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utc_offset: Option<UtcOffset>,
    /// The senders whom `envelope_total` does not bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exempt_senders: Option<Vec<UserId>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Settings {
    pub paused: Paused,
    pub caps: Caps,
}

/// A daemon's copy of all that operators have set.
#[derive(Clone, Debug, Default)]
pub struct Controls {
    /// Counts the changes.
    pub version: u64,
    pub settings: Settings,
    pub blocked: AHashSet<UserId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Block))]
pub struct BlockView {
    pub user: UserId,
    /// Null unless the user is blocked.
    pub blocked_at: Option<Time>,
}

/// The body that blocks many users at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewBlocks {
    pub users: Vec<UserId>,
    /// Whether their held orders in every sale are cancelled too. By default they are not.
    pub release_holds: Option<bool>,
}

/// The answer to [`NewBlocks`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Blocked {
    pub items: Vec<BlockView>,
    /// How many held orders this call cancelled.
    pub released: u64,
    /// The sales that were passed over, because they are frozen.
    pub frozen_sales: Vec<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Released {
    /// How many held orders this call cancelled.
    pub released: u64,
}

impl NewBlocks {
    pub const USERS_MAX: usize = 1_000;

    pub fn check_users(users: &[UserId]) -> Result<(), Refusal> {
        Refusal::unless((1..=Self::USERS_MAX).contains(&users.len()), "users: give 1 to 1,000")
    }
}

/// An envelope or sale that was busy in the last second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HotSpot {
    pub id: Id,
    pub is_sale: bool,
    pub requests_per_sec: u64,
    /// Requests that had no answer yet.
    pub waiting: usize,
}

/// One daemon's hot spots, the busiest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HotSpots {
    pub items: Vec<HotSpot>,
    pub queue_delay_ms: u64,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Lists, Self::Sends, Self::Claims];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lists => "lists",
            Self::Sends => "sends",
            Self::Claims => "claims",
        }
    }
}

impl std::str::FromStr for Class {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let class = Self::ALL.into_iter().find(|class| class.name() == text);
        class.ok_or("the classes are lists, sends and claims")
    }
}

impl Paused {
    pub fn has(self, class: Class) -> bool {
        match class {
            Class::Lists => self.lists,
            Class::Sends => self.sends,
            Class::Claims => self.claims,
        }
    }
}

impl Caps {
    pub const EXEMPT_MAX: usize = 1_000;

    pub fn check(&self) -> Result<(), Refusal> {
        let exempt = self.exempt_senders.as_ref().map_or(0, Vec::len);
        Refusal::unless(exempt <= Self::EXEMPT_MAX, "exempt_senders: at most 1,000")
    }

    /// The cap on one envelope of this sender.
    pub fn envelope_total_of(&self, sender: &UserId) -> Option<Amount> {
        self.envelope_total.filter(|_| !self.exempt_senders.iter().flatten().any(|it| it == sender))
    }

    pub fn is_daily(&self) -> bool {
        self.daily_total.is_some() || self.daily_count.is_some()
    }
}

impl Controls {
    /// Bounds every daemon's memory.
    pub const BLOCKED_MAX: usize = 100_000;

    pub fn check_user(&self, user: &UserId) -> Result<(), Refusal> {
        if self.blocked.contains(user) { Err(Code::Blocked.into()) } else { Ok(()) }
    }
}

impl HotSpot {
    pub const LISTED_MAX: usize = 20;

    /// Adds up the parts of each campaign, and keeps the busiest.
    pub fn rank(mut spots: Vec<Self>) -> Vec<Self> {
        spots.sort_unstable_by_key(|spot| spot.id);
        let whole = |parts: &[Self]| Self {
            requests_per_sec: parts.iter().map(|part| part.requests_per_sec).sum(),
            waiting: parts.iter().map(|part| part.waiting).sum(),
            ..parts[0]
        };
        let mut spots: Vec<_> = spots.chunk_by(|a, b| a.id == b.id).map(whole).collect();
        spots.sort_by_key(|spot| std::cmp::Reverse(spot.requests_per_sec + spot.waiting as u64));
        spots.truncate(Self::LISTED_MAX);
        spots
    }
}

/// What an API key may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Read,
    Claim,
    Send,
    /// Checkouts and their refunds, which `Funds` allows too.
    Redeem,
    Funds,
    Admin,
}

impl Scope {
    pub const ALL: [Self; 6] =
        [Self::Read, Self::Claim, Self::Send, Self::Redeem, Self::Funds, Self::Admin];
}
