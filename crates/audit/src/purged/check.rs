//! Reads the files for the audit, and checks what the ledger keeps in place of them.

use ahash::RandomState;
use hongbao_mysql::{
    Failure,
    purge::export::{Line, Table},
};
use hongbao_rules::format::{Entry, Event, SLOTS, slot_of};
use hongbao_types::{Flow, Wallet};

use super::{EventLine, FEED, LATE, Lines, Scope};
use crate::{Audit, report::Subject};

/// This much of a file counts as one read, after which the audit shows its progress and may rest.
const CHUNK_BYTES: usize = 1 << 20;

/// Each is what the files have, less what the ledger says that they have. All must end at zero.
pub struct Totals {
    hasher: RandomState,
    /// For each slot: the removed entries, less their users' rows of `purged_sums`.
    slots: Vec<u64>,
    /// The flows of the filed days, less the change in the statement's opening sums.
    flow: Flow,
    /// The hashes of the late events, less those of the old events in the feed.
    late: u64,
}

impl Totals {
    pub fn new(hasher: &RandomState) -> Self {
        Self {
            hasher: hasher.clone(),
            slots: vec![0; SLOTS.into()],
            flow: Flow::default(),
            late: 0,
        }
    }

    /// Notes an entry of the feed, or of its files.
    pub fn add_entry(&mut self, entry: &Entry, scope: &Scope) {
        if (scope.floor.time()..scope.filed.time()).contains(&entry.at) {
            self.flow.add(entry.flow().unwrap_or_default());
        }
        if entry.at < scope.removed.time() {
            self.count(entry.user.as_bytes(), entry.effect(), 1);
        }
    }

    /// Notes what the ledger has for the removed entries of a user: their sums, or a row not yet removed.
    pub fn remove_sums(&mut self, user: &[u8], sums: Wallet) {
        self.count(user, sums, u64::MAX);
    }

    /// The totals' amounts stop at a limit, so they cannot be compared by sums.
    fn count(&mut self, user: &[u8], Wallet { balance, sent, received }: Wallet, times: u64) {
        let numbers = [balance.cast_unsigned(), sent.count, received.count].into_iter().enumerate();
        let weigh =
            |(n, number): (usize, u64)| number.wrapping_mul(self.hasher.hash_one((user, n)) | 1);
        let weight = numbers.map(weigh).fold(0, u64::wrapping_add);
        let sum = &mut self.slots[usize::from(slot_of(user))];
        *sum = sum.wrapping_add(weight.wrapping_mul(times));
    }

    /// Notes an old event that is still in the feed.
    pub fn remove_late(&mut self, number: u64, event: &Event) {
        self.late = self.late.wrapping_sub(self.hasher.hash_one((number, event)));
    }
}

impl Audit<'_> {
    /// Gives each filed row of a table to `check`, which returns `None` if the row is malformed.
    pub(crate) async fn each_filed_row(
        &self,
        table: Table,
        mut check: impl FnMut(&Line) -> Option<()>,
    ) -> Result<(), Failure> {
        for folder in self.scope.folders {
            let mut lines = folder.lines(table.name)?;
            while let Some(line) = lines.next() {
                check(&line?).ok_or_else(|| lines.malformed())?;
                self.pause_between_chunks(&mut lines).await?;
            }
        }
        Ok(())
    }

    /// Gives `check` the events up to the boundary. With no database, the late ones follow.
    pub(crate) async fn each_filed_event(
        &self,
        mut check: impl FnMut(u64, &Event),
    ) -> Result<(), Failure> {
        let Scope { floor, filed, folders, .. } = self.scope;
        let mut seen = floor.events;
        for folder in folders {
            let mut lines = folder.lines(FEED)?;
            while let Some(line) = lines.next() {
                let EventLine { number, event } = line?;
                if number != seen + 1 {
                    self.found(
                        Subject::default(),
                        format!("the files have event {number} after {seen}"),
                    );
                }
                seen = number;
                check(number, &event);
                self.pause_between_chunks(&mut lines).await?;
            }
        }
        if seen != filed.events {
            self.found(
                Subject::default(),
                format!("the files end at event {seen}, and not at {}", filed.events),
            );
        }
        let Some(latest) = folders.last() else { return Ok(()) };
        let mut lines = latest.lines(LATE)?;
        while let Some(line) = lines.next() {
            let EventLine { number, event } = line?;
            if self.sources.is_none() {
                check(number, &event);
            } else {
                let totals = &mut *self.totals.borrow_mut();
                totals.late = totals.late.wrapping_add(totals.hasher.hash_one((number, &event)));
            }
            self.pause_between_chunks(&mut lines).await?;
        }
        Ok(())
    }

    pub(crate) async fn pause_between_chunks<T>(
        &self,
        lines: &mut Lines<T>,
    ) -> Result<(), Failure> {
        if lines.bytes_since_pause < CHUNK_BYTES {
            return Ok(());
        }
        lines.bytes_since_pause = 0;
        self.pause().await
    }

    /// Call once everything has been read.
    pub(crate) fn explain_totals(&self) {
        let (Scope { floor, filed, removed, folders }, totals) = (self.scope, self.totals.borrow());
        if folders.is_empty() {
            return;
        }
        let sum = |flows: [Flow; 3], mut sum: Flow| {
            flows.into_iter().for_each(|flow| sum.add(flow));
            sum
        };
        if sum(floor.opening_flows(), totals.flow) != sum(filed.opening_flows(), Flow::default()) {
            self.found(
                Subject::default(),
                "the statement's opening sums are not those of the files",
            );
        }
        if totals.late != 0 {
            self.found(
                Subject::default(),
                "the late events in the files are not those in the feed",
            );
        }
        // Only an audit from the very beginning has seen every removed entry.
        if floor.day == 0 && removed.day > 0 {
            for (slot, _) in totals.slots.iter().enumerate().filter(|(_, sum)| **sum != 0) {
                let problem =
                    format!("in slot {slot}, `purged_sums` is not the sum of the files' entries");
                self.found(Subject::default(), problem);
            }
        }
    }
}
