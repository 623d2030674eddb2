//! What the caller's own books are kept from: the feed, the statement and the webhook's state.

use serde::{Deserialize, Serialize};

use super::{Entry, EntryKind, EntryView, Event, SaleEventView, Time};

/// One item of the feed, as callers and the webhook's receiver see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(as = Event))]
#[serde(untagged)]
pub enum EventView {
    Entry(EntryView),
    Sale(SaleEventView),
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
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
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
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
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

impl Event {
    pub fn at(&self) -> Time {
        match self {
            Self::Entry(entry) => entry.at,
            Self::Sale(event) => event.at,
        }
    }

    pub fn view(&self) -> EventView {
        match self {
            Self::Entry(entry) => EventView::Entry(entry.view()),
            Self::Sale(event) => EventView::Sale(event.view()),
        }
    }
}

impl Entry {
    /// `None` unless this entry moves money into or out of an envelope.
    pub fn flow(&self) -> Option<Flow> {
        let (amount, none) = (i128::from(self.amount), Flow::default());
        match self.kind {
            EntryKind::Send => Some(Flow { funded: -amount, ..none }),
            EntryKind::Claim => Some(Flow { claimed: amount, ..none }),
            EntryKind::Refund => Some(Flow { refunded: amount, ..none }),
            _ => None,
        }
    }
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
    /// From all that had flowed before each end of the span.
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
