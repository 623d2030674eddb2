//! Compares two collections that are sorted differently, in fixed memory.

use std::hash::Hash;

use ahash::{AHashMap, RandomState};
use hongbao_types::{Id, Kind, UserId};

use crate::report::{Report, Subject};

const BUCKETS: usize = 1 << 16;
/// Bounds the memory of a second pass.
const SUSPECTS_MAX: usize = 100_000;

/// One side adds the hash of each item and the other subtracts it, in a bucket chosen by the item's
/// name. If the sides are equal, every bucket ends at zero.
pub struct Checksum {
    hasher: RandomState,
    /// Whether an item's user is part of its name. Both sides must then give the user.
    is_by_user: bool,
    /// Items with lower ids are left out. They are purged, so one side lacks them.
    floor: u64,
    sums: Vec<u64>,
    /// In a second pass: the buckets that were nonzero, whose names are now summed one by one.
    is_suspect: Vec<bool>,
    suspects: AHashMap<(Id, Option<UserId>), Suspect>,
}

#[derive(Default)]
struct Suspect {
    sum: u64,
    /// How many more items were added than removed.
    surplus: i64,
    user: Option<UserId>,
}

impl Checksum {
    pub fn by_id(hasher: &RandomState) -> Self {
        let (sums, is_suspect) = (vec![0; BUCKETS], vec![false; BUCKETS]);
        Self {
            hasher: hasher.clone(),
            is_by_user: false,
            floor: 0,
            sums,
            is_suspect,
            suspects: AHashMap::new(),
        }
    }

    pub fn by_id_and_user(hasher: &RandomState) -> Self {
        Self { is_by_user: true, ..Self::by_id(hasher) }
    }

    pub fn with_floor(self, floor: u64) -> Self {
        Self { floor, ..self }
    }

    pub fn add(&mut self, id: Id, user: Option<&UserId>, item: impl Hash) {
        self.count(id, user, self.hasher.hash_one((id, item)), 1);
    }

    pub fn remove(&mut self, id: Id, user: Option<&UserId>, item: impl Hash) {
        self.count(id, user, self.hasher.hash_one((id, item)), -1);
    }

    /// Adds an item `amount` times, so that the two sides may split an amount differently.
    pub fn add_times(&mut self, id: Id, item: impl Hash, amount: i64) {
        self.count(id, None, self.hasher.hash_one((id, item)) | 1, amount);
    }

    fn count(&mut self, id: Id, user: Option<&UserId>, hash: u64, times: i64) {
        if id.bits() < self.floor {
            return;
        }
        let named = user.filter(|_| self.is_by_user);
        let bucket = self.hasher.hash_one((id, named)) as usize % BUCKETS;
        let has_room = || {
            self.suspects.len() < SUSPECTS_MAX || self.suspects.contains_key(&(id, named.copied()))
        };
        let sum = if self.is_suspect[bucket] && has_room() {
            let suspect = self.suspects.entry((id, named.copied())).or_default();
            suspect.surplus = suspect.surplus.wrapping_add(times);
            // A ledger request has one user. An envelope or a sale has many.
            suspect.user =
                suspect.user.or(named.or(user.filter(|_| id.kind() == Kind::Ledger)).copied());
            &mut suspect.sum
        } else {
            &mut self.sums[bucket]
        };
        *sum = sum.wrapping_add(hash.wrapping_mul(times.cast_unsigned()));
    }

    pub fn is_zero(&self) -> bool {
        self.sums.iter().all(|sum| *sum == 0)
    }

    /// An empty checksum for a second pass, which can name what made this one nonzero.
    pub fn focus(self) -> Self {
        let is_suspect = self.sums.iter().map(|sum| *sum != 0).collect();
        Self {
            is_suspect,
            is_by_user: self.is_by_user,
            floor: self.floor,
            ..Self::by_id(&self.hasher)
        }
    }

    /// `problem` is told how many more items were added than removed.
    pub fn explain(self, report: &mut Report, problem: fn(i64) -> &'static str) {
        if !self.is_zero() {
            report
                .add(Subject::default(), format!("of some id that was not named, {}", problem(0)));
        }
        let mut nonzero: Vec<_> = self.suspects.iter().filter(|(_, it)| it.sum != 0).collect();
        nonzero.sort_unstable_by_key(|(name, _)| *name);
        for (&(id, _), Suspect { surplus, user, .. }) in nonzero {
            let subject = user.as_ref().map_or(id.into(), |user| (id, user).into());
            report.add(subject, problem(*surplus).into());
        }
    }
}
