//! The inbox, where entries wait until they are folded into rows.
//!
//! A commit writes one row for each slot, however many of the slot's users it pays. So a user's
//! wallet is their row of `wallet_rows`, plus their entries in the inbox that are not applied.
//!
//! An entry is **applied** if its commit had locked the wallet, and has changed the wallet's row
//! too. Every debit is. So the row never shows more than its user has, and a debit that the row
//! covers need not look in the inbox. A debit that spends waiting credits takes the row below zero
//! until they are folded.
//!
//! [Notes](Note) take the same way, and become rows beside their user's entries.

use ahash::AHashMap;
use hongbao_types::{Id, Step, Time, UserId, Wallet};

use super::Postings;
use crate::format::{Block, Entry, Event, Packer, SLOTS, Slot, slot_of};

/// An event that moves no money, and that must be found by its user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note {
    pub kind: NoteKind,
    pub user: UserId,
    pub source: Id,
    /// The order's, in its sale.
    pub number: u32,
    pub at: Time,
}

/// The stored numbers never change, and are above those of all entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    Order = 100,
    Luckiest = 101,
}

impl Note {
    pub fn of(event: &Event) -> Option<Self> {
        let (kind, user, number) = match event {
            Event::Sale(event) if event.step == Step::Held => {
                (NoteKind::Order, event.order.1, event.order.0)
            }
            Event::Finished(event) => (NoteKind::Luckiest, event.finish.luckiest?.0, 0),
            _ => return None,
        };
        Some(Self { kind, user, source: event.source(), number, at: event.at() })
    }
}

/// Whose inbox an event goes to, if anyone's.
fn owner(event: &Event) -> Option<&UserId> {
    match event {
        Event::Entry(entry) => Some(&entry.user),
        _ => Note::of(event).and(event.user()),
    }
}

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
    pub notes: Vec<(Slot, u64, Note)>,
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
        let chunks = (0..).step_by(Block::EVENTS_MAX).zip(self.events.chunks(Block::EVENTS_MAX));
        let block = |(start, events): (u32, &[Event])| {
            Block::pack((start..start + events.len() as u32).zip(events))
        };
        chunks.map(block).collect()
    }

    /// How many entries and notes go to the inbox.
    pub fn inbox_count(&self) -> usize {
        self.events.iter().filter_map(owner).count()
    }

    /// Every entry and note, in the order of the table. The events are read in their own order, since a large
    /// round does not fit in the CPU's cache.
    pub fn inbox_rows(&self) -> Vec<InboxRow> {
        let expected = self.events.len().div_ceil(SLOTS.into()) * 5 / 4;
        let mut groups = AHashMap::<(Slot, bool), Vec<Packer>>::new();
        for (offset, event) in (0..).zip(&self.events) {
            let Some(user) = owner(event) else { continue };
            let place = (slot_of(user.as_bytes()), self.wallets.contains_key(user));
            let packers = groups.entry(place).or_default();
            if packers.last().is_none_or(|last| last.block.count as usize == Block::EVENTS_MAX) {
                packers.push(Packer::new(offset, expected));
            }
            packers.last_mut().expect("one has room").push(offset, event);
        }
        let batch = self.counters.batch;
        let rows = groups.into_iter().flat_map(|((slot, is_applied), packers)| {
            packers.into_iter().map(move |it| InboxRow { slot, is_applied, batch, block: it.block })
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable_by_key(InboxRow::key);
        rows
    }
}

impl Waiting {
    /// The entries and notes with their numbers in the feed: all of them, or one user's. `None` if the
    /// row is malformed.
    pub fn events(&self, user: Option<&UserId>) -> Option<Vec<(u64, Event)>> {
        let (block, first_event) = (&self.row.block, self.first_event?);
        let events = user.map_or_else(|| block.unpack(), |user| block.unpack_for(user))?;
        let numbered = |(offset, event): (u32, Event)| {
            owner(&event).filter(|user| slot_of(user.as_bytes()) == self.row.slot)?;
            Some((first_event.checked_add(u64::from(offset))?, event))
        };
        events.into_iter().map(numbered).collect()
    }

    /// The same without the notes.
    pub fn entries(&self, user: Option<&UserId>) -> Option<Vec<(u64, Entry)>> {
        let entry = |(number, event): (u64, Event)| Some((number, event.into_entry()?));
        Some(self.events(user)?.into_iter().filter_map(entry).collect())
    }
}

impl Fold {
    /// How many rows it writes besides wallets.
    pub fn rows(&self) -> usize {
        self.entries.len() + self.notes.len()
    }

    /// A malformed row is left out, and stays in the inbox for the audit to name.
    pub fn of(rows: &[Waiting]) -> Self {
        let mut fold = Self::default();
        let mut entries = Vec::new();
        for waiting @ Waiting { row, .. } in rows {
            let Some(found) = waiting.events(None) else { continue };
            fold.taken.push(row.key());
            for (number, event) in found {
                fold.notes.extend(Note::of(&event).map(|note| (row.slot, number, note)));
                entries.extend(event.into_entry().map(|it| (row.slot, row.is_applied, number, it)));
            }
        }
        fold.notes.sort_unstable_by(|a, b| (a.0, &a.2.user, a.1).cmp(&(b.0, &b.2.user, b.1)));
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
