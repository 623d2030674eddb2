//! Coupons: shares that are spent at a checkout instead of being paid as cash.

use std::{fmt, ops::Deref, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Amount, Code, Id, OrderState, Refusal, SaleTerms, ShareId, Text, Time, UserId};

/// Where and for how long a campaign's coupons are valid. It never changes.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = NewCouponTemplate))]
#[serde(deny_unknown_fields)]
pub struct Template {
    /// Counted from the moment a coupon is won.
    pub valid_secs: Option<u32>,
    /// A fixed end. With `valid_secs` too, a coupon expires at the earlier of the two.
    pub valid_until: Option<Time>,
    pub min_spend: Option<Amount>,
    /// When absent, the coupons are valid at every merchant.
    pub merchants: Option<Vec<UserId>>,
    /// Whether one checkout ends a coupon, and what it does not use goes back to the sponsor.
    pub single_use: Option<bool>,
    /// The most coupons of this template on one bill.
    pub max_per_checkout: Option<u32>,
    pub reference: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CouponTemplate))]
pub struct TemplateView {
    pub id: Id,
    #[serde(flatten)]
    pub template: Template,
}

/// Who paid for an envelope of coupons, and gets back what expires.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sponsor {
    pub user: UserId,
    pub template: Id,
    pub payment_id: Option<Text>,
    pub reference: Option<Text>,
}

/// A share that is spent at checkouts, until none of its `amount` is `remaining`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CouponValue))]
pub struct Coupon {
    pub id: ShareId,
    pub user: UserId,
    pub template: Id,
    pub amount: Amount,
    pub remaining: Amount,
    /// What went back to the sponsor after it expired.
    #[serde(skip)]
    pub returned: Amount,
    /// What went back to the sponsor because it is single-use.
    #[serde(skip)]
    pub forfeited: Amount,
    pub expires_at: Time,
    pub external: bool,
    /// The held redemption that has reserved it. Meanwhile it is neither spent elsewhere nor swept.
    pub held_by: Option<Id>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum CouponState {
    #[default]
    Available,
    Held,
    Spent,
    Expired,
}

/// A coupon, with its state at the time of the answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Coupon))]
pub struct CouponView {
    #[serde(flatten)]
    pub coupon: Coupon,
    pub state: CouponState,
}

/// The order in which coupons are spent and listed: the soonest to expire first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CouponRank(pub Time, pub ShareId);

/// The body of a redemption.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Checkout {
    pub user: UserId,
    pub merchant: UserId,
    pub amount: Amount,
    /// When absent, any of the user's coupons that apply are used.
    pub coupons: Option<Vec<ShareId>>,
    pub reference: Option<Text>,
    /// Only reserves the coupons, until a confirm or a cancel, and for at most this long.
    pub hold_secs: Option<u32>,
}

/// Some of one coupon's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CouponPart {
    pub id: ShareId,
    pub amount: Amount,
    /// Only when a checkout spends a single-use coupon: the rest, which goes back to the sponsor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unused: Option<Amount>,
}

/// How a checkout is paid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Quote {
    pub user: UserId,
    pub merchant: UserId,
    pub amount: Amount,
    pub covered: Amount,
    /// The rest, which the caller collects itself.
    pub due: Amount,
    /// In the order spent.
    pub coupons: Vec<CouponPart>,
}

/// Only a hold can be cancelled or expire. A confirmed redemption is undone by a refund.
pub type RedemptionState = OrderState;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Redemption {
    pub id: Id,
    // The answers that format 1 has stored have no state.
    #[serde(default = "confirmed")]
    pub state: RedemptionState,
    #[serde(flatten)]
    pub paid: Quote,
    /// How much of `amount` has been refunded, cash included.
    pub refunded: Amount,
    pub reference: Option<Text>,
    pub at: Time,
    /// When the hold lapses, or would have. Null if it was confirmed at once.
    pub expires_at: Option<Time>,
}

impl Redemption {
    /// When the sweep must end its hold.
    pub fn due_at(&self) -> Option<Time> {
        self.expires_at.filter(|_| self.state == RedemptionState::Held)
    }
}

fn confirmed() -> RedemptionState {
    RedemptionState::Confirmed
}

