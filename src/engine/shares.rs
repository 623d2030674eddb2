//! The shares of one log, by position and by user, in little memory and without long pauses.

use ahash::RandomState;
use hashbrown::HashTable;

use crate::domain::{Amount, Time, UserId};

/// Shares are kept in chunks, so that growing never copies more than one.
const CHUNK_SHARES: usize = 4_096;
/// Up to here a scan is as quick as an index, and most envelopes never get further.
const SCAN_SHARES_MAX: usize = 32;
/// The index is cut into tables of about this many shares, since a table pauses while it doubles.
const TABLE_SHARES: u64 = 50_000;

#[derive(Clone, Copy)]
pub struct Kept {
    pub amount: Amount,
    pub at: Time,
    pub attempt: u32,
    /// Where its user ends in the chunk's `users`.
    user_end: u32,
}

#[derive(Default)]
struct Chunk {
    shares: Vec<Kept>,
    users: String,
}

/// Keeps half of the hash, so that a table can double without touching the shares.
struct Slot {
    hash: u32,
    position: u32,
}

struct Index {
    hasher: RandomState,
    tables: Vec<HashTable<Slot>>,
}

/// Positions count from 1.
pub struct Shares {
    chunks: Vec<Chunk>,
    len: u32,
    index: Option<Box<Index>>,
    expected: u64,
    user_bytes: usize,
}

impl Shares {
    pub fn new(expected: u64) -> Self {
        Self { chunks: Vec::new(), len: 0, index: None, expected, user_bytes: 0 }
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn get(&self, position: u32) -> (&str, &Kept) {
        let index = position as usize - 1;
        let (chunk, offset) = (&self.chunks[index / CHUNK_SHARES], index % CHUNK_SHARES);
        let start = offset.checked_sub(1).map_or(0, |before| chunk.shares[before].user_end);
        let kept = &chunk.shares[offset];
        (&chunk.users[start as usize..kept.user_end as usize], kept)
    }

    /// The positions of a user's shares, in no order.
    pub fn of<'a>(&'a self, user: &'a UserId) -> impl Iterator<Item = u32> + 'a {
        let indexed = self.index.as_ref().map(|index| {
            let (table, hash) = index.place(user);
            let slots = index.tables[table].iter_hash(widen(hash));
            slots.filter(move |slot| slot.hash == hash).map(|slot| slot.position)
        });
        let scanned = 1..=if indexed.is_some() { 0 } else { self.len };
        let candidates = indexed.into_iter().flatten().chain(scanned);
        candidates.filter(move |&position| self.get(position).0 == &**user)
    }

    pub fn push(&mut self, user: &UserId, amount: Amount, at: Time, attempt: u32) {
        if (self.len as usize).is_multiple_of(CHUNK_SHARES) {
            if let Some(full) = self.chunks.last_mut() {
                full.users.shrink_to_fit();
            }
            self.chunks.reserve_exact(self.chunks.is_empty().into());
            self.chunks.push(Chunk::default());
        }
        let chunk = self.chunks.last_mut().expect("there is a chunk with room");
        chunk.users.push_str(user);
        chunk.shares.push(Kept { amount, at, attempt, user_end: chunk.users.len() as u32 });
        self.len += 1;
        self.user_bytes += user.len();

        if let Some(index) = &mut self.index {
            index.insert(user, self.len);
        } else if self.len as usize > SCAN_SHARES_MAX {
            let tables = (0..self.expected.div_ceil(TABLE_SHARES)).map(|_| HashTable::new());
            let mut index = Index { hasher: RandomState::new(), tables: tables.collect() };
            (1..=self.len).for_each(|position| index.insert(self.get(position).0, position));
            self.index = Some(Box::new(index));
        }
    }

    pub fn truncate(&mut self, len: u32) {
        while self.len > len {
            let position = self.len;
            let user = self.get(position).0;
            let (user_len, place) =
                (user.len(), self.index.as_ref().map(|index| index.place(user)));
            if let (Some(index), Some((table, hash))) = (&mut self.index, place) {
                let slot = index.tables[table].find_entry(widen(hash), |s| s.position == position);
                slot.ok().expect("every share is indexed").remove();
            }
            let chunk = self.chunks.last_mut().expect("a share is in a chunk");
            chunk.shares.pop();
            chunk.users.truncate(chunk.users.len() - user_len);
            if chunk.shares.is_empty() {
                self.chunks.pop();
            }
            self.len -= 1;
            self.user_bytes -= user_len;
        }
    }

    /// Counts the index, or the slack of a small envelope's vectors, at 20 bytes a share.
    pub fn bytes(&self) -> usize {
        self.len as usize * (size_of::<Kept>() + 20) + self.user_bytes
    }
}

impl Index {
    fn place(&self, user: &str) -> (usize, u32) {
        let hash = self.hasher.hash_one(user);
        ((((hash >> 32) * self.tables.len() as u64) >> 32) as usize, hash as u32)
    }

    fn insert(&mut self, user: &str, position: u32) {
        let (table, hash) = self.place(user);
        let slot = Slot { hash, position };
        self.tables[table].insert_unique(widen(hash), slot, |slot| widen(slot.hash));
    }
}

/// The table takes a bucket from the low bits of a hash and a tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
