//! How fast a crowded log commits, and so how many requests it can answer in time.

/// This many requests may always wait for a log. A commit of fewer says nothing about its speed.
pub const CROWD_MIN: usize = 256;
/// A new request is shed if the requests ahead of it take longer than this to commit. Round trips to
/// the database do not count.
const BACKLOG_MS_MAX: u64 = 70;
/// An older measurement is ignored.
const MEASUREMENT_LIFE_MS: u64 = 1_000;

#[derive(Default)]
pub struct Speed {
    /// The requests in each of the last commits, and its time beyond a round trip. Newest first.
    commits: [(u64, u64); 4],
    measured_ms: u64,
}

impl Speed {
    pub fn record(&mut self, requests: usize, extra_ms: u64, now_ms: u64) {
        if self.is_stale(now_ms) {
            *self = Self::default();
        }
        self.commits.rotate_right(1);
        (self.commits[0], self.measured_ms) = ((requests as u64, extra_ms), now_ms);
    }

    /// Whether `waiting` requests would take over [`BACKLOG_MS_MAX`], at the speed of the last two
    /// commits. Two are used because a crowd's large and small pages take turns. The two before them
    /// must be at least half as slow, so that one stall of the database sheds nothing afterwards.
    pub fn is_too_slow_for(&self, waiting: usize, now_ms: u64) -> bool {
        let takes_over = |pair: [(u64, u64); 2], ms: u64| {
            let (requests, extra_ms) = (pair[0].0 + pair[1].0, pair[0].1 + pair[1].1);
            waiting as u64 * extra_ms > ms * requests
        };
        let [a, b, c, d] = self.commits;
        waiting >= CROWD_MIN
            && !self.is_stale(now_ms)
            && b.0 > 0
            && takes_over([a, b], BACKLOG_MS_MAX)
            && (c.0 == 0 || takes_over([c, d], BACKLOG_MS_MAX / 2))
    }

    fn is_stale(&self, now_ms: u64) -> bool {
        now_ms > self.measured_ms + MEASUREMENT_LIFE_MS
    }
}