/// The answer to a refund of a redemption.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RedemptionRefund {
    pub id: Id,
    pub redemption: Id,
    pub amount: Amount,
    /// What the caller gives back itself.
    pub cash: Amount,
    /// The rest, by the coupon that had paid it.
    pub coupons: Vec<CouponPart>,
    /// How much of `coupons` went to sponsors, because those coupons had expired, or are single-use
    /// and only part of the bill was refunded.
    pub expired: Amount,
}

impl Template {
    pub const VALID_SECS_MAX: u32 = 3_650 * 86_400;
    pub const MERCHANTS_MAX: usize = 1_000;

    /// The end of a coupon that was won at that time.
    pub fn expires_at(&self, won_at: Time) -> Time {
        let after_secs = self.valid_secs.map(|secs| won_at.plus_secs(secs));
        after_secs.into_iter().chain(self.valid_until).min().unwrap_or(won_at)
    }

    pub fn is_single_use(&self) -> bool {
        self.single_use == Some(true)
    }

    pub fn check(&self, now: Time) -> Result<(), Refusal> {
        let has_end = self.valid_secs.is_some() || self.valid_until.is_some();
        Refusal::unless(has_end, "valid_secs: give it, or `valid_until`, or both")?;
        let lasts = self.valid_secs.is_none_or(|secs| (1..=Self::VALID_SECS_MAX).contains(&secs));
        Refusal::unless(lasts, "valid_secs: must be from 1 second to 3,650 days")?;
        let is_ahead = |end| now < end && end <= now.plus_secs(Self::VALID_SECS_MAX);
        Refusal::unless(
            self.valid_until.is_none_or(is_ahead),
            "valid_until: must be in the future, by at most 3,650 days",
        )?;
        Refusal::unless(self.max_per_checkout != Some(0), "max_per_checkout: must be at least 1")?;
        let count = self.merchants.as_ref().map_or(1, Vec::len);
        let is_listed = (1..=Self::MERCHANTS_MAX).contains(&count);
        Refusal::unless(is_listed, "merchants: give 1 to 1,000, or leave it out for every merchant")
    }
}

impl Checkout {
    /// How many coupons one checkout can name, or looks through when it names none.
    pub const COUPONS_MAX: usize = 1_000;

    pub fn check(&self) -> Result<(), Refusal> {
        Refusal::unless(self.amount > Amount::ZERO, "amount: must be at least 1")?;
        SaleTerms::check_hold_secs(self.hold_secs)?;
        let mut named = self.coupons.clone().unwrap_or_default();
        Refusal::unless(named.len() <= Self::COUPONS_MAX, "coupons: at most 1,000")?;
        named.sort_unstable();
        Refusal::unless(named.is_sorted_by(|a, b| a < b), "coupons: one is named twice")?;
        let are_possible = named.iter().all(|id| id.is_possible());
        Refusal::unless(are_possible, "coupons: not an id that hongbao gave out")
    }
}

impl Coupon {
    pub fn unknown(id: ShareId) -> Refusal {
        Refusal::invalid(format!("coupons: there is no coupon {id}"))
    }

    pub fn row_missing() -> Refusal {
        Code::Busy.because("a coupon's row is missing; run `hongbao audit`")
    }

    pub fn rank(&self) -> CouponRank {
        CouponRank(self.expires_at, self.id)
    }

    /// When the sweep must return what is left.
    pub fn due_at(&self) -> Option<Time> {
        (self.remaining > Amount::ZERO && self.held_by.is_none()).then_some(self.expires_at)
    }

    pub fn view(self, now: Time) -> CouponView {
        let state = match self.remaining {
            _ if self.held_by.is_some() => CouponState::Held,
            _ if self.returned > Amount::ZERO => CouponState::Expired,
            Amount::ZERO => CouponState::Spent,
            _ if now >= self.expires_at => CouponState::Expired,
            _ => CouponState::Available,
        };
        CouponView { coupon: self, state }
    }
}

impl Deref for CouponView {
    type Target = Coupon;

    fn deref(&self) -> &Coupon {
        &self.coupon
    }
}

impl fmt::Display for CouponRank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.0, self.1)
    }
}

impl FromStr for CouponRank {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (millis, id) = text.split_once('-').ok_or(())?;
        Ok(Self(Time(millis.parse().map_err(drop)?), id.parse().map_err(drop)?))
    }
}
