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

#[cfg(test)]
mod tests {
    use hongbao_types::Kind;
    use serde_json::{Value, json};

    use super::{Marked::*, *};

    const NOW: &str = "2027-02-05T12:00:00Z";
    const LATER: &str = "2027-02-05T12:00:00.001Z";

    fn marks(kind: Kind, answer: &Value) -> Vec<Mark> {
        Mark::of_answer(Id::new(NOW.parse().unwrap(), 0, kind, 1), answer.to_string().as_bytes())
    }

    #[test]
    fn an_answer_has_the_marks_that_it_is_searched_by() {
        let named = |marked| Mark::reference(marked, "r");
        let plain = json!({"reference": null, "count": 99, "created_at": NOW, "starts_at": NOW});
        let full = json!({"reference": "r", "count": 100, "created_at": NOW, "starts_at": LATER});
        let sale = json!({"reference": "r", "created_at": NOW, "starts_at": LATER});
        for (kind, answer, expected) in [
            (Kind::Envelope, plain, vec![]),
            (Kind::Envelope, full, vec![named(Envelope), Mark(6), Mark::scheduled(Envelope)]),
            // An amendment's answer has no times.
            (Kind::Envelope, json!({"count": 128}), vec![Mark(7)]),
            (Kind::Envelope, json!("not an object"), vec![]),
            (Kind::Sale, sale, vec![named(Sale), Mark::scheduled(Sale)]),
            (Kind::Ledger, json!({"reference": "r", "covered": 0}), vec![named(Redemption)]),
            // A deposit.
            (Kind::Ledger, json!({"reference": "r", "amount": 5}), vec![]),
        ] {
            assert_eq!(marks(kind, &answer), expected, "{answer}");
        }
        assert!(named(Envelope) != named(Sale) && named(Sale) != named(Redemption));
    }
}
