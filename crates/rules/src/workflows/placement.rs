//! The second step of a send: the logs that the ledger has been paid for are created in their SETs.
//! A send that stops between the two steps is never undone: any daemon rolls it forward.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

use hongbao_types::{Code, Reply, SetId, Time};

use super::{Failure, Host, Ledger, LedgerStorage, SetDirectory, SetStorage, send::Committed};
use crate::{
    engine::{Fetch, Stored},
    format::NewLog,
    ledger::{Decided, LedgerRequest, ReadSet, Rows, renumber},
};

/// A placement this old has been abandoned by the daemon that made it.
const ABANDONED_MS: i64 = 2_000;
const ROLL_FORWARD_EVERY: Duration = Duration::from_millis(500);

pub struct Placer<H, L: LedgerStorage, S> {
    ledger: Arc<Ledger<H, L>>,
    sets: Arc<S>,
    /// Placements that are done, and wait to be deleted from the ledger together.
    placed: Mutex<Vec<L::Receipt>>,
}

/// A placement's logs, by the SET that they go to.
type Routes<'a, Set> = [(Arc<Set>, Vec<&'a NewLog>)];

/// What the SETs hold under the ids of a placement's logs.
#[derive(Default)]
struct Found {
    /// How many of the placement's own logs they have.
    placed: usize,
    /// Whether one of the ids is another log's, or is in an archived day.
    is_taken: bool,
}

impl<H: Host, L: LedgerStorage, S: SetDirectory> Placer<H, L, S> {
    pub fn new(ledger: Arc<Ledger<H, L>>, sets: Arc<S>) -> Self {
        Self { ledger, sets, placed: Mutex::default() }
    }

    /// No caller may learn an id before its SET has the log. So a request whose placement is not
    /// done, in this batch or in the one that it replays, is answered `unknown`.
    pub async fn place_and_answer<T>(&self, batch: Committed<T>) -> Vec<(T, Reply)> {
        let Committed { decided, postings, started_ms, .. } = batch;
        let (own, mut logs) = (postings.counters.batch, postings.placement);
        let mut unplaced = Vec::new();
        if logs.is_empty() || self.place(own, &logs).await {
            logs.retain(|new_log| self.ledger.host.is_home(new_log.page.log));
            self.ledger.host.preload(logs, started_ms);
        } else {
            unplaced.push(own);
        }

        let mut replayed: Vec<u64> = decided.iter().filter_map(|(_, it)| it.placement).collect();
        replayed.retain(|&id| id != own);
        if !replayed.is_empty() {
            let result = self.place_replayed(&replayed, &postings.replayed).await;
            unplaced.extend(result.unwrap_or(replayed));
        }
        let answer = |(ticket, Decided { answer, placement })| {
            let is_placed = placement.is_none_or(|id| !unplaced.contains(&id));
            (ticket, if is_placed { answer.into() } else { Code::Unknown.into() })
        };
        decided.into_iter().map(answer).collect()
    }

    /// Keeps deleting the placements that are done, and finishing those that were abandoned.
    pub async fn roll_forward(&self) {
        let Ledger { host, storage, .. } = &*self.ledger;
        loop {
            let placed = mem::take(&mut *self.placed.lock().expect("no holder panics"));
            let result = async {
                if !placed.is_empty() {
                    storage.delete_placements(&placed).await?;
                }
                let abandoned = Time(host.now().at.0 - ABANDONED_MS);
                Ok(self.place_all(storage.placements_before(abandoned).await?).await)
            };
            if let Err(failure) = result.await {
                host.warn("cannot look for unfinished sends", None, &failure);
            }
            host.sleep(ROLL_FORWARD_EVERY).await;
        }
    }

    /// Returns the placements whose answers must not be given.
    async fn place_replayed(
        &self,
        ids: &[u64],
        requests: &[LedgerRequest],
    ) -> Result<Vec<u64>, Failure> {
        let mut unplaced = self.place_all(self.ledger.storage.placements(ids).await?).await;
        // A placement is also gone if it was renumbered after its requests' answers were read.
        let wanted = ReadSet::to_decide(requests, &Default::default());
        let current = self.ledger.storage.placements_of(&wanted).await?;
        unplaced.extend(ids.iter().filter(|&&id| !current.contains(&Some(id))));
        Ok(unplaced)
    }

