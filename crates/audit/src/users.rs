//! Checks each user's rows and inbox: the entries must be those of the feed, and the wallet their sum,
//! with that of the user's purged entries.

use std::{cell::RefCell, collections::BTreeMap, ops::Range};

use ahash::AHashSet;
use futures_util::future::try_join_all;
use hongbao_mysql::{
    Failure,
    audit::{
        ledger::{CHUNK_ROWS, RawUser},
        users::{self, EntryRow, SLOTS_END, Span},
    },
};
use hongbao_rules::{
    format::{Entry, SLOTS, Slot, slot_of},
    ledger::{InboxKey, Waiting},
};
use hongbao_types::{Id, Wallet};

use crate::{Audit, checksum::Checksum, report::Subject};

/// One user, at the instant when their span of slots was read.
#[derive(Default)]
struct Account {
    row: Option<Wallet>,
    /// Of the entries that the row should include.
    sum: Wallet,
    /// Of the credits that it should not include yet.
    waiting: i64,
}

type Accounts = BTreeMap<(Slot, RawUser), Account>;
type SharedChecksum<'a> = RefCell<&'a mut Checksum>;

impl Audit<'_> {
    pub(super) async fn check_users(&self, checksum: &mut Checksum) -> Result<(), Failure> {
        let (checksum, readers) = (&RefCell::new(checksum), self.sources().readers);
        let start = |reader| match reader == readers {
            true => SLOTS_END,
            false => reader * u32::from(SLOTS) / readers,
        };
        let shares = (0..readers).map(|reader| start(reader)..start(reader + 1));
        try_join_all(shares.map(|slots| self.check_slots(slots, checksum))).await.map(drop)
    }

    async fn check_slots(
        &self,
        mut slots: Range<u32>,
        checksum: &SharedChecksum<'_>,
    ) -> Result<(), Failure> {
        while !slots.is_empty() {
            let mut span = self.read(|| users::span(self.sources().ledger, slots.clone())).await?;
            self.report.borrow_mut().checked.wallets += span.wallets.len() as u64;
            let with_row = |(key, row)| (key, Account { row: Some(row), ..Account::default() });
            let mut accounts: Accounts = span.wallets.drain(..).map(with_row).collect();
            for (key, sums) in span.purged.drain(..) {
                self.totals.borrow_mut().remove_sums(&key.1, sums.wallet());
                accounts.entry(key).or_default().sum = sums.wallet();
            }
            let waiting = self.check_inbox(&span, &mut accounts, checksum);
            self.check_rows(&span, &waiting, &mut accounts, checksum).await?;
            accounts.iter().for_each(|((_, user), account)| account.check(self, user));
            slots.start = span.slots.end;
        }
        Ok(())
    }

    /// Returns the numbers of the entries in the inbox.
    fn check_inbox(
        &self,
        span: &Span,
        accounts: &mut Accounts,
        checksum: &SharedChecksum<'_>,
    ) -> AHashSet<u64> {
        let mut numbers = AHashSet::new();
        for waiting @ Waiting { row, .. } in &span.inbox {
            let is_posted =
                |entries: &Vec<(u64, Entry)>| entries.iter().all(|(event, _)| *event <= span.as_of);
            let Some(entries) = waiting.entries(None).filter(is_posted) else {
                let InboxKey { slot, batch, start, .. } = row.key();
                let problem = format!(
                    "the inbox's row of slot {slot}, batch {batch} and start {start} is malformed"
                );
                self.found(Subject::default(), problem);
                continue;
            };
            self.report.borrow_mut().checked.unfolded += entries.len() as u64;
            for (event, entry) in entries {
                let account = accounts.entry((row.slot, entry.user.as_bytes().into())).or_default();
                match row.is_applied {
                    true => account.add(&entry),
                    false => account.waiting = account.waiting.wrapping_add(entry.effect().balance),
                }
                self.count_entry(event, &entry, checksum);
                numbers.insert(event);
            }
        }
        numbers
    }

    /// The rows are read after the inbox, so they may include entries that have been folded since.
    async fn check_rows(
        &self,
        span: &Span,
        waiting: &AHashSet<u64>,
        accounts: &mut Accounts,
        checksum: &SharedChecksum<'_>,
    ) -> Result<(), Failure> {
        let (database, mut last, mut in_both) =
            (self.sources().ledger, None::<EntryRow>, BTreeMap::new());
        loop {
            let mut rows =
                self.read(|| users::entries(database, &span.slots, last.as_ref())).await?;
            for row @ EntryRow { slot, event, user, .. } in &rows {
                match row.entry.as_ref().filter(|_| *slot == slot_of(user)) {
                    None => self.found(subject(row), "an entry is malformed"),
                    Some(_) if waiting.contains(event) => _ = in_both.insert(*event, subject(row)),
                    Some(entry) if *event <= span.as_of => {
                        accounts.entry((*slot, user.clone())).or_default().add(entry);
                        self.count_entry(*event, entry, checksum);
                    }
                    Some(_) if self.has_passed(|counters| counters.events >= *event).await? => {}
                    Some(_) => self
                        .found(subject(row), "an entry has a number that the feed has not reached"),
                }
            }
            if rows.len() < CHUNK_ROWS {
                break;
            }
            last = rows.pop();
        }
        if !in_both.is_empty() {
            let inbox = self.read(|| users::inbox(database, &span.slots)).await?;
            let still_waiting = inbox.iter().filter_map(|row| row.entries(None)).flatten();
            for subject in still_waiting.filter_map(|(event, _)| in_both.remove(&event)) {
                self.found(subject, "an entry is doubled: it is a row, and is still in the inbox");
            }
        }
        Ok(())
    }

    fn count_entry(&self, event: u64, entry: &Entry, checksum: &SharedChecksum<'_>) {
        if entry.at < self.scope.removed.time() {
            // A purge has yet to remove this row.
            self.totals.borrow_mut().remove_sums(entry.user.as_bytes(), entry.effect());
        } else if event <= self.cut.events {
            checksum.borrow_mut().remove(entry.source, Some(&entry.user), (event, entry));
            self.report.borrow_mut().checked.entries += 1;
            self.advance(1);
        }
    }
}

impl Account {
    /// Entries are sorted by kind and not by time, so a partial sum may overflow.
    fn add(&mut self, entry: &Entry) {
        let effect = entry.effect();
        self.sum.add(Wallet { balance: 0, ..effect });
        self.sum.balance = self.sum.balance.wrapping_add(effect.balance);
    }

    fn check(&self, audit: &Audit, user: &[u8]) {
        let due = self.sum.balance.wrapping_add(self.waiting);
        let problem = match self.row {
            _ if self.row.unwrap_or_default() == self.sum && due >= 0 => return,
            None => "the wallet is missing".into(),
            Some(Wallet { balance, .. }) if balance != self.sum.balance || due < 0 => {
                format!(
                    "the balance is {}, and the entries add up to {due}",
                    balance.wrapping_add(self.waiting)
                )
            }
            Some(_) => "the wallet's totals sent and received are not those of the entries".into(),
        };
        audit.found(Subject::user(user), problem);
    }
}

fn subject(row: &EntryRow) -> Subject {
    Id::from_bits(row.source).map(Subject::from).unwrap_or_default().and_user(&row.user)
}
