//! The shares of one log, by position and by user.

use hongbao_types::{Amount, Time, UserId};

use crate::engine::table::{Index, Table};

/// Up to this many shares a scan is as quick as an index, and most envelopes have no more.
const SCAN_SHARES_MAX: u32 = 32;

/// Packed, so that the four bytes that `Table` adds to each row need no padding.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct CachedShare {
    pub amount: Amount,
    pub at: Time,
    pub attempt: u32,
}

/// Positions count from 1.
pub struct Shares {
    table: Table<CachedShare>,
    by_user: Option<Box<Index>>,
    expected: u64,
}

impl Shares {
    pub fn new(expected: u64) -> Self {
        Self { table: Table::new(), by_user: None, expected }
    }

    pub fn len(&self) -> u32 {
        self.table.len()
    }

    pub fn get(&self, position: u32) -> (&str, &CachedShare) {
        self.table.get(position)
    }

    /// The positions of a user's shares, in no order.
    pub fn of<'a>(&'a self, user: &'a UserId) -> impl Iterator<Item = u32> + 'a {
        let indexed = self.by_user.as_ref().map(|index| index.candidates(&**user));
        let scanned = 1..=if indexed.is_some() { 0 } else { self.len() };
        let candidates = indexed.into_iter().flatten().chain(scanned);
        candidates.filter(move |&position| self.get(position).0 == &**user)
    }

    pub fn push(&mut self, user: &UserId, amount: Amount, at: Time, attempt: u32) {
        let len = self.table.push(&[user], CachedShare { amount, at, attempt });
        if let Some(index) = &mut self.by_user {
            index.insert(&**user, len);
        } else if len > SCAN_SHARES_MAX {
            self.build_index();
        }
    }

    /// An index that was made for far fewer shares would pause for long as it grows, so it is remade.
    pub fn expect(&mut self, shares: u64) {
        if shares / 4 > self.expected {
            self.expected = shares;
            if self.by_user.is_some() {
                self.build_index();
            }
        }
    }

    fn build_index(&mut self) {
        let mut index = Index::new(self.expected);
        (1..=self.len()).for_each(|position| index.insert(self.get(position).0, position));
        self.by_user = Some(Box::new(index));
    }

    pub fn truncate(&mut self, len: u32) {
        for position in (len + 1..=self.len()).rev() {
            if let Some(index) = &mut self.by_user {
                index.remove(self.table.get(position).0, position);
            }
            self.table.pop();
        }
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
    }
}
