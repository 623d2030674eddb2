//! The log's half of an amendment, and the refund that goes back to each payment.
//!
//! Part 0 decides an amendment, and has its record. The other parts only adopt the new terms, and
//! get their portion of a top-up as they get any other budget.

use std::sync::Arc;

use hongbao_types::{Amendment, Amount, Code, Document, List, Paging, Pool, Refusal, Terms, Time};

use super::{Envelope, split};
use crate::{
    engine::machine::MachineContext,
    format::{Record, Refund, Repaid},
};

impl Envelope {
    /// A refusal is final: no later state of this log could take the amendment. So once the refusal
    /// rests on committed state, the ledger may give the money back.
    pub(super) fn amend(
        &mut self,
        amendment: &Amendment,
        cx: &mut MachineContext,
    ) -> Result<(), Refusal> {
        let found = self.amendments.binary_search_by_key(&amendment.number, |it| it.number);
        // A ledger that has lost commits may use a number again, and the time tells the two apart.
        if found.is_ok_and(|index| self.amendments[index].at == amendment.at) {
            return Ok(());
        }
        if let Some(ending) = self.state.ending {
            return Err(ending.code().into());
        }
        let (_, top_up) = self.amended(amendment).map_err(|Refusal { detail, .. }| {
            Code::Cancelled.because(format!("another amendment came first; {detail}"))
        })?;
        let at = cx.now.max(self.state.latest);
        cx.draft.write(self, Record::Amended { at, amendment: Box::new(amendment.clone()) });

        let takers = top_up.count.min(self.terms().parts.into()) as u8;
        let pools = split::divide(top_up, takers, self.terms().prizes(), cx.rng);
        for (to, pool) in (0..).zip(pools).skip(1) {
            cx.draft.write(self, Record::Give { to, pool });
        }
        Ok(())
    }

    /// The new terms, and the budget that they add.
    fn amended(&self, amendment: &Amendment) -> Result<(Terms, Pool), Refusal> {
        let is_in_order = self.amendments.last().is_none_or(|last| last.number < amendment.number);
        Refusal::unless(is_in_order, "send this one again, with a new key")?;
        let terms = self.terms().amended(&amendment.changes, amendment.at)?;
        let top_up = Pool::whole(&terms).without(&Pool::whole(self.terms()));
        Ok((terms, top_up.expect("an amendment only adds")))
    }

    pub(super) fn apply_amendment(&mut self, amendment: &Amendment, at: Time) -> Option<()> {
        let (terms, top_up) = self.amended(amendment).ok()?;
        self.state.pool = self.state.pool.with(&top_up);
        self.amendments.push(amendment.clone());
        self.adopt(Arc::new(terms), at);
        Some(())
    }

    pub(super) fn adopt(&mut self, terms: Arc<Terms>, at: Time) {
        let (old, is_frozen, taken) = (self.terms(), self.state.is_frozen, self.taken());
        let is_new =
            (terms.release_per_sec, terms.release_from) != (old.release_per_sec, old.release_from);
        let old_rate = old.release_per_sec;
        if let Some(rate) = terms.release_per_sec.filter(|_| is_new) {
            let clock = self.release_clock_mut(at);
            if is_frozen {
                clock.stop(at);
            }
            clock.change_rate(old_rate, rate, taken, at);
        }
        self.shares.expect(terms.count / u64::from(terms.parts));
        self.state.terms = terms;
    }

    /// Oldest first. The cursor is the number of the last one seen.
    pub(super) fn list_amendments(&self, Paging { limit, cursor }: Paging<u32>) -> Document {
        let seen = self.amendments.partition_point(|it| Some(it.number) <= cursor);
        let items = self.amendments[seen..].iter().take(limit + 1).collect();
        Document::ok(&List::cut(items, limit, |it: &&Amendment| it.number.to_string()))
    }

    /// Shares what is left among the payments, the latest first.
    pub(super) fn refund_of(&self, mut left: Amount, at: Time) -> Refund {
        let repay = |Amendment { number, changes, .. }: &Amendment| {
            let amount =
                changes.add_total.map(|paid| paid.min(left)).filter(|it| *it > Amount::ZERO)?;
            left = left - amount;
            let (payment_id, reference) = (changes.payment_id.clone(), changes.reference.clone());
            Some(Repaid { number: *number, amount, payment_id, reference })
        };
        let top_ups = self.amendments.iter().rev().filter_map(repay).collect();
        let Terms { sender, ref payment_id, ref reference, .. } = *self.terms();
        let (payment_id, reference) = (payment_id.clone(), reference.clone());
        Refund { at, sender, amount: left, payment_id, reference, top_ups, finish: None }
    }
}
