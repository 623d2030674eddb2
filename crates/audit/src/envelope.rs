//! Checks that one envelope's sums add up.

use std::{collections::BTreeMap, sync::Arc};

use hongbao_rules::{
    format::{Entry, Record, refund_position},
    ledger::{Posted, top_up_entry},
};
use hongbao_types::{Amendment, Id, LogId, Pool, Terms};

use crate::Audit;

#[derive(Default)]
pub struct Envelope {
    /// As it was sent.
    terms: Option<Arc<Terms>>,
    top_ups: Vec<Amendment>,
    /// The sum of the budgets that the parts began with, and of the claims: amount and count.
    opened: (u64, u64),
    claimed: (u64, u64),
    refund: u64,
    /// Where the first of the refund's entries is posted.
    refund_position: u64,
    /// All that was given and all that was taken, by giver and taker.
    moves: BTreeMap<(u8, u8), [Pool; 2]>,
}

/// The envelopes that share a log: a single one, or those of a bundle.
pub type Seats = BTreeMap<Id, Envelope>;

impl Envelope {
    pub fn read(&mut self, log: LogId, record: &Record) {
        match record {
            Record::Envelope { terms, pool } => {
                self.opened = (self.opened.0 + pool.amount.units(), self.opened.1 + pool.count);
                self.terms = Some(terms.clone());
            }
            Record::Claims(claims) => {
                let amount: u64 = claims.shares.iter().map(|won| won.1.units()).sum();
                self.claimed =
                    (self.claimed.0 + amount, self.claimed.1 + claims.shares.len() as u64);
            }
            Record::Amended { amendment, .. } if amendment.changes.add_total.is_some() => {
                self.top_ups.push(Amendment::clone(amendment));
            }
            Record::Refund(refund) => {
                self.refund = refund.total().unwrap_or_default().units();
                self.refund_position =
                    refund_position(refund.top_ups.first().map_or(0, |it| it.number));
            }
            Record::Give { to, pool } => self.tally((log.part(), *to), 0, pool),
            Record::Take { from, pool } => self.tally((*from, log.part()), 1, pool),
            _ => {}
        }
    }

    fn tally(&mut self, route: (u8, u8), side: usize, pool: &Pool) {
        let total = &mut self.moves.entry(route).or_default()[side];
        *total = total.tally(pool);
    }

    /// The entries that should have paid for its top-ups.
    pub fn top_ups(&self, id: Id) -> impl Iterator<Item = Entry> {
        self.top_ups.iter().filter_map(move |it| top_up_entry(id, self.terms.as_ref()?.sender, it))
    }

    pub fn claims(&self) -> u64 {
        self.claimed.1
    }

    /// The parts that gave less than was taken from them. Budget given and not yet taken is no fault.
    pub fn overdrawn(&self) -> Vec<u8> {
        let is_wrong = |[given, taken]: &[Pool; 2]| {
            given.since(taken).is_none_or(|left| left.count == 0 && given != taken)
        };
        let wrong = self.moves.iter().filter(|(_, pools)| is_wrong(pools));
        let mut givers: Vec<u8> = wrong.map(|((from, _), _)| *from).collect();
        givers.dedup();
        givers
    }

    /// Call once every part has been read.
    pub fn check_sums(&self, audit: &Audit, id: Id, posted: &Posted) {
        let Some(sent) = self.terms.as_deref() else {
            return audit.found(id, "no page has its terms");
        };
        if self.opened != (sent.total.units(), sent.count) {
            audit.found(id, "the parts' budgets do not add up to its total and count");
        }
        let top_up =
            |terms: Terms, it: &Amendment| terms.amended(&it.changes, it.at).unwrap_or(terms);
        let Terms { total, count, .. } = self.top_ups.iter().fold(sent.clone(), top_up);
        let total = total.units();
        if self.claimed.0 > total || self.claimed.1 > count {
            let (amount, shares) = self.claimed;
            let problem = format!("{shares} of {count} shares took {amount} of {total}");
            audit.found(id, problem);
        }
        for part in self.overdrawn() {
            audit.found(id, format!("part {part} did not give the budget that was taken from it"));
        }
        // A refund is posted only after every part has closed, so all the claims were read.
        let (claimed, refund) = (self.claimed.0, self.refund);
        let is_refunded = refund > 0 && posted.contains((id.log(0), self.refund_position));
        if (is_refunded || audit.scope.filed.has_purged(id)) && claimed + refund != total {
            audit.found(id, format!("{claimed} claimed and {refund} refunded are not {total}"));
        }
    }
}
