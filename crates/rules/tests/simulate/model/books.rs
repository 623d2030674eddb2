//! The ledger as one clerk would keep it: one request at a time, and each debt paid once.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use hongbao_rules::{
    format::{Entry, EntryKey, Event},
    ledger::{Action, CouponAction, Decided, LedgerRequest, Postings},
};
use hongbao_types::{
    Amount, Code, Document, EntryKind, Id, IdempotencyKey, NewAmendment, Problem, Step, Text, Time,
    UserId,
};

use super::{
    Verdict,
    amendments::{Amendments, number_in},
    coupons::{Coupons, Movement},
    rule,
};
use crate::ledger::Ledger;

/// What the books showed while a transaction read its rows. Its requests are judged by this.
pub struct Snapshot {
    commits: u64,
    balances: BTreeMap<UserId, i64>,
}

#[derive(Default)]
pub struct Books {
    /// What was paid for each envelope when it was sent.
    pub sent: BTreeMap<Id, i64>,
    /// Each step of a sale's order that is not yet in the feed, by sale and sequence. It has the
    /// order's number and the quantity.
    pub unpublished: BTreeMap<(Id, u64), (u32, u32, Step)>,
    pub amendments: Amendments,
    pub coupons: Coupons,
    balances: BTreeMap<UserId, i64>,
    /// These two also have the commit that stored each item.
    answers: HashMap<IdempotencyKey, (Action, Document, u64)>,
    payments: HashMap<Text, u64>,
    commits: u64,
    feed: Vec<Event>,
    /// Committed in a page, and not yet posted.
    owed: BTreeMap<EntryKey, Entry>,
}

/// What other transactions committed between one transaction's read and its commit.
struct Unseen {
    commits: Range<u64>,
    gains: BTreeMap<UserId, i64>,
}

impl Unseen {
    fn balance(&self, user: UserId, books: &Books) -> i64 {
        books.balance(user) - self.gains.get(&user).unwrap_or(&0)
    }
}

pub fn code_of(answer: &Document) -> Option<Code> {
    serde_json::from_slice::<Problem>(&answer.body).ok().map(|problem| problem.code)
}

/// An amendment also carries what its daemon has seen of the envelope, which a repeat may see changed.
fn is_same(first: &Action, again: &Action) -> bool {
    match (first, again) {
        (Action::Amend(a), Action::Amend(b)) => {
            (a.envelope, &a.changes) == (b.envelope, &b.changes)
        }
        _ => first == again,
    }
}

