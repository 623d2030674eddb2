//! Rounds: the spans of time in which a campaign gives out its shares.

use serde::{Deserialize, Serialize};

use crate::{NewEnvelope, Refusal, Terms, Time};

/// From `starts_at` up to but not including `ends_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Round {
    pub starts_at: Time,
    pub ends_at: Time,
    /// The shares that come out in this round, besides those that earlier rounds have left.
    pub count: u64,
}

impl NewEnvelope {
    pub const ROUNDS_MAX: usize = 100;

    /// The checked start and end. With rounds, those are the first one's start and the last one's end.
    pub(super) fn schedule(&self, now: Time) -> Result<(Time, Time), Refusal> {
        let Some(rounds) = &self.rounds else {
            let (starts_at, ttl_secs) = now.schedule(self.starts_at, self.ttl_secs)?;
            return Ok((starts_at, starts_at.plus_secs(ttl_secs)));
        };
        Refusal::unless((1..=Self::ROUNDS_MAX).contains(&rounds.len()), "rounds: give 1 to 100")?;
        Refusal::unless(
            rounds.iter().all(|round| round.count > 0 && round.starts_at < round.ends_at),
            "rounds: each needs a `count` of 1 or more, and an `ends_at` after its `starts_at`",
        )?;
        Refusal::unless(
            rounds.is_sorted_by(|round, next| round.ends_at <= next.starts_at),
            "rounds: they must be in order, and must not overlap",
        )?;
        Refusal::unless(
            rounds.iter().map(|round| u128::from(round.count)).sum::<u128>() == self.count.into(),
            "rounds: their counts must add up to `count`",
        )?;

        let (starts_at, ends_at) = (rounds[0].starts_at, rounds[rounds.len() - 1].ends_at);
        let horizon = |from: Time| from.plus_secs(Time::HORIZON_SECS);
        Refusal::unless(starts_at <= horizon(now), "rounds: the first is over 90 days ahead")?;
        Refusal::unless(ends_at <= horizon(starts_at), "rounds: they span over 90 days")?;
        Refusal::unless(ends_at > now, "rounds: the last has already ended")?;
        let opens_at = self.starts_at.unwrap_or(starts_at);
        Refusal::unless(opens_at <= starts_at, "starts_at: later than the first of the `rounds`")?;
        Refusal::unless(
            self.ttl_secs.is_none_or(|secs| opens_at.plus_secs(secs) >= ends_at),
            "ttl_secs: it runs out before the last of the `rounds` ends",
        )?;
        Ok((starts_at, ends_at))
    }
}

impl Terms {
    pub fn rounds(&self) -> &[Round] {
        self.rounds.as_deref().unwrap_or_default()
    }

    /// The index of the round that is running or comes next; after the end, that of the last.
    pub fn round_at(&self, now: Time) -> Option<usize> {
        let last = self.rounds().len().checked_sub(1)?;
        Some(self.rounds().partition_point(|round| round.ends_at <= now).min(last))
    }

    /// The number, from 1, of the round that is running.
    pub fn running_round(&self, now: Time) -> Option<u32> {
        let is_running = |&index: &usize| self.rounds()[index].starts_at <= now;
        self.round_at(now).filter(is_running).map(|index| index as u32 + 1)
    }
}
