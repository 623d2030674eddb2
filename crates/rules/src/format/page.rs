//! What a SET stores: signed pages of records, and the row that sums a log up.

use std::sync::Arc;

use hongbao_types::{
    Amendment, Amount, Ending, Id, LogId, PartStatus, Pool, SaleAmendment, SaleTerms, Terms, Text,
    Time, UserId,
};
use serde::{Deserialize, Serialize};

use super::{Holds, Mac, Returned, Steps};

/// A page's place in its log. Page 0 holds the terms.
pub type Version = u64;

/// All that one batch decided for one log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    pub log: LogId,
    pub version: Version,
    pub format: u8,
    pub key_id: u32,
    pub previous: Mac,
    pub mac: Mac,
    /// A JSON array of [`Record`]s, as the exact bytes that were signed.
    pub body: Vec<u8>,
}

impl Page {
    pub const FORMAT: u8 = 1;
}

/// Why a log cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPage {
    #[error("a page has format {0}, which this release cannot read")]
    Format(u8),
    #[error("a page was signed with a secret that is not configured")]
    UnknownKey,
    #[error("a page does not match its signature")]
    Signature,
    #[error("a page's body cannot be read")]
    Body,
    #[error("a page is missing or out of order")]
    Gap,
    #[error("a page breaks the rules of its log")]
    Rules,
    #[error("the envelope's row disagrees with its pages")]
    Row,
    #[error("the database has lost pages that it had committed")]
    Behind,
}

/// One fact in a log. Each carries what settlement needs, so a page settles without the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// An envelope's terms, and the budget that this part starts with.
    Envelope { terms: Arc<Terms>, pool: Pool },
    /// Shares were won.
    Claims(Claims),
    /// No more claims. What is left waits for the refund.
    Close(Ending),
    /// Unclaimed money goes back to the sender.
    Refund(Box<Refund>),
    /// An operator froze or unfroze it.
    Frozen(bool),
    /// Budget leaves for another part of the campaign.
    Give { to: u8, pool: Pool },
    /// Budget arrives from another part.
    Take { from: u8, pool: Pool },
    /// Part 0 takes an amendment, and all of its top-up.
    Amended { at: Time, amendment: Box<Amendment> },
    /// Another part takes the terms that part 0 has come to.
    Adopted { at: Time, terms: Arc<Terms> },
    /// A record of the envelope at this seat. All the records of a bundle are of this kind.
    Seated(u8, Box<Record>),
    /// A sale's terms.
    Sale(Arc<SaleTerms>),
    /// Orders were placed.
    Holds(Holds),
    /// Orders changed state.
    Steps(Steps),
    /// Part of an order went back on sale.
    Returned(Box<Returned>),
    /// A sale's terms changed. `key` is the digest of the idempotency key.
    SaleAmended { key: u64, amendment: Box<SaleAmendment> },
}

/// Shares given out in one millisecond, at consecutive positions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    #[serde(serialize_with = "Time::to_millis", deserialize_with = "Time::from_millis")]
    pub at: Time,
    pub first: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub external: bool,
    /// The template of the coupons that these shares are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coupon: Option<Id>,
    pub shares: Vec<Won>,
    /// If the last of these shares is the last of an envelope of one part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finish: Option<Box<Finish>>,
}

/// Says that an envelope has given out every share. It is a field, and not a record of its own, so
/// that a daemon of release 0.1.0 can still read the page during an upgrade.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finish {
    /// The one after part 0's last claim, so that they are posted as one range.
    pub position: u32,
    /// The user, amount and position of the largest share, unless the split is `equal`.
    pub luckiest: Option<(UserId, Amount, u32)>,
}

impl Finish {
    /// From the final states of all of an envelope's parts. `None` if any share is left.
    pub(crate) fn of(parts: &[PartStatus]) -> Option<Box<Self>> {
        let claimed: u64 = parts.iter().map(|part| part.claimed_count).sum();
        let luckiest = PartStatus::luckiest(parts).map(|it| (it.user, it.amount, it.position));
        let position = parts[0].claimed_count as u32 + 1;
        (claimed == parts[0].terms.count).then(|| Box::new(Self { position, luckiest }))
    }
}

/// A user, the amount, and the attempt that won it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Won(pub UserId, pub Amount, pub u32);

/// What goes back to the send's own payment, and to each top-up that gets any.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refund {
    #[serde(serialize_with = "Time::to_millis", deserialize_with = "Time::from_millis")]
    pub at: Time,
    pub sender: UserId,
    pub amount: Amount,
    pub payment_id: Option<Text>,
    pub reference: Option<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub top_ups: Vec<Repaid>,
    /// If it closes a campaign that has nothing left.
    pub finish: Option<Box<Finish>>,
}

