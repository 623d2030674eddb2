//! Chooses the core that serves a connection.
//!
//! A client that waits for each answer pays for two thread wake-ups if another core owns the log. So
//! its connection moves to the core that it keeps asking. That gives the owner more socket work, so
//! the connection goes back once the owner is busy, or once the client sends many requests at a time.

use std::{
    sync::atomic::Ordering::Relaxed,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::future::{Fuse, FusedFuture, FutureExt, LocalBoxFuture};

use super::{core::Core, runtime};

/// A connection moves after this many requests in a row for one core, so moves are rare.
const STREAK: u32 = 32;
/// With more connections than this, requests cross between cores in batches, which is cheap.
const CONNECTIONS_MAX: usize = 512;
/// A connection with more unanswered requests than this is pipelined.
const IN_FLIGHT_MAX: u32 = 4;
/// A core that works for more than this share of the time takes no other core's connections.
const BUSY_FROM: f64 = 0.9;
/// A core's load is averaged over this long, because a crowd's requests arrive in spurts.
const MEASURE_EVERY_MS: u64 = 500;
/// A busy core counts as busy for this long. Otherwise connections would come back as soon as they
/// had left it.
const BUSY_FOR_MS: u64 = 10_000;
/// The longest [`Pause`]. It is enough for the answers to a full window of requests.
const PAUSE_MAX: Duration = Duration::from_millis(100);

pub struct Affinity {
    /// The core that accepted the connection.
    first: usize,
    /// The core that it would be best served by, and how many requests in a row have said so.
    wanted: usize,
    streak: u32,
}

/// A connection can move only when all its requests are answered, so it stops reading for that. It
/// does so once, and briefly, or one slow request would hold up all that come after it.
#[derive(Default)]
pub struct Pause(Option<Fuse<LocalBoxFuture<'static, ()>>>);

/// Tells whether a core is busy, from the CPU time of its thread.
#[derive(Default)]
pub struct Load {
    cpu_time: Duration,
    measured_ms: u64,
    busy_until_ms: u64,
}

impl Affinity {
    pub fn new(first: usize) -> Self {
        Self { first, wanted: first, streak: 0 }
    }

    /// `owner` is the core that the latest request went to, if any.
    pub fn note(&mut self, owner: Option<usize>, in_flight: u32) {
        match owner {
            _ if in_flight > IN_FLIGHT_MAX => (self.wanted, self.streak) = (self.first, STREAK),
            Some(owner) if owner == self.wanted => self.streak = STREAK.min(self.streak + 1),
            Some(owner) => (self.wanted, self.streak) = (owner, 1),
            None => {}
        }
    }

    /// The core that the connection should move to now, if any.
    pub fn destination(&self, core: &Core) -> Option<usize> {
        let (here, cores) = (usize::from(core.index), &core.bus.cores);
        let is_busy = |core: usize| cores[core].is_busy.load(Relaxed);
        let are_few = core.watches.len() * cores.len() <= CONNECTIONS_MAX;
        Some(self.choose(here, are_few, is_busy)).filter(|&to| to != here && !core.is_draining)
    }

    fn choose(&self, here: usize, are_few: bool, is_busy: impl Fn(usize) -> bool) -> usize {
        let is_welcome = |core| core == self.first || (are_few && !is_busy(core));
        match self.streak {
            STREAK if is_welcome(self.wanted) => self.wanted,
            _ if is_busy(here) => self.first,
            _ => here,
        }
    }
}

impl Pause {
    /// Begins at the first call, and is ready from its end on.
    pub fn poll(&mut self, cx: &mut Context) -> Poll<()> {
        let timer = self.0.get_or_insert_with(|| runtime::sleep(PAUSE_MAX).boxed_local().fuse());
        if timer.is_terminated() { Poll::Ready(()) } else { timer.poll_unpin(cx) }
    }
}

impl Load {
    /// `cpu_time` is all that the thread has used so far.
    pub fn is_busy(&mut self, cpu_time: Duration, now_ms: u64) -> bool {
        if now_ms >= self.measured_ms + MEASURE_EVERY_MS {
            let elapsed = Duration::from_millis(now_ms - self.measured_ms);
            if (cpu_time - self.cpu_time).div_duration_f64(elapsed) > BUSY_FROM {
                self.busy_until_ms = now_ms + BUSY_FOR_MS;
            }
            (self.cpu_time, self.measured_ms) = (cpu_time, now_ms);
        }
        now_ms < self.busy_until_ms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_follows_its_owner_unless_that_would_load_the_owner() {
        let (mut affinity, idle) = (Affinity::new(0), |_| false);
        (0..1_000).for_each(|n| affinity.note(Some(1 + n % 2), 1));
        assert_eq!(affinity.choose(0, true, idle), 0, "it asks two cores in turn");

        (0..STREAK).for_each(|_| affinity.note(Some(1), 1));
        assert_eq!(affinity.choose(0, true, idle), 1);
        assert_eq!(affinity.choose(0, false, idle), 0, "there are many connections");
        assert_eq!(affinity.choose(1, false, idle), 1, "it has moved already");
        assert_eq!([0, 1].map(|here| affinity.choose(here, true, |core| core == 1)), [0, 0]);

        affinity.note(Some(1), IN_FLIGHT_MAX + 1);
        assert_eq!(affinity.choose(1, true, idle), 0, "it is pipelined");
    }

    #[test]
    fn a_core_counts_as_busy_for_a_while_after_half_a_second_without_rest() {
        let mut load = Load::default();
        let ticks = [(100, 100), (300, 500), (790, 1_000), (800, 10_900), (800, 11_000)];
        let are_busy =
            ticks.map(|(cpu_ms, now_ms)| load.is_busy(Duration::from_millis(cpu_ms), now_ms));
        assert_eq!(are_busy, [false, false, true, true, false]);
    }
}
