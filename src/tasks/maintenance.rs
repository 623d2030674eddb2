//! One SET's routine work: measures its backlog, adds partitions, and retries pages set aside.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use hongbao_mysql::{Failure, outbox, partitions};
use hongbao_rules::{format::Record, ledger::events_of};
use tokio::time::sleep;

use super::{sets::Set, warn_sparingly};
use crate::bus::Bus;

const SECOND: Duration = Duration::from_secs(1);
const SET_ASIDE_EVERY: Duration = Duration::from_secs(10);
/// A try to add partitions may delay claims for a moment, so the pause between tries doubles to this.
const PARTITIONS_PAUSE_MAX: Duration = Duration::from_secs(600);

pub struct Maintainer {
    pub bus: Arc<Bus>,
    pub set: Arc<Set>,
}

impl Maintainer {
    pub async fn run(self) {
        let set = &self.set;
        let (mut extended_day, mut retried) = (None, None::<Instant>);
        let (mut extend_at, mut pause) = (Instant::now(), SECOND);
        loop {
            let (start, now) = (Instant::now(), self.bus.clock.now().at);
            let result = async {
                self.measure_backlog(set).await?;
                if retried.is_none_or(|retried| retried.elapsed() > SET_ASIDE_EVERY) {
                    self.retry_set_aside(set).await?;
                    retried = Some(start);
                }
                // Partitions are added at noon in UTC, hours away from the peaks at midnight in Asia.
                let day = now.plus_secs(12 * 3_600).day();
                if extended_day != Some(day) && start >= extend_at {
                    if partitions::extend(&set.database, now).await? {
                        (extended_day, pause) = (Some(day), SECOND);
                    } else {
                        let cause = "the tables are in use, so partitions will be added later";
                        tracing::info!(set = set.number, "{cause}");
                        pause = (pause * 2).min(PARTITIONS_PAUSE_MAX);
                        extend_at = Instant::now() + pause;
                    }
                }
                Ok::<_, Failure>(())
            };
            if set.is_up()
                && let Err(failure) = result.await
            {
                warn_sparingly!(set = set.number, %failure, "upkeep failed");
            }
            // Counting a long outbox takes time, so the pause grows with the work.
            sleep((start.elapsed() * 20).clamp(SECOND / 2, 10 * SECOND)).await;
        }
    }

    async fn measure_backlog(&self, set: &Set) -> Result<(), Failure> {
        let (events, since) = outbox::backlog(&set.database).await?;
        let lag_ms = since.map_or(0, |since| (self.bus.clock.now().at.0 - since.0).max(0));
        let number = set.number.to_string();
        metrics::gauge!("hongbao_settlement_backlog_events", "set" => number.clone())
            .set(events as f64);
        metrics::gauge!("hongbao_settlement_lag_seconds", "set" => number).set(lag_ms as f64 / 1e3);
        Ok(())
    }

    /// Returns a page to the outbox once it has been repaired, or its secret has been configured.
    async fn retry_set_aside(&self, set: &Set) -> Result<(), Failure> {
        let (count, pages) = outbox::set_aside(&set.database).await?;
        metrics::gauge!("hongbao_pages_set_aside", "set" => set.number.to_string())
            .set(count as f64);
        let access = self.bus.access.load_full();
        for page in &pages {
            let Ok(records) = access.keys.open(page) else { continue };
            let decided_at = Record::earliest(&records).unwrap_or(self.bus.clock.now().at);
            outbox::restore(
                &set.database,
                page,
                decided_at,
                events_of(page.log, records).len() as u64,
            )
            .await?;
        }
        Ok(())
    }
}
