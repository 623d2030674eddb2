//! Which of one SET's logs are waiting for the database, and how much is already on its way there.

use std::collections::VecDeque;

use hongbao_types::LogId;

use super::{Lane, log::PAGE_REQUESTS_MAX};

/// A second shared batch would halve the size of both, so it waits until the first is this slow.
const SLOW_MS: u64 = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    Load,
    Commit(Lane),
}

/// The logs that wait for one kind of job. A log that no longer needs it is skipped.
#[derive(Default)]
pub struct JobQueue {
    pub logs: VecDeque<LogId>,
    pub in_flight: usize,
    /// When its last job went out.
    pub started_ms: u64,
    /// A moving average of how long its jobs take.
    pub took_ms: u64,
    /// The mean size of the pages in its last commit.
    pub page_events: usize,
}

#[derive(Default)]
pub struct SetQueues {
    queues: [JobQueue; 4],
    /// Unanswered requests, over all of this SET's logs.
    pub waiting: usize,
    /// The time that even a small commit takes.
    pub round_trip_ms: u64,
}

impl JobQueue {
    /// There is no timer: the next batch gathers while this is `false`.
    pub fn can_start(&self, kind: JobKind, now_ms: u64) -> bool {
        let in_flight_max = match kind {
            JobKind::Commit(Lane::Shared) if now_ms < self.started_ms + SLOW_MS => 1,
            JobKind::Load | JobKind::Commit(Lane::Shared) => 2,
            JobKind::Commit(Lane::Hot | Lane::Suspect) => 4,
        };
        self.in_flight < in_flight_max
    }
}

impl JobKind {
    pub const ALL: [Self; 4] = [
        Self::Load,
        Self::Commit(Lane::Shared),
        Self::Commit(Lane::Hot),
        Self::Commit(Lane::Suspect),
    ];

    /// The most logs in a job, if one of them has failed to commit `failures` times in a row.
    pub fn logs_max(self, failures: u8) -> usize {
        match self {
            Self::Load => 256,
            Self::Commit(Lane::Shared) => 2_048,
            Self::Commit(Lane::Hot) => 1,
            Self::Commit(Lane::Suspect) => (256 >> (4 * (failures.clamp(2, 4) - 2))).max(1),
        }
    }
}

impl SetQueues {
    pub fn of(&mut self, kind: JobKind) -> &mut JobQueue {
        &mut self.queues[match kind {
            JobKind::Load => 0,
            JobKind::Commit(lane) => 1 + lane as usize,
        }]
    }

    /// How long a new request would wait behind `queued` others of its log, whose own job has been
    /// out for `out_ms`. Zero while the backlog is under a batch: a slow database is no overload.
    pub fn delay_ms(&mut self, queued: usize, out_ms: u64) -> u64 {
        let behind = |backlog: usize, took_ms: u64| match backlog / PAGE_REQUESTS_MAX {
            0 => 0,
            _ => took_ms + took_ms * backlog as u64 / PAGE_REQUESTS_MAX as u64,
        };
        let own = behind(queued, self.of(JobKind::Commit(Lane::Hot)).took_ms.max(out_ms));
        let shared = self.of(JobKind::Commit(Lane::Shared));
        own.max(behind(shared.logs.len() * shared.page_events.max(1), shared.took_ms))
    }
}
