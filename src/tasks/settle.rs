//! Posts one SET's committed pages to the ledger, and slows the SET's claims if that falls behind.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use hongbao_mysql::{Failure, TIMEOUT, outbox};
use hongbao_rules::ledger;
use tokio::time::{sleep, timeout};

use super::{Ledger, sets::Set, warn_sparingly};
use crate::bus::Bus;

/// How often an idle settler looks for the commits of other daemons, which do not wake it.
const POLL: Duration = Duration::from_millis(400);
/// Lets a trickle of claims settle in batches, instead of costing a second commit each.
const GATHER: Duration = Duration::from_millis(50);
/// A round writes up to one row for each slot, so few large rounds cost less than many small ones.
/// The settler rests this many times as long as it has worked, within [`ROUND_EVERY`].
const REST_FACTOR: u32 = 16;
const ROUND_EVERY: Duration = Duration::from_millis(450);
/// The size of a round adapts so that it takes no longer than this, since a claim may wait for two.
const ROUND_WORK: Duration = Duration::from_millis(350);
/// On a database that is slow even for a small round, rounds stay large enough for this many events a
/// second. That is more than the throttle's lowest rate, so settlement still catches up.
const EVENTS_PER_SEC_MIN: f64 = 6_000.0;
/// A smaller round costs far more for each event. A larger one takes too much memory.
const ROUND_EVENTS_MIN: u64 = 4_096;
const ROUND_EVENTS_MAX: u64 = 262_144;

const LAG_SAMPLE: Duration = Duration::from_millis(100);
/// Claims begin to slow down at the first lag, and are slowest at the second.
const LAG_SECS: [f64; 2] = [0.8, 1.5];

pub struct Settler {
    pub bus: Arc<Bus>,
    pub ledger: Arc<Ledger>,
    pub set: Arc<Set>,
}

struct Settled {
    events: u64,
    has_more: bool,
}

impl Settler {
    pub async fn run(self) {
        let (set, mut events_max) = (&self.set, ROUND_EVENTS_MIN);
        loop {
            let start = Instant::now();
            let settled = self.settle_round(events_max).await;
            let worked = start.elapsed();
            let rate = match settled {
                Ok(Some(Settled { events, has_more: true })) => {
                    events as f64 / worked.as_secs_f64()
                }
                _ => 0.0,
            };
            set.settled_per_sec.store(rate as u32, Relaxed);
            match settled {
                Ok(Some(Settled { events, has_more })) => {
                    let fitting = events as f64 * ROUND_WORK.div_duration_f64(worked);
                    let least = EVENTS_PER_SEC_MIN * worked.min(TIMEOUT).as_secs_f64();
                    events_max =
                        (fitting.max(least) as u64).clamp(ROUND_EVENTS_MIN, ROUND_EVENTS_MAX);
                    if !has_more {
                        let rest = (worked * REST_FACTOR).max(GATHER);
                        sleep(rest.min(ROUND_EVERY.saturating_sub(worked))).await;
                    }
                }
                Ok(None) => {
                    if timeout(POLL, set.has_commits.notified()).await.is_ok() {
                        sleep(GATHER).await;
                    }
                }
                Err(failure) => {
                    warn_sparingly!(set = set.number, %failure, "settlement failed, and will be tried again");
                    // The round may have been too large for a slow database.
                    events_max = events_max.div_ceil(2);
                    sleep(POLL).await;
                }
            }
        }
    }

    /// `None` if there was nothing to settle.
    async fn settle_round(&self, events_max: u64) -> Result<Option<Settled>, Failure> {
        if !self.set.is_up() {
            return Ok(None);
        }
        let Some(round) = outbox::take(&self.set.database, events_max).await? else {
            return Ok(None);
        };
        let access = self.bus.access.load_full();
        let (mut events, mut bad) = (Vec::with_capacity(round.events), round.missing.clone());
        for page in &round.pages {
            match access.keys.open(page) {
                Ok(records) => events.append(&mut ledger::events_of(page.log, records)),
                Err(_) => bad.push((page.log, page.version)),
            }
        }
        let settled = Settled { events: events.len() as u64, has_more: round.has_more };
        self.ledger.post_events(events).await?;
        round.finish(&bad).await?;

        for (log, version) in bad {
            metrics::counter!("hongbao_alarms_total", "kind" => "bad_page").increment(1);
            tracing::error!(id = %log.id(), part = log.part(), version, "a bad page was set aside unsettled");
        }
        metrics::counter!("hongbao_settled_events_total").increment(settled.events);
        Ok(Some(settled))
    }
}

/// Sets the SET's throttle while this daemon commits to it. The lag is the age of the oldest unsettled
/// record, or the time that the newest will wait. The second rises sooner when claims outrun settlement.
pub async fn throttle_by_lag(bus: Arc<Bus>, set: Arc<Set>) {
    let [start, full] = LAG_SECS;
    loop {
        set.has_commits_to_watch.notified().await;
        if let Ok((events, oldest)) = outbox::backlog(&set.database).await {
            let age_secs = oldest.map_or(0, |oldest| bus.clock.now().at.0 - oldest.0) as f64 / 1e3;
            let lag_secs = match set.settled_per_sec.load(Relaxed) {
                0 => age_secs,
                // The age shows a change of rate only later, which would make the throttle swing. So
                // it counts only when a round is overdue.
                rate => (events as f64 / f64::from(rate)).max(age_secs - ROUND_WORK.as_secs_f64()),
            };
            set.throttle.set((lag_secs - start) / (full - start), Instant::now());
        }
        sleep(LAG_SAMPLE).await;
    }
}
