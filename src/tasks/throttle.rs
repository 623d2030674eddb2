//! Spaces commits out, the more the further some work behind them has fallen.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use tokio::{
    sync::{Notify, futures::Notified},
    time::timeout_at,
};

/// The rate under full pressure, in events a second.
const RATE_MIN: f64 = 4_000.0;
/// An older measurement is ignored, so a database that has died throttles nothing.
const MEASUREMENT_LIFE: Duration = Duration::from_secs(1);
const WAIT_MAX: Duration = Duration::from_secs(2);
/// A commit waits no longer than the limit takes to allow this many commits of its size. So the small
/// commit of a quiet envelope does not queue behind a crowd's large ones.
const WAIT_COMMITS_MAX: u32 = 16;
/// The rate without a limit is measured as an average over about this long.
const FREE_RATE_MEMORY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Throttle {
    state: Mutex<State>,
    /// Ends every wait once the work has caught up.
    relieved: Notify,
}

#[derive(Default)]
struct State {
    measured_at: Option<Instant>,
    /// The events that were committed since `measured_at`.
    events: usize,
    /// The events a second that were committed just before the limit began.
    free_rate: f64,
    /// The time for each event, and the next commit's turn.
    limit: Option<(Duration, Instant)>,
}

/// The time until which a throttled commit waits.
pub struct Turn<'a> {
    pub at: Instant,
    relieved: Notified<'a>,
}

impl Throttle {
    /// As `pressure` goes from 0 to 1, the limit falls smoothly from the free rate to [`RATE_MIN`].
    /// So the rate settles where the work keeps up. Below 0 there is no limit.
    pub fn set(&self, pressure: f64, now: Instant) {
        let mut state = self.state.lock().expect("no holder panics");
        let (events, elapsed) =
            (std::mem::take(&mut state.events), state.measured_at.replace(now).map(|at| now - at));
        if let Some(elapsed) = elapsed.filter(|it| state.limit.is_none() && !it.is_zero()) {
            let weight = elapsed.div_duration_f64(FREE_RATE_MEMORY).min(1.0);
            state.free_rate += weight * (events as f64 / elapsed.as_secs_f64() - state.free_rate);
        }
        state.limit = (pressure > 0.0).then(|| {
            let rate =
                RATE_MIN * (state.free_rate / RATE_MIN).max(1.0).powf(1.0 - pressure.min(1.0));
            (Duration::from_secs(1).div_f64(rate), state.limit.map_or(now, |(_, next)| next))
        });
        if state.limit.is_none() {
            self.relieved.notify_waiters();
        }
    }

    /// When a commit of this many events has its turn. `None` if that is now.
    pub fn take_turn(&self, events: usize, now: Instant) -> Option<Turn<'_>> {
        let mut state = self.state.lock().expect("no holder panics");
        state.events += events;
        let is_current = state.measured_at.is_some_and(|at| now < at + MEASUREMENT_LIFE);
        let (per_event, next) = state.limit.as_mut().filter(|_| is_current)?;
        let (turn, cost) = ((*next).clamp(now, now + WAIT_MAX), *per_event * events as u32);
        *next = turn + cost;
        let at = turn.min(now + cost * WAIT_COMMITS_MAX);
        (at > now).then(|| Turn { at, relieved: self.relieved.notified() })
    }
}

impl Turn<'_> {
    pub async fn wait(self) {
        metrics::counter!("hongbao_throttled_commits_total").increment(1);
        _ = timeout_at(self.at.into(), self.relieved).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_grows_with_the_pressure_has_a_deadline_and_ends_with_its_measurement() {
        for (pressure, waits_ms) in
            [(0.0, [0, 0, 0, 0]), (0.5, [0, 100, 200, 300]), (9.0, [0, 1_000, 2_000, 2_000])]
        {
            let (throttle, start) = (Throttle::default(), Instant::now());
            throttle.set(0.0, start);
            assert!(throttle.take_turn(400_000, start).is_none());
            let now = start + Duration::from_secs(1);
            throttle.set(pressure, now);
            let wait_ms =
                || throttle.take_turn(4_000, now).map_or(0, |turn| (turn.at - now).as_millis());
            assert_eq!([(); 4].map(|()| wait_ms()), waits_ms);
            assert!(throttle.take_turn(1, now).is_none_or(|turn| (turn.at - now).as_millis() <= 4));
            assert!(throttle.take_turn(4_000, now + MEASUREMENT_LIFE).is_none());
        }
    }
}
