//! A sale's orders: how they are asked for, changed and shown.

use std::{fmt, str::FromStr};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Id, Refusal, ShareId, Text, Time, Token, UserId};

/// An order's public name, `SALE-NUMBER`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OrderId {
    pub sale: Id,
    /// From 1, in the order placed.
    pub number: u32,
}

/// ```text
/// held ─► confirmed ─► cancelled
///   ├──────────────────────▲
///   └─► expired
/// ```
// The order of the variants is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum OrderState {
    Held,
    Confirmed,
    Cancelled,
    Expired,
}

/// A request for a new order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Purchase {
    pub token: Token,
    pub user: UserId,
    pub quantity: u32,
    /// The idempotency key and then the reference, in a buffer that a frame can share.
    text: Bytes,
    key_len: u8,
}

/// The answer to a purchase: its order as it was when placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub id: OrderId,
    pub quantity: u32,
    pub created_at: Time,
    pub expires_at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Order))]
pub struct OrderView {
    pub id: OrderId,
    pub sale: Id,
    pub user: UserId,
    pub quantity: u32,
    /// How many of `quantity` the buyer has returned.
    pub returned: u32,
    pub state: OrderState,
    pub created_at: Time,
    /// When the hold lapses, or would have.
    pub expires_at: Time,
    pub reference: Option<Text>,
}

/// The body of a return.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewReturn {
    pub quantity: u32,
    pub reference: Option<Text>,
}

/// Which of a sale's orders to list; by default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderFilter {
    pub user: Option<UserId>,
    pub state: Option<OrderState>,
}

impl Purchase {
    pub fn new(
        token: Token,
        user: UserId,
        quantity: u32,
        key: &[u8],
        reference: Option<&Text>,
    ) -> Result<Self, Refusal> {
        let text = [key, reference.map_or(b"", |text| text.as_bytes())].concat();
        Self::joined(token, user, quantity, text.into(), key.len())
    }

    /// From the key followed by the reference, which may be empty.
    pub fn joined(
        token: Token,
        user: UserId,
        quantity: u32,
        text: Bytes,
        key_len: usize,
    ) -> Result<Self, Refusal> {
        Refusal::unless(quantity > 0, "quantity: must be at least 1")?;
        let has_key = (1..=text.len().min(255)).contains(&key_len);
        Refusal::unless(has_key, "Idempotency-Key: an order needs one, of 1 to 255 bytes")?;
        let is_text = str::from_utf8(&text[key_len..]).is_ok_and(|text| text.len() <= 255);
        Refusal::unless(is_text, "reference: must be at most 255 bytes of UTF-8")?;
        Ok(Self { token, user, quantity, text, key_len: key_len as u8 })
    }

    pub fn key(&self) -> &[u8] {
        &self.text[..self.key_len.into()]
    }

    /// Empty when there is none.
    pub fn reference(&self) -> &str {
        str::from_utf8(&self.text[self.key_len.into()..]).expect("it was checked when made")
    }

    /// The hash that is stored in place of the key.
    pub fn key_digest(&self) -> u64 {
        crate::short_digest(self.key())
    }
}

impl Hold {
    pub fn view(&self, user: UserId, reference: Option<Text>) -> OrderView {
        let Self { id, quantity, created_at, expires_at } = *self;
        let (sale, returned, state) = (id.sale, 0, OrderState::Held);
        OrderView { id, sale, user, quantity, returned, state, created_at, expires_at, reference }
    }
}

impl fmt::Display for OrderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ShareId { log: self.sale.log(0), position: self.number }.fmt(f)
    }
}

impl FromStr for OrderId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ShareId { log, position } = text.parse()?;
        let sale = Id::from_bits(log.0).filter(|id| id.is_sale()).ok_or("not an order's id")?;
        Ok(Self { sale, number: position })
    }
}

crate::serde_as_string!(OrderId);
