//! Where purged history ends.
//!
//! Nothing in a busy ledger stops at midnight: an envelope of one day is claimed on the next. So a
//! purge cuts each table by its own order, and what it leaves of older things is called *late*.

use hongbao_types::{Code, Flow, Id, Refusal, Span, Time};
use serde::{Deserialize, Serialize};

use crate::format::Event;

/// The default is that of a ledger that has never been purged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boundary {
    /// The first day that is kept, counted from 1970. Ids and entries of earlier days are purged.
    pub day: i64,
    /// The feed is purged up to this event, which ends a commit.
    pub events: u64,
    /// No later event is [old](Self::is_old).
    pub last_old_event: u64,
    /// Every ledger request up to this number is purged, and so is any later one with a purged id.
    pub requests: u64,
    /// The envelopes from this day on keep their senders, sponsors, coupons and payouts, because
    /// late events or newer redemptions refer to them.
    pub referenced_day: i64,
    /// All that was funded, claimed and refunded before `day`, for each kind of money.
    pub opening: [[i128; 3]; 3],
}

/// What a ledger transaction must know of purges. Each is the lowest id that it does not cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// These can no longer change, because a purge is writing them to files or has done so.
    pub sealed_below: u64,
    pub purged_below: u64,
}

impl Retention {
    /// The code is one after which no caller refunds a payment, or waits for the feed to refund it.
    pub(crate) fn check_unsealed(self, id: Id) -> Result<(), Refusal> {
        match id.bits() < self.sealed_below {
            true => Err(Code::NotFound.because("it is of a purged day, and can no longer change")),
            false => Ok(()),
        }
    }
}

impl Boundary {
    pub fn time(&self) -> Time {
        Time(self.day * Time::DAY_MS)
    }

    /// The lowest id that is kept.
    pub fn first_id(&self) -> u64 {
        Id::first_of_day(self.day)
    }

    /// The answer to a request for an id that is purged.
    pub fn refusal() -> Refusal {
        Code::NotFound.because("this id is of a day that has been purged")
    }

    pub fn has_purged(&self, id: Id) -> bool {
        id.bits() < self.first_id()
    }

    /// Whether this event is of a purged day, or about something that is.
    pub fn is_old(&self, event: &Event) -> bool {
        self.has_purged(event.source()) || event.at() < self.time()
    }

    pub fn opening_flows(&self) -> [Flow; 3] {
        self.opening.map(|[funded, claimed, refunded]| Flow { funded, claimed, refunded })
    }

    /// Refuses a cursor of the feed from which events would be left out.
    pub fn check_cursor(&self, cursor: u64) -> Result<(), Refusal> {
        let Self { events, .. } = self;
        match cursor < *events {
            true => Err(Refusal::invalid(format!(
                "cursor: the first {events} events are purged, so the lowest cursor is {events}"
            ))),
            false => Ok(()),
        }
    }

    /// For sums, which stay known from the very beginning: refuses a span with an end in the purged days.
    pub fn check_ends(&self, span: Span) -> Result<(), Refusal> {
        self.check_time("from", span.from.filter(|from| from.0 > 0))?;
        self.check_time("to", span.to)
    }

    /// For a user's history, which begins with what is kept unless the caller asks for more.
    pub fn check_history(&self, span: Span) -> Result<(), Refusal> {
        self.check_time("from", span.from)?;
        self.check_time("to", span.to.filter(|_| span.from.is_none()).map(|to| Time(to.0 - 1)))
    }

    /// For a list that must add up to the statement: refuses a span that has any purged time.
    pub fn check_whole(&self, span: Span) -> Result<(), Refusal> {
        self.check_time("from", Some(span.from.unwrap_or_default()))
    }

    fn check_time(&self, field: &str, time: Option<Time>) -> Result<(), Refusal> {
        let start = self.time();
        match self.day > 0 && time.is_some_and(|time| time < start) {
            true => Err(Refusal::invalid(format!("{field}: the history before {start} is purged"))),
            false => Ok(()),
        }
    }
}

/// A day that is counted from 1970, as `YYYY-MM-DD`.
pub fn date_of(day: i64) -> String {
    Time(day * Time::DAY_MS).to_string()[.."YYYY-MM-DD".len()].into()
}
