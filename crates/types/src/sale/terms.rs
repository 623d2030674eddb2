//! A sale as it is asked for, its terms once it is made, and as callers see it.

use serde::{Deserialize, Serialize};

use crate::{Ending, EnvelopeState, Id, Metadata, Refusal, ReleaseRate, Text, Time, Token};

const HOLD_SECS_DEFAULT: u32 = 900;

/// A sale is `finished` while confirmed orders have all of its stock; cancelling one reopens it.
pub type SaleState = EnvelopeState;

/// The body that makes a sale.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewSale {
    pub stock: u32,
    pub per_user_limit: Option<u32>,
    pub starts_at: Option<Time>,
    pub ttl_secs: Option<u32>,
    pub hold_secs: Option<u32>,
    pub release_per_sec: Option<ReleaseRate>,
    pub reference: Option<Text>,
    /// Bounds a hold's whole life, however often it is extended.
    pub hold_secs_max: Option<u32>,
    pub metadata: Option<Metadata>,
}

/// A sale's terms, checked and with every default filled in.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SaleTerms {
    pub stock: u32,
    pub per_user_limit: u32,
    pub created_at: Time,
    pub starts_at: Time,
    pub ttl_secs: u32,
    pub expires_at: Time,
    pub hold_secs: u32,
    pub release_per_sec: Option<ReleaseRate>,
    pub reference: Option<Text>,
    /// Bounds a hold's whole life, however often it is extended.
    pub hold_secs_max: Option<u32>,
    pub metadata: Option<Metadata>,
}

/// `available`, `held` and `sold` add up to the stock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Sale))]
pub struct SaleView {
    pub id: Id,
    /// Absent until the sale starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Token>,
    #[serde(flatten)]
    pub terms: SaleTerms,
    pub state: SaleState,
    pub available: u32,
    pub held: u32,
    pub sold: u32,
}

/// What buyers poll while they wait for the start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SaleStatus {
    pub state: SaleState,
    /// Whether an order for one could succeed now.
    pub available: bool,
    pub starts_at: Time,
    pub now: Time,
    /// Absent until the sale starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Token>,
}

impl NewSale {
    pub const STOCK_MAX: u32 = 100_000_000;

    /// The terms that this sale would have at `now`, or the first reason that it is impossible.
    pub fn terms(&self, now: Time) -> Result<SaleTerms, Refusal> {
        Refusal::unless(
            (1..=Self::STOCK_MAX).contains(&self.stock),
            "stock: must be 1 to 100 million",
        )?;
        let (starts_at, ttl_secs) = now.schedule(self.starts_at, self.ttl_secs)?;
        let hold_secs_default = HOLD_SECS_DEFAULT.min(self.hold_secs_max.unwrap_or(u32::MAX));
        let terms = SaleTerms {
            stock: self.stock,
            per_user_limit: self.per_user_limit.unwrap_or(1),
            created_at: now,
            starts_at,
            ttl_secs,
            expires_at: starts_at.plus_secs(ttl_secs),
            hold_secs: self.hold_secs.unwrap_or(hold_secs_default),
            release_per_sec: self.release_per_sec,
            reference: self.reference.clone(),
            hold_secs_max: self.hold_secs_max,
            metadata: self.metadata.clone(),
        };
        terms.check().map(|()| terms)
    }
}

impl SaleTerms {
    pub const HOLD_SECS_MAX: u32 = 30 * 86_400;

    pub fn check_hold_secs(hold_secs: Option<u32>) -> Result<(), Refusal> {
        let is_in_range = hold_secs.is_none_or(|secs| (1..=Self::HOLD_SECS_MAX).contains(&secs));
        Refusal::unless(is_in_range, "hold_secs: must be from 1 second to 30 days")
    }

    /// The checks that a new sale and an amended one share.
    pub(super) fn check(&self) -> Result<(), Refusal> {
        Refusal::unless(self.per_user_limit > 0, "per_user_limit: must be at least 1")?;
        ReleaseRate::check(self.release_per_sec)?;
        let most = self.hold_secs_max.unwrap_or(Self::HOLD_SECS_MAX);
        let is_in_range = (1..=Self::HOLD_SECS_MAX).contains(&most);
        Refusal::unless(is_in_range, "hold_secs_max: must be from 1 second to 30 days")?;
        Self::check_hold_secs(Some(self.hold_secs))?;
        Refusal::unless(self.hold_secs <= most, "hold_secs: more than the sale's `hold_secs_max`")
    }

    /// Every answer takes the sale's token from here, so that none can show it before the start.
    pub fn shown(&self, token: Token, now: Time) -> Option<Token> {
        (now >= self.starts_at).then_some(token)
    }

    /// The state that these give. `None` if they leave it to the clock.
    pub fn state_with(
        &self,
        sold: u32,
        is_frozen: bool,
        ending: Option<Ending>,
    ) -> Option<SaleState> {
        match ending {
            _ if is_frozen => Some(SaleState::Frozen),
            Some(Ending::Cancelled) => Some(SaleState::Cancelled),
            _ if sold == self.stock => Some(SaleState::Finished),
            _ => ending.map(|_| SaleState::Expired),
        }
    }

    /// The state that the clock alone gives.
    pub fn state_at(&self, now: Time) -> SaleState {
        match now {
            _ if now < self.starts_at => SaleState::Scheduled,
            _ if now < self.expires_at => SaleState::Open,
            _ => SaleState::Expired,
        }
    }
}

impl SaleView {
    /// A sale that has no orders.
    pub fn new(id: Id, token: Token, terms: &SaleTerms, now: Time) -> Self {
        let (token, state) = (terms.shown(token, now), terms.state_at(now));
        Self { id, token, terms: terms.clone(), state, available: terms.stock, held: 0, sold: 0 }
    }

    /// The same sale, with what has happened in it.
    pub fn with_orders(
        self,
        held: u32,
        sold: u32,
        is_frozen: bool,
        ending: Option<Ending>,
    ) -> Self {
        let state = self.terms.state_with(sold, is_frozen, ending).unwrap_or(self.state);
        Self { state, available: self.terms.stock - held - sold, held, sold, ..self }
    }
}

impl SaleStatus {
    /// How old a cached answer can be: a second in a shared cache, a second that the cache loses by
    /// rounding its clock, and a second in the browser.
    const CACHED_MS_MAX: i64 = 3_000;

    /// How long a cache may keep this answer without holding it past the start.
    pub fn max_age_secs(&self) -> u16 {
        let wait_ms = self.starts_at.0 - self.now.0;
        u16::from(wait_ms <= 0 || wait_ms > Self::CACHED_MS_MAX)
    }
}
