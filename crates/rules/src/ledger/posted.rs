//! How far each log has been posted. This is what keeps a claim from being paid twice.

use std::collections::BTreeMap;

use hongbao_types::LogId;

/// The [positions](crate::format::Event::origin) that are in the feed, as ranges from (log, first) to
/// last. Most logs have one range. Another begins after a page that was set aside, or at a coupon
/// that was posted ahead of its page, and lasts until the gap before it is filled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Posted(pub BTreeMap<(LogId, u64), u64>);

#[derive(Clone, Debug, Default)]
pub struct PostedChanges {
    /// The ranges that are new or longer.
    pub written: Vec<((LogId, u64), u64)>,
    /// The starts of the ranges that are now part of another.
    pub removed: Vec<(LogId, u64)>,
}

impl Posted {
    pub fn contains(&self, (log, position): (LogId, u64)) -> bool {
        self.0
            .range((log, 0)..=(log, position))
            .next_back()
            .is_some_and(|(_, last)| *last >= position)
    }

    /// `false` if the position was there already.
    pub fn insert(&mut self, (log, position): (LogId, u64)) -> bool {
        match self.0.range_mut((log, 0)..=(log, position)).next_back() {
            Some((_, last)) if *last >= position => return false,
            Some((_, last)) if *last + 1 == position => *last = position,
            _ => _ = self.0.insert((log, position), position),
        }
        true
    }

    /// What must be written to turn `stored` into this, with the ranges that touch joined.
    pub fn changes_from(self, stored: &Self) -> PostedChanges {
        let mut changes = PostedChanges::default();
        for (start @ (log, first), last) in self.0 {
            match changes.written.last_mut() {
                Some(((of, _), end)) if *of == log && *end + 1 == first => {
                    *end = last;
                    changes.removed.extend(stored.0.contains_key(&start).then_some(start));
                }
                _ => changes.written.push((start, last)),
            }
        }
        changes.written.retain(|(start, last)| stored.0.get(start) != Some(last));
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_position_is_posted_once_even_if_its_page_comes_late() {
        let mut posted = Posted::default();
        for (settled, new) in [
            (vec![(1, 1), (1, 2), (2, 1)], vec![(1, 1), (1, 2), (2, 1)]),
            (vec![(1, 2), (2, 1), (2, 2), (2, 2)], vec![(2, 2)]),
            (vec![(1, 5), (1, 6), (2, 0)], vec![(1, 5), (1, 6), (2, 0)]),
            (vec![(1, 3), (1, 4), (1, 6), (1, 7)], vec![(1, 3), (1, 4), (1, 7)]),
            (vec![(1, 1), (1, 4), (1, 5), (1, 7), (2, 0), (2, 1)], vec![]),
        ] {
            let (mut inserted, mut next) = (settled.clone(), posted.clone());
            inserted.retain(|&(log, position)| next.insert((LogId(log), position)));
            let PostedChanges { written, removed } = next.changes_from(&posted);
            posted.0.retain(|start, _| !removed.contains(start));
            posted.0.extend(written);
            assert_eq!(inserted, new);
            assert!(settled.iter().all(|&(log, position)| posted.contains((LogId(log), position))));
        }
        assert!(!posted.contains((LogId(1), 0)) && !posted.contains((LogId(1), 8)));
        assert_eq!(posted.0, [((LogId(1), 1), 7), ((LogId(2), 0), 2)].into());
    }
}