/// The refund of the top-up with this number.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repaid {
    pub number: u32,
    pub amount: Amount,
    pub payment_id: Option<Text>,
    pub reference: Option<Text>,
}

impl Refund {
    /// `None` if it is more than any envelope holds.
    pub fn total(&self) -> Option<Amount> {
        let add = |sum: Amount, it: &Repaid| Amount::new(sum.units() + it.amount.units());
        self.top_ups.iter().try_fold(self.amount, add)
    }
}

/// The part of a log's state that SQL guards and searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// Money not yet claimed, moved or refunded.
    pub amount: Amount,
    /// Shares or stock not yet taken.
    pub count: u64,
    pub state: RowState,
    /// When the log next needs attention, whether or not anyone asks about it.
    pub due_at: Option<Time>,
}

/// The stored numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowState {
    Open = 0,
    Finished = 1,
    Expired = 2,
    Cancelled = 3,
    Frozen = 4,
    /// The row only says that the envelope exists. Its state is in its bundle's first row.
    Seated = 5,
}

impl RowState {
    pub(crate) fn of(ending: Option<Ending>, is_frozen: bool) -> Self {
        match ending {
            _ if is_frozen => Self::Frozen,
            None => Self::Open,
            Some(Ending::Finished) => Self::Finished,
            Some(Ending::Expired) => Self::Expired,
            Some(Ending::Cancelled) => Self::Cancelled,
        }
    }

    pub fn from_number(number: u8) -> Option<Self> {
        [Self::Open, Self::Finished, Self::Expired, Self::Cancelled, Self::Frozen, Self::Seated]
            .get(usize::from(number))
            .copied()
    }
}

/// A new log: its page 0 and its row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewLog {
    pub page: Page,
    pub row: Row,
    /// One, unless it is a bundle.
    pub seats: u8,
}

impl Row {
    /// The row of the log whose page 0 has these records.
    pub(crate) fn first(records: &[Record]) -> Option<Self> {
        let rows = records.iter().map(|record| record.unseated().1.first_row());
        Self::sum(rows.collect::<Option<Vec<_>>>()?.into_iter())
    }

    /// A bundle's row, from its envelopes' rows: open while any is open, and due when the first is.
    /// Its amount stops at the largest, which top-ups can pass.
    pub fn sum(mut rows: impl Iterator<Item = Self>) -> Option<Self> {
        let nothing =
            Self { amount: Amount::ZERO, count: 0, state: RowState::Finished, due_at: None };
        rows.try_fold(nothing, |sum, row| {
            let state = match (sum.state, row.state) {
                (RowState::Open, _) | (_, RowState::Open) => RowState::Open,
                (RowState::Frozen, _) | (_, RowState::Frozen) => RowState::Frozen,
                _ => RowState::Finished,
            };
            Some(Self {
                amount: Amount::new(sum.amount.units() + row.amount.units()).unwrap_or(Amount::MAX),
                count: sum.count.checked_add(row.count)?,
                state,
                due_at: sum.due_at.into_iter().chain(row.due_at).min(),
            })
        })
    }
}

impl NewLog {
    /// `None` unless the page's records are ones that open a log.
    pub fn new(page: Page, records: &[Record]) -> Option<Self> {
        Some(Self { page, row: Row::first(records)?, seats: records.len().try_into().ok()? })
    }
}

impl Record {
    /// The seat, which is zero outside a bundle, and the record without its `Seated` wrapper.
    pub fn unseated(&self) -> (u8, &Self) {
        match self {
            Self::Seated(seat, record) => (*seat, record),
            record => (0, record),
        }
    }

    /// The earliest time in these records.
    pub fn earliest(records: &[Self]) -> Option<Time> {
        let at = |record: &Self| match record.unseated().1 {
            Self::Claims(Claims { at, .. })
            | Self::Holds(Holds { at, .. })
            | Self::Steps(Steps { at, .. }) => Some(*at),
            Self::Refund(refund) => Some(refund.at),
            Self::Returned(returned) => Some(returned.at),
            _ => None,
        };
        records.iter().filter_map(at).min()
    }

    /// The row of a new envelope or sale. `None` unless this record holds terms.
    pub fn first_row(&self) -> Option<Row> {
        let (amount, count, expires_at) = match self {
            Self::Envelope { terms, pool } => (pool.amount, pool.count, terms.expires_at),
            Self::Sale(terms) => (Amount::ZERO, terms.stock.into(), terms.expires_at),
            _ => return None,
        };
        Some(Row { amount, count, state: RowState::Open, due_at: Some(expires_at) })
    }
}
