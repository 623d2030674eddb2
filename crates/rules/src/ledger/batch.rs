//! Decides a batch of ledger requests one after another, and once for each idempotency key.

use hongbao_types::{Code, Controls, Document, EntryKind, Id, Kind, Refusal, SetId, Time};
use rand::rngs::StdRng;

use super::{
    Action, LedgerRequest,
    rows::{Postings, Rows, StoredRequest},
};
use crate::{
    coupon::Unposted,
    envelope::seating::{self, OpenBundle},
    format::{Entry, Event, Keyring},
};

/// What a decision depends on beyond its rows.
pub struct Policy<'a> {
    pub now: Time,
    pub keys: &'a Keyring,
    /// Where new logs go, and how many healthy SETs follow on from there; `None` if none is.
    pub sets: Option<(SetId, u8)>,
    /// The most shares that the configured memory can hold.
    pub shares_max: u64,
    pub controls: &'a Controls,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decided {
    pub answer: Document,
    /// See [`StoredRequest::placement`].
    pub placement: Option<u64>,
}

/// The id of what was made or funded, and the answer; or the answer alone if nothing was.
pub(crate) type Outcome = Result<(Id, Document), Document>;

/// A batch in progress. Each request sees the rows as the requests before it left them.
pub(crate) struct LedgerBatch<'a> {
    pub rows: Rows,
    pub postings: Postings,
    pub policy: &'a Policy<'a>,
    pub rng: &'a mut StdRng,
    /// The coupons that the current request named and the ledger does not have.
    pub unposted: Vec<Unposted>,
    /// Whether small envelopes share logs.
    pub should_bundle: bool,
    pub bundle: Option<OpenBundle>,
}

pub fn decide(
    requests: &[LedgerRequest],
    rows: Rows,
    policy: &Policy,
    rng: &mut StdRng,
) -> (Postings, Vec<Decided>) {
    let (postings, should_bundle) = (Postings::after(&rows), seating::should_bundle(requests));
    let mut batch = LedgerBatch {
        postings,
        rows,
        policy,
        rng,
        unposted: Vec::new(),
        should_bundle,
        bundle: None,
    };
    let mut decided = Vec::with_capacity(requests.len());
    for (index, request) in requests.iter().enumerate() {
        let placement = decided.push_mut(batch.decide(request)).placement;
        if placement.is_some_and(|id| id != batch.postings.counters.batch) {
            batch.postings.replayed.push(request.clone());
        }
        if !batch.unposted.is_empty() {
            batch.postings.coupons.unposted.insert(index, std::mem::take(&mut batch.unposted));
        }
    }
    batch.close_bundle();
    (batch.postings, decided)
}

impl LedgerBatch<'_> {
    fn decide(&mut self, request: &LedgerRequest) -> Decided {
        let fingerprint = request.action.fingerprint();
        // A caller refunds its payment after some refusals, which is wrong if the payment has
        // funded an envelope. So `payment_used` comes before those refusals.
        let used = self.payment_used(&request.action);
        if let Some(first) = request.key.as_ref().and_then(|key| self.rows.requests.get(key)) {
            if first.fingerprint != fingerprint {
                let answer = Refusal::from(Code::IdempotencyConflict).into();
                return Decided { answer, placement: None };
            }
            if let Some(answer) = first.refusal_if_purged() {
                return used.unwrap_or(Decided { answer, placement: None });
            }
            // A remembered refusal is out of date once another key has used its payment.
            let Decided { answer, placement } =
                used.filter(|_| first.id.is_none()).unwrap_or_else(|| Decided {
                    answer: first.answer.clone(),
                    placement: first.placement,
                });
            let replayed = answer == first.answer;
            return Decided { answer: Document { replayed, ..answer }, placement };
        }
        if let Some(used) = used {
            self.remember(request, fingerprint, &used.answer, None);
            return used;
        }

        let blocked = &self.policy.controls.blocked;
        let result = match &request.action {
            action if action.spender().is_some_and(|user| blocked.contains(user)) => {
                Err(Refusal::from(Code::Blocked).into())
            }
            Action::Deposit(user, transfer) => self.transfer(EntryKind::Deposit, *user, transfer),
            Action::Withdraw(user, transfer) => {
                self.transfer(EntryKind::Withdrawal, *user, transfer)
            }
            Action::Coupon(action) => self.coupon(action, request.key.is_none()),
            Action::Amend(request) => self.amend(request),
            Action::Sale(sale) => self.open_sale(sale),
            Action::Send(send) => self.send(send, request.key.is_none()),
        };
        let (id, answer) = result.map_or_else(|it| (None, it), |(id, answer)| (Some(id), answer));
        let placement = self.remember(request, fingerprint, &answer, id);
        Decided { answer, placement }
    }

    /// Stores a final answer under the request's key. Returns the placement of its new log, if any.
    fn remember(
        &mut self,
        request: &LedgerRequest,
        fingerprint: [u8; 16],
        answer: &Document,
        id: Option<Id>,
    ) -> Option<u64> {
        let has_log = id.is_some() && matches!(request.action, Action::Send(_) | Action::Sale(_));
        let placement = has_log.then_some(self.postings.counters.batch);
        let is_remembered = !matches!(answer.status, 400 | 429 | 500..);
        if let Some(key) = request.key.clone().filter(|_| is_remembered) {
            let answer = answer.clone();
            let payment_id = id.and(request.action.payment_id()).cloned();
            let stored = StoredRequest { key, fingerprint, answer, id, payment_id, placement };
            self.rows.requests.insert(stored.key.clone(), stored.clone());
            self.postings.requests.push(stored);
        }
        placement
    }

    /// The id of a new envelope or sale.
    pub fn next_id(&mut self, set: SetId, kind: Kind) -> Id {
        Id::new(self.policy.now, set, kind, self.take_serial(kind))
    }

    pub fn take_serial(&mut self, kind: Kind) -> u64 {
        self.postings.counters.take_serial(kind, self.rows.writer)
    }

    pub fn next_ledger_id(&mut self) -> Id {
        self.postings.counters.take_ledger_id(self.policy.now, self.rows.writer)
    }

    pub fn post(&mut self, entry: Entry) {
        let effect = entry.effect();
        if self.rows.wallets.contains_key(&entry.user) {
            self.postings.wallets.entry(entry.user).or_default().add(effect);
        }
        let is_covered =
            || self.rows.wallets.contains_key(&entry.user) && self.balance(&entry.user) >= 0;
        assert!(effect.balance >= 0 || is_covered(), "funds are locked and checked before a debit");
        self.postings.events.push(Event::Entry(entry));
    }
}
