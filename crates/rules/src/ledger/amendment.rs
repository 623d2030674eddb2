//! The ledger's half of an envelope's amendment: its number, its debit, and its final answer.
//!
//! ```text
//! accept: number it, debit a top-up ─► the log takes or refuses it ─► finish: store the answer,
//!                                                                    and give a refused top-up back
//! ```
//!
//! [`workflows::amend`](crate::workflows::amend) takes it from step to step.

use std::sync::Arc;

use hongbao_types::{
    Amendment, Amount, Code, Document, Ending, EntryKind, Id, NewAmendment, Refusal, Terms, Text,
    Time, UserId, to_json,
};
use serde::{Deserialize, Serialize};

use super::{
    Postings, Rows,
    batch::{LedgerBatch, Outcome},
};
use crate::format::{Entry, Event};

/// The fields that are not serialized are no part of the request's fingerprint.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AmendRequest {
    pub envelope: Id,
    pub changes: NewAmendment,
    #[serde(skip)]
    pub key_name: String,
    /// The envelope's terms and ending, as they were a moment ago. Its log checks them again.
    #[serde(skip)]
    pub terms: Arc<Terms>,
    #[serde(skip)]
    pub ending: Option<Ending>,
}

/// What is stored under an amendment's key. No caller sees it. Its first fields have the names of a
/// send's answer, by which the audit matches both with their debits.
#[derive(Serialize, Deserialize)]
pub struct Accepted {
    pub id: Id,
    pub sender: UserId,
    /// Zero unless it is a top-up.
    pub total: Amount,
    pub number: u32,
    /// These decide the envelope's new marks.
    pub count: u64,
    pub reference: Option<Text>,
}

impl Accepted {
    pub const STATUS: u16 = 202;
}

/// An amendment that the ledger has accepted.
#[derive(Clone, Debug, PartialEq)]
pub struct AmendmentRow {
    pub envelope: Id,
    pub sender: UserId,
    /// The envelope's total, once this amendment and all before it are in force.
    pub total: u64,
    pub amendment: Amendment,
}

/// The `number` and `total` of an envelope's latest [`AmendmentRow`].
pub type LastAmendment = (u32, u64);

impl LedgerBatch<'_> {
    pub(super) fn amend(&mut self, request: &AmendRequest) -> Outcome {
        let AmendRequest { envelope, ref changes, ref terms, .. } = *request;
        let (at, sender) = (self.policy.now, terms.sender);
        self.rows.retention.check_unsealed(envelope)?;
        let amended = terms.amended(changes, at)?;
        // Outside money always comes back through the feed, whether the envelope ended before this
        // request or ends during it. So its caller never has to guess who refunds.
        if let Some(ending) = request.ending.filter(|_| changes.payment_id.is_none()) {
            return Err(Refusal::from(ending.code()).into());
        }
        let (last, promised) = self.rows.amendments.get(&envelope).copied().unwrap_or_default();
        if last >= Amendment::COUNT_MAX {
            return Err(Code::LimitReached.because("an envelope takes 100,000 amendments").into());
        }

        let added = changes.add_total.unwrap_or_default();
        let total = promised.max(terms.total.units()).saturating_add(added.units());
        let key_name = request.key_name.clone();
        let amendment = Amendment { number: last + 1, at, key_name, changes: changes.clone() };
        if let Some(debit) = top_up_entry(envelope, sender, &amendment) {
            self.check_count(&amended, "add_count")?;
            self.check_template(&amended)?;
            if !debit.external {
                self.check_funds(&sender, added)?;
            }
            self.check_caps(&debit, total)?;
            self.fund(debit, None);
        }
        let accepted = Accepted {
            id: envelope,
            sender,
            total: added,
            number: amendment.number,
            count: amended.count,
            reference: changes.reference.clone(),
        };
        self.rows.amendments.insert(envelope, (amendment.number, total));
        self.postings.amendments.push(AmendmentRow { envelope, sender, total, amendment });
        Ok((envelope, Document::new(Accepted::STATUS, to_json(&accepted))))
    }
}

/// The entry that pays for a top-up; `None` for any other amendment.
pub fn top_up_entry(envelope: Id, sender: UserId, amendment: &Amendment) -> Option<Entry> {
    let Amendment { number, at, ref changes, .. } = *amendment;
    Some(Entry {
        attempt: number,
        external: changes.payment_id.is_some(),
        reference: changes.reference.clone(),
        payment_id: changes.payment_id.clone(),
        ..Entry::new(EntryKind::Send, envelope, sender, -changes.add_total?.signed(), at)
    })
}

/// Stores each amendment's final answer, and gives back the top-ups that were refused.
pub fn finish_amendments(
    answered: Vec<(AmendmentRow, Document)>,
    rows: &Rows,
    now: Time,
) -> Postings {
    let refused = answered.iter().filter(|(_, answer)| answer.status >= 400);
    let debits =
        refused.filter_map(|(row, _)| top_up_entry(row.envelope, row.sender, &row.amendment));
    let events = debits.map(|debit| Event::Entry(debit.given_back(now))).collect();
    Postings { events, finished_amendments: answered, ..Postings::after(rows) }
}
