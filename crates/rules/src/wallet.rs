//! The rules for deposits, withdrawals and balances.

use hongbao_types::{Amount, Code, Document, EntryKind, Receipt, Refusal, Transfer, UserId};

use crate::{
    format::Entry,
    ledger::batch::{LedgerBatch, Outcome},
};

/// Settlement cannot refuse a credit, so all the money there is must fit in one wallet's `BIGINT`.
pub const DEPOSITED_MAX: i64 = 9_000 * Amount::MAX.signed();

impl LedgerBatch<'_> {
    pub fn transfer(&mut self, kind: EntryKind, user: UserId, transfer: &Transfer) -> Outcome {
        self.check_readable(&user)?;
        let mut amount = transfer.amount.signed();
        if kind == EntryKind::Withdrawal {
            self.check_funds(&user, transfer.amount)?;
            amount = -amount;
        } else if self.balance(&user) + amount > Amount::MAX.signed() {
            return Err(Code::LimitReached.because("amount: the balance would pass 10^15").into());
        } else if self.rows.counters.deposited + self.postings.deposited + amount > DEPOSITED_MAX {
            let cause = "amount: all deposits less all withdrawals would pass 9 × 10^18";
            return Err(Code::LimitReached.because(cause).into());
        }
        self.postings.deposited += amount;
        let id = self.next_ledger_id();
        let entry = Entry::new(kind, id, user, amount, self.policy.now);
        self.post(Entry { reference: transfer.reference.clone(), ..entry });
        Ok((id, Document::created(&Receipt { id, balance: self.balance(&user) })))
    }

    /// Exact if the user's inbox was read. Otherwise it may be less, and still covers this batch.
    pub fn balance(&self, user: &UserId) -> i64 {
        let in_row = self.rows.wallets.get(user).copied().flatten().unwrap_or(0);
        let in_batch = self.postings.wallets.get(user).map_or(0, |change| change.balance);
        in_row + self.rows.waiting.get(user).unwrap_or(&0) + in_batch
    }

    fn check_readable(&self, user: &UserId) -> Result<(), Refusal> {
        match self.rows.unreadable.contains(user) {
            true => {
                Err(Code::Busy.because("this user's credits cannot be read; run `hongbao audit`"))
            }
            false => Ok(()),
        }
    }

    pub fn check_funds(&self, user: &UserId, amount: Amount) -> Result<(), Refusal> {
        self.check_readable(user)?;
        match self.balance(user) {
            balance if balance >= amount.signed() => Ok(()),
            balance => Err(Code::InsufficientFunds
                .because(format!("the balance is {balance}, and this needs {amount}"))),
        }
    }
}
