//! What an audit found.

use std::fmt;

use hongbao_types::{Id, Kind, UserId};
use serde::Serialize;

/// Bounds the memory for a badly damaged database. Further discrepancies are only counted.
const LISTED_MAX: usize = 10_000;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub checked: Checked,
    pub discrepancy_count: u64,
    pub discrepancies: Vec<Discrepancy>,
}

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub envelopes: u64,
    pub sales: u64,
    pub pages: u64,
    pub claims: u64,
    pub entries: u64,
    pub events: u64,
    /// Ledger requests, which the report names after their table.
    pub orders: u64,
    pub wallets: u64,
    pub coupons: u64,
    /// Events that are in pages and still on their way to the ledger.
    pub unsettled: u64,
    /// Entries that are in the inbox, and are not rows yet.
    pub unfolded: u64,
}

#[derive(Debug, Serialize)]
pub struct Discrepancy {
    #[serde(flatten)]
    subject: Subject,
    problem: String,
}

/// Whom a discrepancy is about. With no field, it is about the ledger as a whole.
#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize)]
pub(super) struct Subject {
    envelope: Option<Id>,
    sale: Option<Id>,
    /// A ledger request.
    order: Option<Id>,
    user: Option<String>,
}

impl Report {
    pub(super) fn add(&mut self, subject: Subject, problem: String) {
        self.discrepancy_count += 1;
        if self.discrepancies.len() < LISTED_MAX {
            self.discrepancies.push(Discrepancy { subject, problem });
        }
    }
}

impl Subject {
    pub fn user(name: &[u8]) -> Self {
        Self::default().and_user(name)
    }

    pub fn and_user(self, name: &[u8]) -> Self {
        Self { user: Some(String::from_utf8_lossy(name).into()), ..self }
    }
}

impl From<Id> for Subject {
    fn from(id: Id) -> Self {
        match id.kind() {
            Kind::Envelope | Kind::Campaign => Self { envelope: Some(id), ..Self::default() },
            Kind::Sale => Self { sale: Some(id), ..Self::default() },
            Kind::Ledger => Self { order: Some(id), ..Self::default() },
        }
    }
}

impl From<(Id, &UserId)> for Subject {
    fn from((id, user): (Id, &UserId)) -> Self {
        Self::from(id).and_user(user.as_bytes())
    }
}

impl fmt::Display for Discrepancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Subject { envelope, sale, order, user } = &self.subject;
        let ids = [("envelope", envelope), ("sale", sale), ("order", order)];
        let ids = ids.into_iter().filter_map(|(noun, id)| Some(format!("{noun} {}", (*id)?)));
        // Quoted and escaped, since a changed row may hold anything.
        let names: Vec<_> = ids.chain(user.iter().map(|user| format!("user {user:?}"))).collect();
        let names = if names.is_empty() { "the ledger".into() } else { names.join(", ") };
        write!(f, "{names}: {}", self.problem)
    }
}
