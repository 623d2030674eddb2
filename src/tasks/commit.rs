//! Does a shard's jobs: commits pages, loads logs, refills campaigns' parts, and raises alarms.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use hongbao_mysql::Failure;
use hongbao_rules::{
    engine::{CommitOutcome, Fetch, Job, Lane, Outage, PageWrite, Report, Stored},
    workflows::campaign,
};
use hongbao_types::{LogId, SetId};
use tokio::{runtime::Handle, sync::Notify, time::sleep};

use super::{
    backpressure::Backpressure,
    handoff,
    peers::Peers,
    permits::Permits,
    sets::{Set, Sets},
    throttle::Turn,
    warn_sparingly,
};
use crate::bus::{Bus, ToCore};

/// How long a page waits for its permit: long enough for a crashed daemon's permit to lapse.
const PERMIT_WAIT: Duration = Duration::from_secs(4);
const PERMIT_POLL: Duration = Duration::from_millis(2);
/// Keeps a job that fails at once from being retried in a tight loop.
const BACKOFF: Duration = Duration::from_millis(20);

pub struct Committer {
    pub bus: Arc<Bus>,
    pub sets: Arc<Sets>,
    pub permits: Permits,
    pub peers: Arc<Peers>,
    pub backpressure: Arc<Backpressure>,
    pub runtime: Handle,
    /// The shadow's metrics are kept apart only on its own thread.
    pub is_shadow: bool,
}

impl Committer {
    /// Called on the core. A small commit begins there, since waking a thread takes longer than sending it.
    pub fn start(self: Arc<Self>, core: usize, job: Job) {
        let runtime = self.runtime.clone();
        let is_small =
            matches!(&job, Job::Commit { lane: Lane::Shared, changes, .. } if changes.len() == 1);
        if is_small && !self.is_shadow {
            handoff::start_here(&runtime, Box::pin(self.run(core, job)));
        } else {
            runtime.spawn(self.run(core, job));
        }
    }

    async fn run(self: Arc<Self>, core: usize, job: Job) {
        let report = |report| self.bus.cores[core].send(ToCore::Report(report));
        match job {
            Job::Commit { set, lane, changes } => self.commit(set, lane, changes, report).await,
            Job::Load { set, fetches } => {
                let logs = fetches.iter().map(|fetch| fetch.log).collect();
                report(Report::Load { set, logs, found: self.load(set, &fetches).await });
            }
            Job::Refill(log) => {
                if campaign::advance(&*self.bus, log.id(), Some(log.part())).await != Ok(true) {
                    sleep(BACKOFF).await;
                }
                report(Report::Refill(log));
            }
            // If this fails, the next claim or look-up closes it, or else the sweep at its end.
            Job::Emptied(id) => _ = campaign::advance(&*self.bus, id, None).await,
            Job::Quarantined(log, cause) => {
                metrics::counter!("hongbao_alarms_total", "kind" => "frozen_log").increment(1);
                tracing::error!(id = %log.id(), part = log.part(), %cause, "frozen");
            }
        }
    }

