//! What callers do their accounting from: the feed, the statement and the webhook's state.

use serde::{Deserialize, Serialize};

use crate::{Amount, EntryView, Id, SaleEventView, ShareId, Text, Time, UserId};

/// One item of the feed, as callers and the webhook's receiver see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Event))]
#[serde(untagged)]
pub enum EventView {
    Entry(EntryView),
    Sale(SaleEventView),
    Finished(FinishedView),
}

/// An envelope's last share was won.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = FinishedEvent))]
pub struct FinishedView {
    pub id: String,
    pub kind: FinishedKind,
    pub envelope: Id,
    pub sender: Option<UserId>,
    pub envelope_reference: Option<Text>,
    /// Null if the split is `equal`.
    pub luckiest: Option<Luckiest>,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum FinishedKind {
    EnvelopeFinished,
}

/// The largest share of an envelope, the earliest on a tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Luckiest {
    pub id: ShareId,
    pub user: UserId,
    pub amount: Amount,
}

/// Money into and out of envelopes. Sums over many envelopes may pass any one amount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    pub funded: i128,
    pub claimed: i128,
    pub refunded: i128,
}

/// The money held in envelopes, from `from` up to but not including `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Statement {
    pub from: Time,
    pub to: Time,
    pub opening: i128,
    pub funded: i128,
    pub claimed: i128,
    pub refunded: i128,
    pub closing: i128,
    /// Nothing can change these figures any more.
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WebhookStatus {
    /// The feed's cursor after the last event that was delivered or skipped.
    pub cursor: String,
    pub lag_events: u64,
    /// How long ago the oldest undelivered event was posted.
    pub lag_secs: u64,
    /// Failed attempts since the last success.
    pub failures: u32,
    pub last_error: Option<String>,
}

impl Flow {
    pub fn add(&mut self, other: Self) {
        self.funded += other.funded;
        self.claimed += other.claimed;
        self.refunded += other.refunded;
    }

    pub fn held(self) -> i128 {
        self.funded - self.claimed - self.refunded
    }
}

impl Statement {
    /// From the running totals at the start and at the end of the period.
    pub fn between((from, start): (Time, Flow), (to, end): (Time, Flow), complete: bool) -> Self {
        Self {
            from,
            to,
            opening: start.held(),
            funded: end.funded - start.funded,
            claimed: end.claimed - start.claimed,
            refunded: end.refunded - start.refunded,
            closing: end.held(),
            complete,
        }
    }
}
