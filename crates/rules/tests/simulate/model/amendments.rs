//! Each amendment that the ledger accepts ends in one of two ways: it is in its envelope's log once,
//! or it is in no log and its top-up is given back whole.

use std::collections::BTreeMap;

use hongbao_rules::{
    format::Entry,
    ledger::{AmendRequest, AmendmentRow},
};
use hongbao_types::{Amendment, Document, EntryKind, Id, NewAmendment, Time, UserId};

use super::{Verdict, rule};

/// By envelope and number.
#[derive(Default)]
pub struct Amendments(BTreeMap<(Id, u32), Accepted>);

struct Accepted {
    sender: UserId,
    changes: NewAmendment,
    has_landed: bool,
    was_refused: bool,
    /// The status of its final answer.
    status: Option<u16>,
}

/// The number in the answer that the ledger stores under an amendment's key.
pub fn number_in(accepted: &Document) -> u32 {
    serde_json::from_slice::<hongbao_rules::ledger::Accepted>(&accepted.body).unwrap().number
}

impl Amendments {
    pub fn accept(&mut self, request: &AmendRequest, number: u32) -> Verdict {
        let earlier = self.0.keys().filter(|(id, _)| *id == request.envelope).count();
        let (sender, changes) = (request.terms.sender, request.changes.clone());
        let new = Accepted { sender, changes, has_landed: false, was_refused: false, status: None };
        self.0.insert((request.envelope, number), new);
        rule(number as usize == earlier + 1, "an amendment is not numbered in order")
    }

    pub fn check_debit(&self, debit: &Entry) -> Verdict {
        let accepted = self.0.get(&(debit.source, debit.attempt)).ok_or("a debit for nothing")?;
        rule(debit.payment_id == accepted.changes.payment_id, "a debit names another payment")
    }

    fn get(&mut self, envelope: Id, number: u32) -> Result<&mut Accepted, &'static str> {
        self.0.get_mut(&(envelope, number)).ok_or("an amendment that the ledger never accepted")
    }

    pub fn land(&mut self, envelope: Id, amendment: &Amendment) -> Verdict {
        let accepted = self.get(envelope, amendment.number)?;
        rule(accepted.changes == amendment.changes, "not the changes that were asked for")?;
        rule(!accepted.has_landed, "an amendment landed twice")?;
        accepted.has_landed = true;
        rule(!accepted.was_refused, "an amendment was refused, and then landed")
    }

    /// The log has answered that it took the amendment, or that it never will.
    pub fn log_answered(&mut self, envelope: Id, number: u32, is_taken: bool) -> Verdict {
        let accepted = self.get(envelope, number)?;
        accepted.was_refused |= !is_taken;
        rule(accepted.has_landed == is_taken, "the log's answer is not what it has committed")
    }

    /// Gives the entry that must return a top-up.
    pub fn finish(
        &mut self,
        row: &AmendmentRow,
        answer: &Document,
        now: Time,
    ) -> Result<Option<Entry>, &'static str> {
        let number = row.amendment.number;
        let accepted = self.get(row.envelope, number)?;
        rule(accepted.status.replace(answer.status).is_none(), "an amendment finished twice")?;
        rule(accepted.has_landed == (answer.status == 201), "a 201 and the log disagree")?;
        rule(accepted.has_landed || accepted.was_refused, "refused before the log had refused")?;
        let payment_id = accepted.changes.payment_id.clone();
        Ok(accepted.changes.add_total.filter(|_| !accepted.has_landed).map(|paid| Entry {
            attempt: number,
            position: 1,
            external: payment_id.is_some(),
            payment_id,
            ..Entry::new(EntryKind::Refund, row.envelope, accepted.sender, paid.signed(), now)
        }))
    }

    pub fn status(&self, envelope: Id, number: u32) -> Option<u16> {
        self.0[&(envelope, number)].status
    }

    pub fn check_end(&self) {
        let pending = self.0.iter().find(|(_, accepted)| accepted.status.is_none());
        assert_eq!(pending.map(|(key, _)| key), None, "an amendment was never finished");
    }
}
