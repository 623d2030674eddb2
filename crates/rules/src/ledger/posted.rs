//! How far each log has been posted. This is what keeps a claim from being paid twice.

use std::collections::BTreeMap;

use hongbao_types::LogId;

/// The [positions](crate::format::Event::origin) that are in the feed, as ranges from (log, first) to
/// last. Most logs have one range. Another begins after a page that was set aside, or at a coupon
/// that was posted ahead of its page.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Posted(pub BTreeMap<(LogId, u64), u64>);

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

    /// Drops the ranges that are the same in `stored`, which leaves those that must be written.
    pub fn changes_from(mut self, stored: &Self) -> Self {
        self.0.retain(|start, last| stored.0.get(start) != Some(last));
        self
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
            let mut inserted = settled.clone();
            inserted.retain(|&(log, position)| posted.insert((LogId(log), position)));
            assert_eq!(inserted, new);
            assert!(settled.iter().all(|&(log, position)| posted.contains((LogId(log), position))));
        }
        assert!(!posted.contains((LogId(1), 0)) && !posted.contains((LogId(1), 8)));
        assert_eq!(posted.0.len(), 4);
    }
}
