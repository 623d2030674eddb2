//! What a sale's pages record, and the events that settlement makes of them.
//!
//! Every order in a record is one event. A sale numbers its events from 1 without gaps, and a
//! record's `sequence` is the number of its first.

use hongbao_types::{Id, OrderId, SaleEventView, Step, Text, Time, UserId};
use serde::{Deserialize, Serialize};

/// Orders placed in one millisecond, with consecutive numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holds {
    #[serde(serialize_with = "Time::to_millis", deserialize_with = "Time::from_millis")]
    pub at: Time,
    pub sequence: u64,
    pub first: u32,
    pub hold_secs: u32,
    pub orders: Vec<Placed>,
}

/// A new order: its user, quantity, digest of the idempotency key, and reference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placed(
    pub UserId,
    pub u32,
    pub u64,
    #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<Text>,
);

/// Orders that took the same later step in one millisecond.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steps {
    #[serde(serialize_with = "Time::to_millis", deserialize_with = "Time::from_millis")]
    pub at: Time,
    pub sequence: u64,
    pub step: Step,
    /// The new end of the holds, if they were extended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    pub orders: Vec<Moved>,
}

/// An order that changed state: its number and, for its event, its user, quantity and reference.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Moved(
    pub u32,
    pub UserId,
    pub u32,
    #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<Text>,
);

/// A return, with the digests of its idempotency key and of its body. The quantity and the reference
/// in `order` are the return's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Returned {
    pub at: Time,
    pub sequence: u64,
    pub key: u64,
    pub fingerprint: u64,
    pub order: Moved,
}

/// One step of one order. Its JSON is that of format 1; callers get [`SaleEventView`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SaleEvent {
    #[serde(rename = "s")]
    pub sale: Id,
    #[serde(rename = "n")]
    pub sequence: u64,
    #[serde(rename = "k")]
    pub step: Step,
    #[serde(rename = "o")]
    pub order: Moved,
    #[serde(rename = "t")]
    #[serde(serialize_with = "Time::to_millis", deserialize_with = "Time::from_millis")]
    pub at: Time,
    /// How long after `at` the hold ends, if the order is now held.
    #[serde(rename = "h", default, skip_serializing_if = "Option::is_none")]
    pub hold_ms: Option<i64>,
}

impl Holds {
    pub fn events(self, sale: Id) -> impl Iterator<Item = SaleEvent> {
        let Self { at, sequence, first, hold_secs, orders } = self;
        let hold_ms = Some(i64::from(hold_secs) * 1000);
        (sequence..).zip(first..).zip(orders).map(move |((sequence, number), placed)| {
            let Placed(user, quantity, _, reference) = placed;
            let order = Moved(number, user, quantity, reference);
            SaleEvent { sale, sequence, step: Step::Held, order, at, hold_ms }
        })
    }
}

impl Steps {
    pub fn events(self, sale: Id) -> impl Iterator<Item = SaleEvent> {
        let Self { at, sequence, step, expires_at, orders } = self;
        let hold_ms = expires_at.map(|end| end.0 - at.0);
        let event = move |(sequence, order)| SaleEvent { sale, sequence, step, order, at, hold_ms };
        (sequence..).zip(orders).map(event)
    }
}

impl Returned {
    pub fn event(self, sale: Id) -> SaleEvent {
        let Self { at, sequence, order, .. } = self;
        SaleEvent { sale, sequence, step: Step::Returned, order, at, hold_ms: None }
    }
}

impl SaleEvent {
    pub fn view(&self) -> SaleEventView {
        let Self { sale, sequence, step, at, hold_ms, .. } = *self;
        let Moved(number, user, quantity, reference) = self.order.clone();
        SaleEventView {
            id: format!("{sale}-event-{sequence}"),
            kind: step,
            sale,
            sequence,
            order: OrderId { sale, number },
            user,
            quantity,
            state: step.state(),
            expires_at: hold_ms.map(|ms| Time(at.0 + ms)),
            reference,
            at,
        }
    }
}
