//! A sale's events, as callers see them.

use serde::{Deserialize, Serialize};

use crate::{Id, OrderId, OrderState, Text, Time, UserId};

/// What happened to an order.
// The order of the variants is stored, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Step {
    #[serde(rename = "order_held")]
    Held,
    #[serde(rename = "order_extended")]
    Extended,
    #[serde(rename = "order_confirmed")]
    Confirmed,
    #[serde(rename = "order_cancelled")]
    Cancelled,
    #[serde(rename = "order_expired")]
    Expired,
    #[serde(rename = "order_returned")]
    Returned,
}

impl Step {
    /// The state that it leaves an order in.
    pub fn state(self) -> OrderState {
        match self {
            Self::Held | Self::Extended => OrderState::Held,
            Self::Confirmed | Self::Returned => OrderState::Confirmed,
            Self::Cancelled => OrderState::Cancelled,
            Self::Expired => OrderState::Expired,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = SaleEvent))]
pub struct SaleEventView {
    pub id: String,
    pub kind: Step,
    pub sale: Id,
    /// From 1 within the sale, without gaps.
    pub sequence: u64,
    pub order: OrderId,
    pub user: UserId,
    /// The units that this step is about: those of a return, or else all that the order still has.
    pub quantity: u32,
    /// The order's state after this step.
    pub state: OrderState,
    /// Null unless the order is now held.
    pub expires_at: Option<Time>,
    pub reference: Option<Text>,
    pub at: Time,
}
