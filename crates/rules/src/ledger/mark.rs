//! Marks: the ledger's index of envelopes, sales and redemptions, by what they are searched for.
//!
//! A plain small envelope has none, so it costs nothing. Whoever reads a mark checks it against the
//! thing itself, so one that is out of date is harmless.

use hongbao_types::{Amount, Id, Text, Time, short_digest};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub u64);

/// What a mark is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marked {
    Envelope = 0,
    Sale = 1,
    Redemption = 2,
}

/// The fields of a stored answer that decide its marks.
#[derive(Deserialize)]
struct Answer {
    reference: Option<Text>,
    count: Option<u64>,
    created_at: Option<Time>,
    starts_at: Option<Time>,
    /// Only a redemption has it.
    covered: Option<Amount>,
}

impl Mark {
    /// A frozen envelope in a bundle, whose row does not show that while another is open.
    pub const FROZEN: Self = Self(64);
    /// An envelope with at least this many shares has the mark of its size.
    pub const COUNT_MIN: u64 = 100;

    /// Each mark of a size covers the counts from one power of two to the next.
    pub fn size(count: u64) -> Self {
        Self(count.ilog2().into())
    }

    /// The marks of all the envelopes that have at least `count` shares.
    pub fn sizes_from(count: u64) -> impl Iterator<Item = Self> {
        (Self::size(count).0..=u32::BITS.into()).map(Self)
    }

    /// It was made before its start.
    pub fn scheduled(marked: Marked) -> Self {
        Self(128 + marked as u64)
    }

    pub fn reference(marked: Marked, reference: &str) -> Self {
        Self(short_digest(&[&[marked as u8], reference.as_bytes()].concat()) | 1 << 63)
    }

    /// The marks of what a ledger request made or amended, from the answer that is stored for it.
    pub fn of_answer(id: Id, answer: &[u8]) -> Vec<Self> {
        let Ok(Answer { reference, count, created_at, starts_at, covered }) =
            serde_json::from_slice(answer)
        else {
            return Vec::new();
        };
        let marked = match covered {
            _ if id.is_envelope() => Marked::Envelope,
            _ if id.is_sale() => Marked::Sale,
            Some(_) => Marked::Redemption,
            None => return Vec::new(),
        };
        let marks = [
            reference.map(|reference| Self::reference(marked, &reference)),
            count.filter(|count| *count >= Self::COUNT_MIN).map(Self::size),
            (starts_at > created_at).then(|| Self::scheduled(marked)),
        ];
        marks.into_iter().flatten().collect()
    }
}