    /// Pages that get their permits go ahead, and the rest wait without holding the lane.
    async fn commit(
        &self,
        set: SetId,
        lane: Lane,
        mut changes: Vec<PageWrite>,
        report: impl Fn(Report),
    ) {
        if lane == Lane::Suspect {
            sleep(BACKOFF).await;
        }
        let _waiting =
            self.backpressure.count_waiting(changes.iter().map(|change| change.events).sum());
        let (start, mut frees, mut poll) = (Instant::now(), Some(lane), PERMIT_POLL);
        while !changes.is_empty() {
            let (granted, waiting) = self
                .permits
                .take(changes, self.bus.clock.now().at, |id| self.peers.memcached_of(id))
                .await;
            let logs = logs_of(&granted);
            let outcome = self.write(set, &granted).await;
            let events = granted.iter().map(|change| change.events).sum();
            let done = Report::Commit { set, frees: frees.take(), logs: logs.clone(), outcome };
            let free_permits = self.permits.finish(&logs, outcome, self.bus.clock.now().at);
            let written = self.sets.get(set).filter(|_| outcome == CommitOutcome::Committed);
            match written.as_ref().and_then(|set| self.take_turn(set, events, start)) {
                // The answers wait, and not the commit. Pages that waited would be old when they
                // reached the outbox, and would keep the throttle on.
                Some(turn) => {
                    free_permits.await;
                    turn.wait().await;
                    report(done);
                }
                None => {
                    report(done);
                    free_permits.await;
                }
            }

            changes = waiting;
            if !changes.is_empty() && start.elapsed() > PERMIT_WAIT {
                let (logs, outcome) =
                    (logs_of(&changes), CommitOutcome::Unavailable(self.outage(set)));
                return report(Report::Commit { set, frees, logs, outcome });
            }
            if !changes.is_empty() {
                sleep(poll).await;
                poll = (poll + poll / 4).min(BACKOFF);
            }
        }
    }

    fn take_turn<'a>(&'a self, set: &'a Set, events: usize, start: Instant) -> Option<Turn<'a>> {
        let (throttles, now) = ([&set.throttle, &self.backpressure.inbox], Instant::now());
        let turns =
            throttles.into_iter().filter_map(|throttle| throttle.take_turn(events, start, now));
        turns.max_by_key(|turn| turn.at)
    }

    async fn write(&self, set: SetId, changes: &[PageWrite]) -> CommitOutcome {
        let Some(set) = self.sets.get(set).filter(|set| set.is_up() && !changes.is_empty()) else {
            return CommitOutcome::Unavailable(self.outage(set));
        };
        let start = Instant::now();
        let result =
            hongbao_mysql::commit::commit(&set.database, changes, self.bus.clock.now().at).await;
        let (outcome, label) = match &result {
            Ok(()) => (CommitOutcome::Committed, "committed"),
            Err(Failure::Unavailable(_)) => {
                (CommitOutcome::Unavailable(set.database.outage()), "unavailable")
            }
            Err(Failure::Rejected { .. }) => (CommitOutcome::Rejected, "rejected"),
            Err(Failure::InDoubt(_)) => (CommitOutcome::InDoubt, "in_doubt"),
        };
        let events: usize = changes.iter().map(|change| change.events).sum();
        metrics::counter!("hongbao_commits_total", "outcome" => label).increment(1);
        metrics::histogram!("hongbao_commit_seconds").record(start.elapsed());
        metrics::histogram!("hongbao_batch_events").record(events as f64);
        match result {
            Ok(()) => [&set.has_commits, &set.has_commits_to_watch]
                .into_iter()
                .for_each(Notify::notify_one),
            Err(Failure::Rejected { .. }) => {}
            Err(failure) => warn_sparingly!(%failure, outcome = label, "a commit failed"),
        }
        outcome
    }

    async fn load(&self, set: SetId, fetches: &[Fetch]) -> Result<Vec<Option<Stored>>, Outage> {
        let Some(set) = self.sets.get(set) else { return Ok(vec![None; fetches.len()]) };
        metrics::counter!("hongbao_loads_total").increment(fetches.len() as u64);
        if set.is_up() {
            match hongbao_mysql::load::load(&set.database, fetches).await {
                Ok(found) => return Ok(found),
                Err(failure) => warn_sparingly!(%failure, "a load failed"),
            }
        }
        sleep(BACKOFF).await;
        Err(set.database.outage())
    }

    fn outage(&self, set: SetId) -> Outage {
        self.sets.get(set).map_or(Outage::Unavailable, |set| set.database.outage())
    }
}

fn logs_of(changes: &[PageWrite]) -> Vec<LogId> {
    changes.iter().map(|change| change.page.log).collect()
}
