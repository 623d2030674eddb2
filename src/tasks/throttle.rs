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
/// The limit takes at least this long to halve or to double. The shards need time to notice a lower
/// rate, or the requests that they have admitted would wait too long.
const HALVING: Duration = Duration::from_millis(600);
/// The rate without a limit follows a rise at once, and a fall over about this long.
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
    /// The events a second, and the time until which earlier commits have used them up.
    limit: Option<(f64, Instant)>,
}

/// The time until which a throttled commit waits.
pub struct Turn<'a> {
    pub at: Instant,
    relieved: Notified<'a>,
}

impl Throttle {
    /// As `pressure` goes from 0 to 1, the limit falls smoothly from the free rate to [`RATE_MIN`].
    /// So the rate settles where the work keeps up. Below 0 the limit rises until there is none.
    pub fn set(&self, pressure: f64, now: Instant) {
        let mut state = self.state.lock().expect("no holder panics");
        let events = std::mem::take(&mut state.events) as f64;
        let elapsed = state.measured_at.replace(now).map_or(Duration::MAX, |at| now - at);
        if state.limit.is_none() && !elapsed.is_zero() {
            let weight = elapsed.div_duration_f64(FREE_RATE_MEMORY).min(1.0);
            let latest = events / elapsed.as_secs_f64();
            state.free_rate = latest.max(state.free_rate + weight * (latest - state.free_rate));
        }
        let free_rate = state.free_rate.max(RATE_MIN);
        let wanted = RATE_MIN * (free_rate / RATE_MIN).powf(1.0 - pressure.clamp(0.0, 1.0));
        let (last, free_at) = state.limit.unwrap_or((free_rate, now));
        let step = elapsed.div_duration_f64(HALVING).exp2();
        let is_free = pressure <= 0.0 && last * step >= free_rate;
        state.limit = (!is_free).then(|| (wanted.clamp(last / step, last * step), free_at));
        if is_free {
            self.relieved.notify_waiters();
        }
    }

    /// When a commit of this many events, which began at `start`, may be answered. `None` if that is now.
    pub fn take_turn(&self, events: usize, start: Instant, now: Instant) -> Option<Turn<'_>> {
        let mut state = self.state.lock().expect("no holder panics");
        state.events += events;
        let is_current = state.measured_at.is_some_and(|at| now < at + MEASUREMENT_LIFE);
        let (rate, free_at) = state.limit.as_mut().filter(|_| is_current)?;
        // Each commit waits for its own cost, so that a shard sees how long its requests will take.
        let cost = Duration::from_secs_f64(events as f64 / *rate);
        *free_at = ((*free_at).max(start) + cost).min(now + WAIT_MAX);
        let at = (*free_at).min(start + cost * WAIT_COMMITS_MAX);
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
            [(0.0, [0, 0, 0, 0]), (0.5, [100, 200, 300, 400]), (9.0, [1_000, 2_000, 2_000, 2_000])]
        {
            let (throttle, start) = (Throttle::default(), Instant::now());
            throttle.set(0.0, start);
            assert!(throttle.take_turn(4_000_000, start, start).is_none());
            let now = start + Duration::from_secs(10);
            throttle.set(pressure, now);
            let wait_ms = || {
                throttle.take_turn(4_000, now, now).map_or(0, |turn| (turn.at - now).as_millis())
            };
            assert_eq!([(); 4].map(|()| wait_ms()), waits_ms);
            assert!(
                throttle.take_turn(1, now, now).is_none_or(|turn| (turn.at - now).as_millis() <= 4)
            );
            assert!(throttle.take_turn(4_000, now, now + MEASUREMENT_LIFE).is_none());
        }
    }

    #[test]
    fn the_limit_halves_and_doubles_in_steps_until_it_ends() {
        let (throttle, mut now) = (Throttle::default(), Instant::now());
        throttle.set(0.0, now);
        throttle.take_turn(32_000, now, now);
        now += Duration::from_secs(1);
        throttle.set(0.0, now);
        throttle.take_turn(19_200, now, now);
        let rates = [1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0].map(|pressure| {
            now += HALVING;
            throttle.set(pressure, now);
            throttle.state.lock().unwrap().limit.map(|(rate, _)| rate as u32 / 1_000)
        });
        assert_eq!(rates, [Some(16), Some(8), Some(4), Some(4), Some(8), Some(16), None]);
    }
}
