//! Folds the inbox into rows of entries and wallets. Any number of daemons may do so at once.
//!
//! The inbox is read without locks. The transaction then deletes the rows that were read, and fails
//! if one is gone. So no entry is folded twice, even after a commit in doubt.

use super::{Failure, InboxStorage};
use crate::{
    format::Slot,
    ledger::{Fold, InboxKey, Waiting},
};

/// Bounds one transaction, and so the time for which a debit may wait for a wallet's lock.
const FOLD_ENTRIES_MAX: u32 = 8_192;
/// A transaction that failed may have been too large for a slow disk, so the next is smaller.
const FOLD_ENTRIES_MIN: u32 = 128;

/// Sweeps the slots in order, so that each transaction writes to neighbouring leaves.
pub struct Folder {
    after: InboxKey,
    entries_max: u32,
}

/// What one step of a sweep did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Folded {
    pub entries: usize,
    /// Inbox rows that stay, because they are malformed or their entries have rows already.
    pub bad_rows: usize,
    /// Whether the sweep has ended, so that the next step begins again at slot 0.
    pub is_at_end: bool,
}

impl Folder {
    pub fn starting_at(slot: Slot) -> Self {
        // No batch has the number 0, so this key is before all those of the slot.
        Self { after: InboxKey { slot, ..InboxKey::default() }, entries_max: FOLD_ENTRIES_MAX }
    }

    /// Where the next step begins.
    pub fn slot(&self) -> Slot {
        self.after.slot
    }

    /// [`Failure::Rejected`] usually means that another daemon is folding the same slots.
    pub async fn step(&mut self, storage: &impl InboxStorage) -> Result<Folded, Failure> {
        let (rows, is_at_end) = storage.waiting(self.after, self.entries_max).await?;
        let last = rows.last().filter(|_| !is_at_end);
        self.after = last.map_or_else(InboxKey::default, |last| last.row.key());
        let result = fold_rows(storage, &rows).await;
        let next = if result.is_ok() {
            self.entries_max + self.entries_max / 8
        } else {
            self.entries_max / 2
        };
        self.entries_max = next.clamp(FOLD_ENTRIES_MIN, FOLD_ENTRIES_MAX);
        Ok(Folded { is_at_end, ..result? })
    }
}

/// Folds these rows. If one has an entry that is a row already, the others are folded without it.
pub async fn fold_rows(storage: &impl InboxStorage, rows: &[Waiting]) -> Result<Folded, Failure> {
    let (mut folded, mut parts) = (Folded::default(), vec![rows]);
    while let Some(part) = parts.pop() {
        let fold = Fold::of(part);
        let result = if fold.taken.is_empty() { Ok(()) } else { storage.fold(&fold).await };
        match result {
            Ok(()) => {
                folded.entries += fold.rows();
                folded.bad_rows += part.len() - fold.taken.len();
            }
            Err(Failure::Rejected { is_duplicate: true, .. }) if part.len() == 1 => {
                folded.bad_rows += 1
            }
            Err(Failure::Rejected { is_duplicate: true, .. }) => {
                parts.extend(part.chunks(part.len().div_ceil(2)))
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(folded)
}