    /// Returns the placements that are still not done.
    async fn place_all(&self, placements: Vec<(u64, Vec<NewLog>)>) -> Vec<u64> {
        let mut unplaced = Vec::new();
        for (id, logs) in placements {
            if !self.place(id, &logs).await {
                unplaced.push(id);
            }
        }
        unplaced
    }

    async fn place(&self, id: u64, logs: &[NewLog]) -> bool {
        let mut by_set = BTreeMap::<SetId, Vec<&NewLog>>::new();
        for new_log in logs {
            by_set.entry(new_log.page.log.set()).or_default().push(new_log);
        }
        let route = |(set, logs)| Some((self.sets.get_if_up(set)?, logs));
        let Some(routes) = by_set.into_iter().map(route).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let is_placed = self.try_place(id, logs, &routes).await.unwrap_or_else(|failure| {
            self.ledger.host.warn("a SET did not take new envelopes", None, &failure);
            false
        });
        if is_placed {
            self.placed.lock().expect("no holder panics").push(L::receipt(id, logs));
        }
        is_placed
    }

    /// `false` if the logs cannot have their ids.
    async fn try_place(
        &self,
        id: u64,
        logs: &[NewLog],
        routes: &Routes<'_, S::Set>,
    ) -> Result<bool, Failure> {
        // A single SET refuses a taken id by itself. Several are all asked first, so that none is
        // left with parts of a campaign that another SET refuses.
        let mut found =
            if routes.len() > 1 { self.look_up(routes).await? } else { Found::default() };
        for (set, logs) in routes {
            if found.is_taken {
                break;
            }
            match set.place(logs).await {
                Err(failure @ Failure::Rejected { .. }) => {
                    found = self.look_up(routes).await?;
                    if !found.is_taken {
                        return Err(failure);
                    }
                }
                result => result?,
            }
        }
        // The ids also count as taken if these very logs were placed and then archived.
        if !found.is_taken || found.placed == logs.len() {
            return Ok(true);
        }
        self.ledger.host.alarm_lost_commits(Some(logs[0].page.log.id()));
        // A log that a SET has taken will pay out and refund, so it must not get a second id.
        if found.placed == 0 {
            self.renumber(id, logs, routes).await?;
        }
        Ok(false)
    }

    async fn look_up(&self, routes: &Routes<'_, S::Set>) -> Result<Found, Failure> {
        let mut found = Found::default();
        for (set, logs) in routes {
            let fetch = |new_log: &&NewLog| Fetch { log: new_log.page.log, from: 0, pages_max: 1 };
            let stored = set.load(&Vec::from_iter(logs.iter().map(fetch))).await?;
            for (new_log, stored) in logs.iter().zip(&stored) {
                // A purged log has paid out and refunded, so it must not get a second id.
                found.placed += usize::from(stored.as_ref().is_some_and(Stored::is_purged));
                let Some(page) = stored.as_ref().and_then(|it| it.pages.first()) else { continue };
                // A page whose signature is wrong may be this log's own page, damaged.
                let is_other = page.mac != new_log.page.mac
                    && self.ledger.host.with_keys(|keys| keys.verify(page).is_ok());
                found.placed += usize::from(!is_other);
                found.is_taken |= is_other;
            }
            found.is_taken |= set.is_archived(logs).await?;
        }
        Ok(found)
    }

    /// Makes a new placement of the same logs under fresh ids, and moves the ledger's serials past
    /// those of the SETs. A retry of the requests, or the roll-forward, then places it.
    async fn renumber(
        &self,
        id: u64,
        logs: &[NewLog],
        routes: &Routes<'_, S::Set>,
    ) -> Result<(), Failure> {
        let Ledger { host, storage, .. } = &*self.ledger;
        let now = host.now().at;
        let (mut at, mut taken) = (now, Vec::new());
        for (set, _) in routes {
            // An archived day takes no more logs, so the new ids must be of a later day.
            let archived = set.last_archived_day().await?;
            at = archived.map_or(at, |day| at.max(Time((day + 1) * Time::DAY_MS)));
        }
        for (set, _) in routes {
            taken.extend(set.latest_ids(at, logs[0].page.log.set()).await?);
        }
        let decide = |rows: &Rows| {
            let renumbered = host.with_keys(|keys| renumber(logs, rows, &taken, at, keys));
            renumbered.map_err(|_| Failure::malformed("placement"))
        };
        storage.renumber(id, logs, now, decide).await
    }
}
