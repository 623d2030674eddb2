//! How many shares may be out at a given time, by the rounds and by `release_per_sec`.
//!
//! Both count for the whole campaign, and each part may give out an equal portion of that.

use hongbao_types::{Code, Refusal, Round, Time};

use super::Envelope;
use crate::engine::pace::ReleaseClock;

impl Envelope {
    /// The round that is running or comes next.
    pub(super) fn round(&self, now: Time) -> Option<&Round> {
        let terms = self.terms();
        terms.round_at(now).map(|index| &terms.rounds()[index])
    }

    /// The last round has no bound of its own, so that all the parts' budgets can be used up.
    pub(super) fn check_round(&self, now: Time) -> Result<(), Refusal> {
        let Some(index) = self.terms().round_at(now) else { return Ok(()) };
        let (begun, later) = self.terms().rounds().split_at(index + 1);
        // An amendment may have moved the end to before the next round.
        let wait = |refusal: Refusal, until: Time| {
            Err(refusal.retry_after(now.secs_until(until.min(self.terms().expires_at))))
        };
        if now < begun[index].starts_at {
            return wait(
                Code::NotStarted.because("the next round has not started"),
                begun[index].starts_at,
            );
        }
        match later.first() {
            Some(next) if self.has_used(begun.iter().map(|round| round.count).sum()) => {
                wait(Code::AllHeld.because("this round's shares are gone"), next.starts_at)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_release(&self, now: Time) -> Result<(), Refusal> {
        match self.terms().release_per_sec {
            Some(rate) if self.has_used(self.release_clock(now).released(rate, now)) => {
                Err(Code::AllHeld.because("release_per_sec: more come out each second"))
            }
            _ => Ok(()),
        }
    }

    /// Whether this part has given out its portion of so many shares.
    fn has_used(&self, shares: u64) -> bool {
        self.taken() + u64::from(self.log.part()) >= shares
    }

    /// The shares that the whole campaign has given out, if every part is as far as this one.
    pub(super) fn taken(&self) -> u64 {
        u64::from(self.state.claimed_count) * u64::from(self.terms().parts)
    }

    /// Each round starts the clock again.
    fn release_clock(&self, now: Time) -> ReleaseClock {
        let starts_at = self.round(now).map_or(self.terms().starts_at, |round| round.starts_at);
        let taken = if self.terms().rounds.is_some() { self.taken() } else { 0 };
        self.state.pace.as_deref().copied().unwrap_or_default().since(starts_at, taken)
    }

    /// The clock, for a record of that time to change.
    pub(super) fn release_clock_mut(&mut self, at: Time) -> &mut ReleaseClock {
        let clock = self.release_clock(at);
        let stored = self.state.pace.get_or_insert_default();
        **stored = clock;
        stored
    }
}
