//! The types that the daemon and its clients share: amounts, ids, times, terms, views and refusals.

mod admin;
mod amount;
mod campaign;
mod coupon;
mod envelope;
mod feed;
mod id;
mod list;
mod operation;
mod payout;
mod refusal;
mod release;
mod reply;
mod sale;
#[cfg(feature = "openapi")]
mod schema;
mod search;
mod text;
mod time;
mod token;
mod wallet;

pub use self::admin::{
    BlockView, Blocked, Caps, Class, Controls, HotSpot, HotSpots, NewBlocks, Paused, Released,
    Scope, Settings,
};
pub use self::amount::{Amount, Currency};
pub use self::campaign::{PartStatus, Pool};
pub use self::coupon::{
    Checkout, Coupon, CouponPart, CouponRank, CouponState, CouponView, Quote, Redemption,
    RedemptionRefund, RedemptionState, Sponsor, Template, TemplateView,
};
pub use self::envelope::{
    Ending, EnvelopeState, EnvelopeView, Share, ShareId, ShareView,
    amendment::{Amendment, NewAmendment},
    claim::{Claim, Credentials},
    round::Round,
    terms::{NewEnvelope, Prize, Split, Terms, Tier},
};
pub use self::feed::{
    EventView, FinishedKind, FinishedView, Flow, Luckiest, Statement, WebhookStatus,
};
pub use self::id::{Id, Kind, LogId, SetId, spread};
pub use self::list::{List, ListOptions, Paging, filtered_cursor, foreign_cursor};
pub use self::operation::Operation;
pub use self::payout::{
    FailedPayout, Payout, PayoutReport, PayoutReports, PayoutResult, PayoutResults, PayoutState,
};
pub use self::refusal::{Code, Problem, Refusal};
pub use self::release::ReleaseRate;
pub use self::reply::{Document, Reply};
pub use self::sale::{
    amendment::{NewSaleAmendment, SaleAmendment},
    event::{SaleEventView, Step},
    order::{Hold, NewReturn, OrderFilter, OrderId, OrderState, OrderView, Purchase},
    terms::{NewSale, SaleState, SaleStatus, SaleTerms, SaleView},
};
pub use self::search::{EntryFilter, EnvelopeFilter, SaleFilter, Span};
pub use self::text::{IdempotencyKey, Metadata, Text, UserId};
pub use self::time::{Time, UtcOffset};
pub use self::token::Token;
pub use self::wallet::{
    EntryKind, EntryView, MoneyKind, Receipt, Summary, Total, Transfer, Wallet,
};

/// Implements serde for a type whose JSON is the string that `Display` writes and `FromStr` reads.
macro_rules! serde_as_string {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_string;

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The first 64 bits of a hash. They only have to tell apart the requests of one user or one sale.
pub fn short_digest(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*blake3::hash(bytes).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// Compact JSON for one of our own types.
pub fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("our types have string keys and infallible serializers")
}
