//! Folding gives way to claims during a peak. Claims give way when settlement or folding is too far
//! behind.
//!
//! Every daemon measures how far behind they are in the databases, so the bounds hold for any number
//! of daemons.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::{Instant, sleep_until};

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

/// Spaces commits out, the more the further some work is behind.
#[derive(Default)]
pub struct Throttle(Mutex<Option<Pace>>);

struct Pace {
    per_event: Duration,
    measured_at: Instant,
    next_commit_at: Instant,
}

impl Throttle {
    /// An older measurement is ignored, so a database that has died throttles nothing.
    const MEASUREMENT_LIFE: Duration = Duration::from_secs(1);
    const WAIT_MAX: Duration = Duration::from_secs(2);

    /// `pressure` goes from 0, where the limit is a million events a second, to 1, where it is 4,000.
    /// Below 0 there is no limit. The curve is smooth, so the rate settles where the work keeps up.
    pub fn set(&self, pressure: f64) {
        let (mut pace, now) = (self.0.lock().expect("no holder panics"), Instant::now());
        *pace = (pressure > 0.0).then(|| Pace {
            per_event: Duration::from_micros(1).mul_f64(256_f64.powf(pressure.min(1.0))),
            measured_at: now,
            next_commit_at: pace.as_ref().map_or(now, |pace| pace.next_commit_at),
        });
    }

    /// When a commit of this many events has its turn. `None` if that is now.
    pub fn take_turn(&self, events: usize, now: Instant) -> Option<Instant> {
        let mut pace = self.0.lock().expect("no holder panics");
        let pace = pace.as_mut().filter(|pace| now < pace.measured_at + Self::MEASUREMENT_LIFE)?;
        let turn = pace.next_commit_at.clamp(now, now + Self::WAIT_MAX);
        pace.next_commit_at = turn + pace.per_event * events as u32;
        (turn > now).then_some(turn)
    }
}

pub async fn wait_for(turn: Instant) {
    metrics::counter!("hongbao_throttled_commits_total").increment(1);
    sleep_until(turn).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_grows_with_the_pressure_has_a_deadline_and_ends_with_its_measurement() {
        for (pressure, waits_ms) in
            [(0.0, [0, 0, 0, 0]), (0.5, [0, 64, 128, 192]), (9.0, [0, 1_024, 2_000, 2_000])]
        {
            let throttle = Throttle::default();
            throttle.set(pressure);
            let now = Instant::now();
            let wait_ms =
                || throttle.take_turn(4_000, now).map_or(0, |turn| (turn - now).as_millis());
            assert_eq!([(); 4].map(|()| wait_ms()), waits_ms);
            assert_eq!(throttle.take_turn(4_000, now + Throttle::MEASUREMENT_LIFE), None);
        }
    }
}
