//! Folding gives way to claims during a peak. Claims give way when settlement or folding is too far
//! behind.
//!
//! Every daemon measures how far behind they are in the databases, so the bounds hold for any number
//! of daemons.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Instant,
};

use super::throttle::Throttle;

/// It is a peak while this many requests, on average, are waiting for their commit.
pub const PEAK_WAITING: u64 = 1_000;

#[derive(Default)]
pub struct Backpressure {
    /// The requests that are waiting for their commits now.
    waiting: AtomicU64,
    /// The time that all earlier requests together have waited.
    waited_us: AtomicU64,
    /// The entries in the inbox, as last counted.
    pub(super) inbox_entries: AtomicU64,
    pub(super) inbox: Throttle,
}

/// Counts requests as waiting for their commit, until it is dropped.
pub struct Waiting<'a> {
    backpressure: &'a Backpressure,
    requests: u64,
    since: Instant,
}

impl Backpressure {
    pub fn count_waiting(&self, requests: usize) -> Waiting<'_> {
        self.waiting.fetch_add(requests as u64, Relaxed);
        Waiting { backpressure: self, requests: requests as u64, since: Instant::now() }
    }

    /// Returns a function that says whether the time since this call has been a peak: whether more
    /// than `waiting_max` requests, on average, were waiting for their commit.
    pub fn watch_for_peak(&self, waiting_max: u64) -> impl Fn() -> bool {
        let (since, before) = (Instant::now(), self.waited_us.load(Relaxed));
        move || {
            let waited_us = self.waited_us.load(Relaxed).wrapping_sub(before);
            // A large commit may outlast the whole time, and has then added nothing yet.
            waited_us > waiting_max * since.elapsed().as_micros() as u64
                || self.waiting.load(Relaxed) > waiting_max
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let waited_us = self.requests * self.since.elapsed().as_micros() as u64;
        self.backpressure.waited_us.fetch_add(waited_us, Relaxed);
        self.backpressure.waiting.fetch_sub(self.requests, Relaxed);
    }
}
