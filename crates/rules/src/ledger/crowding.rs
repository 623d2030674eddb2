//! Notices the slots that fill much faster than the others, as that of a busy merchant does.
//!
//! Every read of such a user unpacks all that waits for them. So their slot is folded at once, even
//! during a peak.

use crate::format::{Entry, SLOTS, Slot, slot_of};

/// About as many entries as one fold takes.
const EXCESS_MAX: u64 = 8_192;

pub struct Crowding {
    /// For each slot: the entries since the last look, and how far it was above the average then.
    slots: Vec<(u64, u64)>,
}

impl Default for Crowding {
    fn default() -> Self {
        Self { slots: vec![(0, 0); SLOTS.into()] }
    }
}

impl Crowding {
    pub fn add<'a>(&mut self, entries: impl Iterator<Item = &'a Entry>) {
        entries.for_each(|entry| self.slots[usize::from(slot_of(entry.user.as_bytes()))].0 += 1);
    }

    /// The slots that are crowded now. Each is given once, and counts as folded from then on.
    pub fn take(&mut self) -> Vec<Slot> {
        let average = self.slots.iter().map(|(added, _)| added).sum::<u64>().div_ceil(SLOTS.into());
        let mut crowded = Vec::new();
        for (slot, (added, excess)) in (0..).zip(&mut self.slots) {
            *excess = (*excess + std::mem::take(added)).saturating_sub(average);
            if *excess > EXCESS_MAX {
                crowded.push(slot);
                *excess = 0;
            }
        }
        crowded
    }
}

#[cfg(test)]
mod tests {
    use hongbao_types::{EntryKind, Id, Kind, Time};

    use super::*;

    #[test]
    fn only_a_slot_far_above_the_others_is_crowded() {
        let id = Id::new(Time(0), 0, Kind::Ledger, 1);
        let entry =
            |user: &str| Entry::new(EntryKind::Redemption, id, user.parse().unwrap(), 1, Time(0));
        let crowd: Vec<_> = (0..20_000).map(|n| entry(&format!("u{n}"))).collect();
        let (takings, mut crowding) = (vec![entry("shop"); 3_000], Crowding::default());
        let looks = [(); 6].map(|()| {
            crowding.add(crowd.iter().chain(&takings));
            crowding.take()
        });
        let shop = || vec![slot_of(b"shop")];
        assert_eq!(looks, [vec![], vec![], shop(), vec![], vec![], shop()]);
    }
}
