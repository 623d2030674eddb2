//! How far each log has been posted. This is what keeps a claim from being paid twice.

use std::collections::BTreeMap;

use hongbao_types::LogId;

/// The [positions](crate::format::Event::origin) that are in the feed, as ranges from (log, first) to
/// last. Most logs have one range. Another begins after a page that was set aside, or at a coupon
/// that was posted ahead of its page, and lasts until the gap before it is filled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Posted(pub BTreeMap<(LogId, u64), u64>);

/// The stored form of one log's ranges. The envelopes of a bundle share a row, as they share a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PostedRow {
    pub log: LogId,
    /// A list of [`Range`]s in postcard's encoding.
    pub ranges: Vec<u8>,
}

/// A seat, and the first and last position.
type Range = (u8, u64, u64);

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

    /// `None` if the row is malformed.
    pub fn add_row(&mut self, PostedRow { log, ranges }: &PostedRow) -> Option<()> {
        let ranges: Vec<Range> = postcard::from_bytes(ranges).ok()?;
        self.0.extend(
            ranges.into_iter().map(|(seat, first, last)| ((log.at_seat(seat), first), last)),
        );
        Some(())
    }

    /// The rows that differ from those of `stored`, with the ranges that touch joined.
    pub fn changes_from(self, stored: &Self) -> Vec<PostedRow> {
        let all = Vec::from_iter(self.0);
        let rows = all.chunk_by(|((a, _), _), ((b, _), _)| a.host() == b.host());
        let changed =
            rows.filter(|row| row.iter().any(|(start, last)| stored.0.get(start) != Some(last)));
        let pack = |row: &[((LogId, u64), u64)]| {
            let mut ranges: Vec<Range> = Vec::with_capacity(row.len());
            for &((log, first), last) in row {
                match ranges.last_mut() {
                    Some((seat, _, end)) if *seat == log.seat() && *end + 1 == first => *end = last,
                    _ => ranges.push((log.seat(), first, last)),
                }
            }
            PostedRow {
                log: row[0].0.0.host(),
                ranges: postcard::to_allocvec(&ranges).expect("a vector grows"),
            }
        };
        changed.map(pack).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_position_is_posted_once_even_if_its_page_comes_late() {
        // Logs 1 and 2 are seats of one bundle.
        let (mut posted, mut stored) = (Posted::default(), BTreeMap::new());
        for (settled, new) in [
            (vec![(1, 1), (1, 2), (2, 1)], vec![(1, 1), (1, 2), (2, 1)]),
            (vec![(1, 2), (2, 1), (2, 2), (2, 2)], vec![(2, 2)]),
            (vec![(1, 5), (1, 6), (2, 0)], vec![(1, 5), (1, 6), (2, 0)]),
            (vec![(1, 3), (1, 4), (1, 6), (1, 7)], vec![(1, 3), (1, 4), (1, 7)]),
            (vec![(1, 1), (1, 4), (1, 5), (1, 7), (2, 0), (2, 1)], vec![]),
        ] {
            let (mut inserted, mut next) = (settled.clone(), posted.clone());
            inserted.retain(|&(log, position)| next.insert((LogId(log), position)));
            stored.extend(next.changes_from(&posted).into_iter().map(|row| (row.log, row)));
            posted = Posted::default();
            stored.values().for_each(|row| posted.add_row(row).unwrap());
            assert_eq!(inserted, new);
            assert!(settled.iter().all(|&(log, position)| posted.contains((LogId(log), position))));
        }
        assert!(!posted.contains((LogId(1), 0)) && !posted.contains((LogId(1), 8)));
        assert_eq!(posted.0, [((LogId(1), 1), 7), ((LogId(2), 0), 2)].into());
        assert_eq!(stored[&LogId(0)].ranges, [2, 1, 1, 7, 2, 0, 2]);
    }
}
