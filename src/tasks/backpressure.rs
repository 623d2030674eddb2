//! Folding gives way to claims during a peak. Claims give way when settlement or folding is too far
//! behind.
//!
//! Every daemon measures how far behind they are in the databases, so the bounds hold for any number
//! of daemons.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::throttle::Throttle;

/// It is a peak while this many requests, on average, are waiting for their commit.
const PEAK_WAITING: u64 = 256;

#[derive(Default)]
pub struct Backpressure {
    /// The time that all requests together have waited for their commits.
    waited_us: AtomicU64,
    /// The entries in the inbox, as last counted.
    pub(super) inbox_entries: AtomicU64,
    pub(super) inbox: Throttle,
}

impl Backpressure {
    pub fn note_commit(&self, requests: usize, waited: Duration) {
        self.waited_us.fetch_add(requests as u64 * waited.as_micros() as u64, Relaxed);
    }

    /// Returns a function that says whether the time since this call has been a peak.
    pub fn watch_for_peak(&self) -> impl Fn() -> bool {
        let (since, before) = (Instant::now(), self.waited_us.load(Relaxed));
        move || {
            self.waited_us.load(Relaxed).wrapping_sub(before)
                > PEAK_WAITING * since.elapsed().as_micros() as u64
        }
    }
}
