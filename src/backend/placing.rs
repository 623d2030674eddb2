//! Gets new logs from the ledger to their SET. An order left between the two only rolls forward.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{Backend, warn_sparingly};
use crate::{
    bus::ToCore,
    domain::{Code, Genesis, Reply, Report, SetId, Ticket},
    ledger::{Decided, Postings},
    store::{
        Failure,
        placement::{self, Which},
    },
};

/// A placement this old has been abandoned by the daemon that made it.
const ABANDONED_MS: i64 = 2_000;

/// Placements that are done, and can be deleted from the ledger together.
#[derive(Default)]
pub struct Placed(Mutex<Vec<u64>>);

impl Backend {
    /// Nobody learns an id before its SET has the log.
    pub(super) async fn place_and_answer(
        self: Arc<Self>,
        postings: Postings,
        decided: Vec<(Ticket, Decided)>,
        tick_ms: u64,
    ) {
        let (own, logs) = (postings.books.version, postings.placement);
        let mut unplaced = Vec::new();
        if !logs.is_empty() && !self.place(own, &logs).await {
            unplaced.push(own);
        } else {
            let cores = self.bus.cores.len();
            let created = |logs| ToCore::Report(Report::Created { logs, tick_ms });
            let homes = self.bus.homes.load();
            let logs =
                logs.into_iter().filter(|genesis| homes.remote(genesis.page.log.id()).is_none());
            self.bus.scatter(logs, |genesis| genesis.page.log.owner(cores), created);
        }

        let replayed = decided.iter().filter_map(|(_, decided)| decided.placement);
        let replayed: Vec<u64> = replayed.filter(|&id| id != own).collect();
        if !replayed.is_empty() {
            unplaced.extend(self.place_pending(Which::These(&replayed)).await.unwrap_or(replayed));
        }
        self.bus.reply(decided.into_iter().map(|(ticket, Decided { answer, placement })| {
            let is_placed = placement.is_none_or(|id| !unplaced.contains(&id));
            (ticket, if is_placed { answer.into() } else { Reply::from(Code::Unknown) })
        }));
    }

    pub(super) async fn roll_placements_forward(self: Arc<Self>) {
        loop {
            let done = mem::take(&mut *self.placed.0.lock().expect("no holder panics"));
            let result = async {
                if !done.is_empty() {
                    placement::forget(&self.ledger, &done).await?;
                }
                let abandoned = crate::domain::Time(self.bus.clock.now().at.0 - ABANDONED_MS);
                self.place_pending(Which::OlderThan(abandoned)).await
            };
            if let Err(failure) = result.await {
                warn_sparingly!(%failure, "cannot look for unfinished sends");
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    /// Returns those that are still not placed.
    async fn place_pending(&self, which: Which<'_>) -> Result<Vec<u64>, Failure> {
        let mut unplaced = Vec::new();
        for (id, logs) in placement::pending(&self.ledger, which).await? {
            if !self.place(id, &logs).await {
                unplaced.push(id);
            }
        }
        Ok(unplaced)
    }

    async fn place(&self, id: u64, logs: &[Genesis]) -> bool {
        let mut by_set = BTreeMap::<SetId, Vec<&Genesis>>::new();
        logs.iter()
            .for_each(|genesis| by_set.entry(genesis.page.log.set()).or_default().push(genesis));
        for (set, logs) in by_set {
            let Some(set) = self.set(set).filter(|set| set.is_up()) else { return false };
            if let Err(failure) = placement::place(&set.database, &logs).await {
                warn_sparingly!(%failure, "a SET did not take new envelopes");
                return false;
            }
        }
        self.placed.0.lock().expect("no holder panics").push(id);
        true
    }
}
