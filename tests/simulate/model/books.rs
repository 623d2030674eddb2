//! The ledger as one clerk would keep it: an order at a time, and each debt paid once.

use std::collections::{BTreeMap, HashMap, HashSet};

use hongbao::{
    domain::{
        Action, Amount, Code, Document, Entry, EntryKey, EntryKind, Event, Id, IdempotencyKey,
        Order, Problem, Step, Text, UserId, Wallet,
    },
    ledger::Decided,
};

use super::{Verdict, rule};

#[derive(Default)]
pub struct Books {
    /// What was paid for each envelope.
    pub sent: BTreeMap<Id, i64>,
    /// Each step of a sale's order that is not yet in the feed, by sale and sequence.
    pub unpublished: BTreeMap<(Id, u64), (u32, Step)>,
    balances: BTreeMap<UserId, i64>,
    answers: HashMap<IdempotencyKey, (Action, Document)>,
    payments: HashSet<Text>,
    /// Committed in a page, and not yet posted.
    owed: BTreeMap<EntryKey, Entry>,
}

impl Books {
    pub fn owe(&mut self, entry: Entry) -> Verdict {
        rule(self.owed.insert(entry.key(), entry).is_none(), "two debts have one key")
    }

    pub fn settled(&mut self, events: &[Event]) {
        for event in events.iter().filter_map(Event::sale) {
            let due = self.unpublished.remove(&(event.sale, event.sequence));
            assert_eq!(Some((event.order.0, event.step)), due, "an event that is not due");
        }
        for entry in events.iter().filter_map(Event::entry) {
            let owed = self.owed.remove(&entry.key());
            assert_eq!(Some(entry), owed.as_ref(), "a credit that is not owed");
            self.post(entry);
        }
    }

    fn post(&mut self, entry: &Entry) {
        let amount = if entry.external { 0 } else { entry.amount };
        *self.balances.entry(entry.user).or_default() += amount;
    }

    pub fn decided(&mut self, orders: &[Order], decided: &[Decided], events: &[Event]) {
        assert_eq!(orders.len(), decided.len());
        let mut entries = events.iter().filter_map(Event::entry);
        for (order, Decided { answer, .. }) in orders.iter().zip(decided) {
            if let Err(broken) = self.check(order, answer, &mut entries) {
                panic!("{broken}: {order:?} got {answer:?}");
            }
        }
        assert_eq!(entries.next(), None, "an entry that no order made");
    }

    fn check<'a>(
        &mut self,
        Order { key, action }: &Order,
        answer: &Document,
        entries: &mut impl Iterator<Item = &'a Entry>,
    ) -> Verdict {
        let code = serde_json::from_slice::<Problem>(&answer.body).ok().map(|problem| problem.code);
        let key = key.clone().expect("callers make no dry runs");
        match self.answers.get(&key) {
            Some((first, _)) if first != action => {
                return rule(code == Some(Code::IdempotencyConflict), "a key served two requests");
            }
            Some((_, first)) => {
                let again = Document { replayed: true, ..first.clone() };
                return rule(*answer == again, "a repeat got another answer");
            }
            None => {}
        }
        // One that was held up until its time had passed.
        let is_scheduled = matches!(action, Action::Send(new) if new.starts_at.is_some())
            || matches!(action, Action::Sale(new) if new.starts_at.is_some());
        if is_scheduled && code == Some(Code::InvalidRequest) {
            return Ok(());
        }
        self.answers.insert(key, (action.clone(), answer.clone()));

        let (kind, user, amount, payment) = match action {
            Action::Deposit(user, it) => (EntryKind::Deposit, *user, it.amount.signed(), &None),
            Action::Withdraw(user, it) => {
                (EntryKind::Withdrawal, *user, -it.amount.signed(), &None)
            }
            Action::Send(it) => (EntryKind::Send, it.sender, -it.total.signed(), &it.payment_id),
            Action::Sale(_) => return rule(code.is_none(), "a sale was refused"),
            Action::Coupon(_) => return Err("unexpected"),
        };
        let after = self.balances.get(&user).unwrap_or(&0) + amount;
        let refusal = match payment {
            Some(payment) => (!self.payments.insert(payment.clone())).then_some(Code::PaymentUsed),
            None if after < 0 => Some(Code::InsufficientFunds),
            None => (amount > 0 && after > Amount::MAX.signed()).then_some(Code::LimitReached),
        };
        rule(code == refusal && !answer.replayed, "not the answer that the books call for")?;
        if refusal.is_some() {
            return Ok(());
        }
        let entry = entries.next().ok_or("an order was accepted with no entry")?;
        self.post(entry);
        if kind == EntryKind::Send {
            rule(self.sent.insert(entry.source, -amount).is_none(), "two envelopes have one id")?;
        }
        let posted = (entry.kind, entry.user, entry.amount, entry.external);
        rule(posted == (kind, user, amount, payment.is_some()), "an entry differs from its order")
    }

    pub fn check_end(&self, wallets: &BTreeMap<UserId, Wallet>) {
        assert!(self.owed.is_empty(), "never paid: {:?}", self.owed);
        assert!(self.unpublished.is_empty(), "never published: {:?}", self.unpublished);
        let stored = wallets.iter().map(|(user, wallet)| (*user, wallet.balance)).collect();
        assert_eq!(self.balances, stored, "the wallets are not the sum of their entries");
    }
}