impl Books {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { commits: self.commits, balances: BTreeMap::new() }
    }

    /// The transaction is reading this user's money now.
    pub fn note_balance(&self, user: UserId, snapshot: &mut Snapshot) {
        snapshot.balances.insert(user, self.balance(user));
    }

    pub fn gained_since(&self, user: UserId, snapshot: &Snapshot) -> i64 {
        self.balance(user) - snapshot.balances[&user]
    }

    /// Ends a commit, once its events have been judged.
    pub fn published(&mut self, events: &[Event]) {
        self.feed.extend_from_slice(events);
        self.commits += 1;
    }

    pub fn owe(&mut self, entry: Entry) -> Verdict {
        rule(self.owed.insert(entry.key(), entry).is_none(), "two debts have one key")
    }

    pub fn settled(&mut self, events: &[Event]) {
        for event in events.iter().filter_map(Event::sale) {
            let due = self.unpublished.remove(&(event.sale, event.sequence));
            assert_eq!(
                Some((event.order.0, event.order.2, event.step)),
                due,
                "an event that is not due"
            );
        }
        for entry in events.iter().filter_map(Event::entry) {
            let owed = self.owed.remove(&entry.key());
            assert_eq!(Some(entry), owed.as_ref(), "a credit that is not owed");
            self.post(entry);
        }
    }

    pub fn finished(&mut self, postings: &Postings, now: Time) {
        let mut entries = postings.entries();
        for (row, answer) in &postings.finished_amendments {
            let due = self.amendments.finish(row, answer, now);
            if let Some(due) = due.unwrap_or_else(|broken| panic!("{broken}: {row:?}")) {
                assert_eq!(entries.next(), Some(&due), "a refused top-up goes back whole");
                self.post(&due);
            }
        }
        assert_eq!(entries.next(), None, "a top-up that landed was given back");
    }

    /// What the caller of an amendment hears is final, and tells it where its money is.
    pub fn check_amendment_answer(
        &self,
        envelope: Id,
        key: &IdempotencyKey,
        changes: &NewAmendment,
        answer: &Document,
    ) {
        let is_own = |action: &Action| matches!(action, Action::Amend(it) if it.envelope == envelope && it.changes == *changes);
        let accepted = self.answers.get(key).filter(|it| is_own(&it.0) && it.1.status < 300);
        let is_true = match (accepted, code_of(answer)) {
            // These are not stored, so another copy of the request may have been accepted since.
            (_, Some(Code::Busy | Code::Unknown | Code::InvalidRequest)) => true,
            (Some((_, first, _)), _) => {
                self.amendments.status(envelope, number_in(first)) == Some(answer.status)
            }
            (None, Some(Code::SoldOut | Code::Expired | Code::Cancelled)) => {
                changes.payment_id.is_none()
            }
            (None, code) => code.is_some(),
        };
        assert!(is_true, "not what became of the amendment: {changes:?} got {answer:?}");
    }

    pub fn expired(&mut self, postings: &Postings, now: Time) {
        for hold in postings.coupons.redemptions.values() {
            self.coupons.swept(hold, now).unwrap_or_else(|broken| panic!("{broken}: {hold:?}"));
        }
        for entry in postings.entries() {
            self.coupons.expired(entry, now).unwrap_or_else(|broken| panic!("{broken}: {entry:?}"));
            self.post(entry);
        }
    }

    fn post(&mut self, entry: &Entry) {
        let balance = self.balances.entry(entry.user).or_default();
        match entry.coupon {
            Some(template) => self.coupons.issue(entry, template, self.commits),
            None if entry.external => {}
            None => *balance += entry.amount,
        }
        assert!(*balance >= 0, "overdrawn by {entry:?}");
    }

    fn balance(&self, user: UserId) -> i64 {
        self.balances.get(&user).copied().unwrap_or(0)
    }

    pub fn decided(
        &mut self,
        requests: &[LedgerRequest],
        decided: &[Decided],
        events: &[Event],
        snapshot: &Snapshot,
        now: Time,
    ) {
        assert_eq!(requests.len(), decided.len());
        let gains = snapshot.balances.keys().map(|&user| (user, self.gained_since(user, snapshot)));
        let unseen = Unseen { commits: snapshot.commits..self.commits, gains: gains.collect() };
        self.coupons.unseen = unseen.commits.clone();
        let mut entries = events.iter().filter_map(Event::entry);
        for (request, Decided { answer, .. }) in requests.iter().zip(decided) {
            let movements = self.check(request, answer, &unseen, now);
            for due in
                movements.unwrap_or_else(|broken| panic!("{broken}: {request:?} got {answer:?}"))
            {
                let entry = entries.next().expect("a request was accepted with no entry");
                assert_eq!(
                    (entry.kind, entry.user, entry.amount, entry.external),
                    due,
                    "{request:?}"
                );
                self.post(entry);
                if entry.kind == EntryKind::Send && matches!(request.action, Action::Amend(_)) {
                    assert_eq!(self.amendments.check_debit(entry), Ok(()), "{entry:?}");
                } else if entry.kind == EntryKind::Send {
                    assert_eq!(self.sent.insert(entry.source, -entry.amount), None, "a used id");
                    self.coupons.sponsors.insert(entry.source, entry.user);
                }
            }
        }
        assert_eq!(entries.next(), None, "an entry that no request made");
    }

    /// Gives the entries that the request must have made.
    fn check(
        &mut self,
        LedgerRequest { key, action }: &LedgerRequest,
        answer: &Document,
        unseen: &Unseen,
        now: Time,
    ) -> Result<Vec<Movement>, &'static str> {
        let none_if = |holds, broken| rule(holds, broken).map(|()| Vec::new());
        let code = code_of(answer);
        if let Action::Coupon(end @ (CouponAction::Confirm(id) | CouponAction::Cancel(id, _))) =
            action
        {
            let merchant_has = unseen.balance(self.coupons.merchant_of(*id), self);
            return self.coupons.end_hold(*id, end, answer, merchant_has, now);
        }
        let key = key.clone().expect("callers make no dry runs");
        // `invalid_request` is not stored, so no unique key stops it from missing a newer commit.
        let is_invalid = code == Some(Code::InvalidRequest);
        let must_see = |commit: &u64| !(is_invalid && unseen.commits.contains(commit));
        match self.answers.get(&key).filter(|(.., commit)| must_see(commit)) {
            Some((first, ..)) if !is_same(first, action) => {
                return none_if(
                    code == Some(Code::IdempotencyConflict),
                    "a key served two requests",
                );
            }
            Some((_, first, _)) => {
                let again = Document { replayed: true, ..first.clone() };
                return none_if(*answer == again, "a repeat got another answer");
            }
            None => rule(!answer.replayed, "a first answer was called a repeat")?,
        }
        let payment = match action {
            Action::Send(it) => &it.payment_id,
            Action::Amend(it) => &it.changes.payment_id,
            _ => &None,
        };
        let is_used =
            payment.as_ref().is_some_and(|it| self.payments.get(it).is_some_and(must_see));
        rule(is_used == (code == Some(Code::PaymentUsed)), "`payment_used` goes before all else")?;
        if !is_invalid {
            self.answers.insert(key, (action.clone(), answer.clone(), self.commits));
        }

        let (kind, user, amount) = match action {
            Action::Deposit(user, it) => (EntryKind::Deposit, *user, it.amount.signed()),
            Action::Withdraw(user, it) => (EntryKind::Withdrawal, *user, -it.amount.signed()),
            // It may have been held up until its time had passed.
            Action::Send(it) if is_invalid => {
                let has_times = it.starts_at.is_some() || it.rounds.is_some();
                return none_if(has_times || it.coupon_template.is_some(), "not invalid");
            }
            Action::Sale(it) if is_invalid => {
                return none_if(it.starts_at.is_some(), "not invalid");
            }
            Action::Send(it) => (EntryKind::Send, it.sender, -it.total.signed()),
            Action::Amend(it) => {
                let added = it.changes.add_total.unwrap_or_default();
                if is_invalid {
                    let is_large = added.max(it.terms.total).units() > Amount::MAX.units() / 2;
                    let template = it.terms.coupon_template;
                    let is_late = template.is_some_and(|id| self.coupons.has_ended(id, now));
                    return none_if(
                        it.changes.expires_at.is_some() || is_large || is_late,
                        "not invalid",
                    );
                }
                if let (Some(ending), None) = (it.ending, payment) {
                    return none_if(code == Some(ending.code()), "an ended envelope was amended");
                }
                if code.is_none() {
                    self.amendments.accept(it, number_in(answer))?;
                }
                if added == Amount::ZERO {
                    return none_if(code.is_none(), "an amendment was refused");
                }
                (EntryKind::Send, it.terms.sender, -added.signed())
            }
            Action::Sale(_) => return none_if(code.is_none(), "a sale was refused"),
            Action::Coupon(action) => {
                let Some(code) = code else { return self.coupons.accepted(action, answer, now) };
                self.coupons.refused(action, code, now, |user| unseen.balance(user, self))?;
                return Ok(Vec::new());
            }
        };
        let after = unseen.balance(user, self) + amount;
        let refusal = match payment {
            Some(payment) => {
                self.payments.entry(payment.clone()).or_insert(self.commits);
                is_used.then_some(Code::PaymentUsed)
            }
            None if after < 0 => Some(Code::InsufficientFunds),
            None => (amount > 0 && after > Amount::MAX.signed()).then_some(Code::LimitReached),
        };
        rule(code == refusal, "not the answer that the books call for")?;
        if refusal.is_none() && kind != EntryKind::Send {
            let receipt: serde_json::Value =
                serde_json::from_slice(&answer.body).expect("a receipt");
            rule(receipt["balance"] == after, "a receipt shows the wrong balance")?;
        }
        Ok(Vec::from_iter(refusal.is_none().then_some((kind, user, amount, payment.is_some()))))
    }

    /// Each user's row and the entries in the inbox that are not applied must make their balance.
    pub fn check_wallets(&self, ledger: &Ledger, after: &str) {
        let mut stored: BTreeMap<_, _> =
            ledger.wallets.iter().map(|(user, wallet)| (*user, wallet.balance)).collect();
        for row in ledger.inbox.values().filter(|row| !row.is_applied) {
            for (_, event) in row.block.unpack().expect("an inbox row is whole") {
                let entry = event.entry().expect("the inbox has only entries");
                let is_cash = !entry.external && entry.coupon.is_none();
                *stored.entry(entry.user).or_default() += if is_cash { entry.amount } else { 0 };
            }
        }
        if stored == self.balances {
            return;
        }
        for &user in stored.keys().chain(self.balances.keys()) {
            let (has, due) = (stored.get(&user).copied().unwrap_or(0), self.balance(user));
            assert!(has <= due, "{after} made money: {user} has {has}, and should have {due}");
            assert!(has >= due, "{after} lost money: {user} has {has}, and should have {due}");
        }
    }

    pub fn check_end(&self, ledger: &Ledger) {
        assert!(self.owed.is_empty(), "never paid: {:?}", self.owed);
        assert!(self.unpublished.is_empty(), "never published: {:?}", self.unpublished);
        assert!(ledger.inbox.is_empty(), "never folded: {:?}", ledger.inbox);
        self.check_wallets(ledger, "the end");

        let mut stored = Vec::new();
        for (batch, block) in &ledger.feed {
            for (offset, event) in block.unpack().expect("a block of the feed is whole") {
                let number = ledger.first_events[batch] + u64::from(offset);
                assert_eq!(number, stored.len() as u64 + 1, "the feed has a gap or an overlap");
                stored.push(event);
            }
        }
        assert_eq!(stored, self.feed, "the feed is not what was committed");

        let numbered = (1..).zip(stored).filter_map(|(number, event)| {
            event.entry().map(|entry| ((entry.user, number), entry.clone()))
        });
        let entries: BTreeMap<_, _> = numbered.collect();
        assert_eq!(ledger.entries, entries, "the rows are not the feed's entries");
        for (&user, wallet) in &ledger.wallets {
            let own = entries.range((user, 0)..=(user, u64::MAX));
            let own = own.filter(|(_, entry)| entry.kind != EntryKind::Send || entry.attempt == 0);
            let count = |kind| own.clone().filter(|(_, entry)| entry.kind == kind).count() as u64;
            let due = [EntryKind::Send, EntryKind::Claim].map(count);
            assert_eq!([wallet.sent.count, wallet.received.count], due, "the totals of {user}");
        }
    }
}
