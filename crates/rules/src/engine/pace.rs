//! The clock of `release_per_sec`, which stops while its envelope or sale is frozen.
//!
//! A `Frozen` record has no time. So a paced log writes a *time marker* before each freeze and
//! after each unfreeze: a record of claims or holds that has a time and no items. Release 0.1.0
//! wrote no markers, and its freezes do not stop the clock.

use hongbao_types::{ReleaseRate, Time};

use crate::format::Record;

/// One second's worth comes out at the start, and again at each *tick*, a second later.
#[derive(Clone, Copy, Default)]
pub struct ReleaseClock {
    starts_at: Time,
    /// For how long the log has been frozen since then, in all.
    stopped_ms: i64,
    /// The time of a marker whose `Frozen` record comes next.
    marked_at: Option<Time>,
    frozen_at: Option<Time>,
    /// What had come out, in millionths, by the tick at which the present rate began.
    base: u64,
    base_ticks: u64,
}

impl ReleaseClock {
    /// This clock, if it began at `starts_at`. Otherwise one that begins then, with `taken` already
    /// out. So what one round did not use does not come out all at once in the next.
    pub fn since(self, starts_at: Time, taken: u64) -> Self {
        if self.starts_at == starts_at {
            return self;
        }
        let base = taken.saturating_mul(ReleaseRate::ONE);
        Self { starts_at, stopped_ms: 0, base, base_ticks: 0, ..self }
    }

    /// How many are out by `now`. It rounds up, so that even a slow rate lets one out at the start.
    pub fn released(&self, rate: ReleaseRate, now: Time) -> u64 {
        self.millionths(rate, self.ticks(now)).div_ceil(ReleaseRate::ONE)
    }

    /// Goes on at a new rate. Of what is out and not `taken`, at most a second's worth stays out.
    pub fn change_rate(
        &mut self,
        old: Option<ReleaseRate>,
        new: ReleaseRate,
        taken: u64,
        at: Time,
    ) {
        let ticks = self.ticks(self.frozen_at.unwrap_or(at));
        if ticks > 0 {
            let most = taken.saturating_mul(ReleaseRate::ONE).saturating_add(new.millionths());
            self.base = old.map_or(most, |old| most.min(self.millionths(old, ticks)));
            self.base_ticks = ticks;
        }
    }

    /// For a log that gets its first rate while it is frozen, and so wrote no marker at the freeze.
    pub fn stop(&mut self, at: Time) {
        self.frozen_at.get_or_insert(at);
    }

    pub fn apply_marker(&mut self, at: Time) {
        match self.frozen_at.take() {
            Some(frozen_at) => self.stopped_ms += (at.0 - frozen_at.max(self.starts_at).0).max(0),
            None => self.marked_at = Some(at),
        }
    }

    pub fn apply_frozen(&mut self, is_frozen: bool) {
        if is_frozen {
            self.frozen_at = self.marked_at.take();
        }
    }

    /// How many ticks there have been, counting the start.
    fn ticks(&self, now: Time) -> u64 {
        let running_ms = (now.0 - self.starts_at.0 - self.stopped_ms).max(0).cast_unsigned();
        if now < self.starts_at { 0 } else { running_ms / 1000 + 1 }
    }

    fn millionths(&self, rate: ReleaseRate, ticks: u64) -> u64 {
        let since = rate.millionths().saturating_mul(ticks.saturating_sub(self.base_ticks));
        self.base.saturating_add(since)
    }
}

/// The records of a freeze or an unfreeze. The marker goes on the side where the log is not frozen,
/// because a frozen log accepts no record of claims or holds.
pub fn freeze_records(is_frozen: bool, marker: Option<Record>) -> impl Iterator<Item = Record> {
    let change = Some(Record::Frozen(is_frozen));
    (if is_frozen { [marker, change] } else { [change, marker] }).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Time = Time(1_000_000);

    fn rate(text: &str) -> ReleaseRate {
        text.parse().unwrap()
    }

    fn at(ms: i64) -> Time {
        Time(START.0 + ms)
    }

    #[test]
    fn a_fraction_lets_one_out_at_the_start_and_never_drifts() {
        let clock = ReleaseClock::default().since(START, 0);
        let out =
            [-1, 0, 9_999, 10_000, 29_999, 30_000].map(|ms| clock.released(rate("0.1"), at(ms)));
        assert_eq!(out, [0, 1, 1, 2, 3, 4]);
    }

    #[test]
    fn a_new_rate_gives_nothing_for_the_time_before_it() {
        // The old rate, what was taken after 10.5 s, the new rate, and what is out then and 2 s later.
        for (old, taken, new, out) in [
            (Some("1"), 11, "100", [11, 211]),
            (Some("100"), 5, "2", [7, 11]),
            (None, 5, "2", [7, 11]),
        ] {
            let mut clock = ReleaseClock::default().since(START, 0);
            clock.change_rate(old.map(rate), rate(new), taken, at(10_500));
            assert_eq!([10_500, 12_500].map(|ms| clock.released(rate(new), at(ms))), out);
        }
    }

    #[test]
    fn setting_the_same_rate_again_and_again_neither_adds_nor_starves() {
        let (mut clock, half) = (ReleaseClock::default().since(START, 0), rate("0.5"));
        for ms in (0..20_000).step_by(300) {
            let taken = clock.released(half, at(ms));
            clock.change_rate(Some(half), half, taken, at(ms));
        }
        assert_eq!(clock.released(half, at(19_999)), 10);
    }

    #[test]
    fn a_rate_that_is_set_during_a_freeze_starts_at_the_thaw() {
        let mut clock = ReleaseClock::default().since(START, 0);
        clock.apply_frozen(true);
        clock.stop(at(5_000));
        clock.change_rate(None, rate("3"), 40, at(5_000));
        clock.apply_marker(at(65_000));
        assert_eq!([65_000, 66_000].map(|ms| clock.released(rate("3"), at(ms))), [43, 46]);
    }
}
