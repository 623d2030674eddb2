//! The inbox, where entries wait until they are folded into rows.
//!
//! A commit writes one row for each slot, however many of the slot's users it pays. So a user's
//! wallet is their row of `wallet_rows`, plus their entries in the inbox that are not applied.
//!
//! An entry is **applied** if its commit had locked the wallet, and has changed the wallet's row
//! too. Every debit is. So the row never shows more than its user has, and a debit that the row
//! covers need not look in the inbox. A debit that spends waiting credits takes the row below zero
//! until they are folded.

use hongbao_types::{UserId, Wallet};

use super::Postings;
use crate::format::{Block, Entry, Event, Slot, slot_of};

/// The key of an inbox row. Folding goes through the rows in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct InboxKey {
    pub slot: Slot,
    pub is_applied: bool,
    pub batch: u64,
    pub start: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InboxRow {
    pub slot: Slot,
    pub is_applied: bool,
    pub batch: u64,
    pub block: Block,
}

/// An inbox row whose commit is done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    pub row: InboxRow,
    /// The number in the feed of its commit's first event. `None` if the commit's row is missing.
    pub first_event: Option<u64>,
}

/// One transaction that replaces inbox rows with what they stand for.
#[derive(Clone, Debug, Default)]
pub struct Fold {
    /// The transaction must fail unless it deletes every one of these.
    pub taken: Vec<InboxKey>,
    /// With their slots and their numbers in the feed, in the order of the table.
    pub entries: Vec<(Slot, u64, Entry)>,
    /// What to add to each wallet, in the order in which wallets are locked.
    pub wallets: Vec<(Slot, UserId, Wallet)>,
}

impl InboxRow {
    pub fn key(&self) -> InboxKey {
        InboxKey {
            slot: self.slot,
            is_applied: self.is_applied,
            batch: self.batch,
            start: self.block.start,
        }
    }
}

impl Postings {
    pub fn feed_blocks(&self) -> Vec<Block> {
        let (count, size) = (self.events.len() as u32, Block::EVENTS_MAX);
        let block = |start: u32| self.pack(start..count.min(start + size as u32));
        (0..count).step_by(size).map(block).collect()
    }

    /// Every entry, in the order of the table.
    pub fn inbox_rows(&self) -> Vec<InboxRow> {
        let place = |(offset, event): (u32, &Event)| {
            let user = &event.entry()?.user;
            Some((slot_of(user.as_bytes()), self.wallets.contains_key(user), offset))
        };
        let mut places: Vec<_> = (0..).zip(&self.events).filter_map(place).collect();
        places.sort_unstable_by_key(|&(slot, is_applied, offset)| {
            u64::from(slot) << 33 | u64::from(is_applied) << 32 | u64::from(offset)
        });
        let groups = places.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        let row = |places: &[(Slot, bool, u32)]| {
            let block = self.pack(places.iter().map(|&(.., offset)| offset));
            InboxRow {
                slot: places[0].0,
                is_applied: places[0].1,
                batch: self.counters.batch,
                block,
            }
        };
        groups.flat_map(|group| group.chunks(Block::EVENTS_MAX)).map(row).collect()
    }

    fn pack(&self, offsets: impl ExactSizeIterator<Item = u32>) -> Block {
        Block::pack(offsets.map(|offset| (offset, &self.events[offset as usize])))
    }
}

impl Waiting {
    /// The entries with their numbers in the feed: all of them, or one user's. `None` if the row is
    /// malformed.
    pub fn entries(&self, user: Option<&UserId>) -> Option<Vec<(u64, Entry)>> {
        let (block, first_event) = (&self.row.block, self.first_event?);
        let events = user.map_or_else(|| block.unpack(), |user| block.unpack_for(user))?;
        let numbered = |(offset, event)| match event {
            Event::Entry(entry) if slot_of(entry.user.as_bytes()) == self.row.slot => {
                Some((first_event.checked_add(u64::from(offset))?, entry))
            }
            _ => None,
        };
        events.into_iter().map(numbered).collect()
    }
}

impl Fold {
    /// A malformed row is left out, and stays in the inbox for the audit to name.
    pub fn of(rows: &[Waiting]) -> Self {
        let mut fold = Self::default();
        let mut entries = Vec::new();
        for waiting @ Waiting { row, .. } in rows {
            let Some(found) = waiting.entries(None) else { continue };
            fold.taken.push(row.key());
            entries.extend(
                found.into_iter().map(|(event, entry)| (row.slot, row.is_applied, event, entry)),
            );
        }
        // Entries are large, so references to them are sorted.
        let mut sorted: Vec<_> = entries.iter().collect();
        sorted
            .sort_unstable_by_key(|(slot, _, event, entry)| (slot, &entry.user, entry.kind, event));
        for &(slot, is_applied, event, ref entry) in sorted {
            match fold.wallets.last_mut() {
                _ if is_applied => {}
                Some((_, user, change)) if *user == entry.user => change.add(entry.effect()),
                _ => fold.wallets.push((slot, entry.user, entry.effect())),
            }
            fold.entries.push((slot, event, entry.clone()));
        }
        fold
    }
}
