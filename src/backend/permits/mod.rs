//! Caps the transactions that daemons have out for one log, by CAS counters in memcached.
//!
//! Permits affect speed and never sums, so without memcached every request for one is granted.

mod counter;

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use ahash::AHashMap;
use anyhow::{Context, ensure};
use memcache::exp::{AsyncMetaClient, Get, Meta, Set, Ttl};
use tokio::sync::OnceCell;

use self::counter::{Counter, Grant, LEASE_MS, TURN_MS};
use super::warn_sparingly;
use crate::{
    bus::Clock,
    domain::{Change, LogId, Outcome, Time, to_json},
};

const TIMEOUT: Duration = Duration::from_millis(250);
/// How long memcached is left alone after it failed.
const PAUSE: Duration = Duration::from_secs(2);
/// Outlasts every time within a counter, although memcached's expiry is only good to a second.
const TTL_SECS: u32 = 7;
/// Bounds the retries of a swap that keeps losing to other daemons'.
const SWAPS_MAX: usize = 8;

#[derive(Clone)]
pub struct Permits(Arc<Shared>);

struct Shared {
    /// This process's name in the counters.
    daemon: u64,
    address: String,
    client: OnceCell<AsyncMetaClient>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: AHashMap<LogId, Held>,
    pruned_at: Time,
    paused_until: Option<Instant>,
}

/// What this daemon last stored in a log's counter, so that the next swap needs no read.
#[derive(Clone)]
struct Held {
    counter: Counter,
    cas: u64,
    grant: Grant,
    usable_until: Time,
    is_in_use: bool,
}

impl Permits {
    pub fn new(address: &str) -> Self {
        let (address, client, state) = (address.into(), OnceCell::new(), Mutex::default());
        Self(Arc::new(Shared { daemon: rand::random(), address, client, state }))
    }

    /// Sorts changes into those that may go ahead and those that must ask again.
    pub async fn take(&self, changes: Vec<Change>, clock: &Clock) -> (Vec<Change>, Vec<Change>) {
        let now = clock.now().at;
        let lacking: Vec<LogId> = {
            let mut state = self.state();
            if state.paused_until.is_some_and(|until| Instant::now() < until) {
                return (changes, Vec::new());
            }
            state.prune(now);
            changes
                .iter()
                .map(|change| change.page.log)
                .filter(|log| !state.use_permit(*log, now))
                .collect()
        };
        if lacking.is_empty() {
            return (changes, Vec::new());
        }
        let daemon = self.0.daemon;
        if !self.swap(lacking, now, |counter| counter.take(daemon, now)).await {
            return (changes, Vec::new());
        }
        let mut state = self.state();
        let (granted, waiting): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| state.use_permit(change.page.log, now));
        metrics::counter!("hongbao_permit_waits_total").increment(waiting.len() as u64);
        (granted, waiting)
    }

    /// Passes turns on. One that met a conflict is kept a moment longer, so that its holder can
    /// catch up and commit before anyone else makes its state stale again.
    pub async fn finish(&self, logs: &[LogId], outcome: Outcome, clock: &Clock) {
        let now = clock.now().at;
        let turns: Vec<LogId> = {
            let mut state = self.state();
            let is_turn = |log: &LogId| {
                state.held.get_mut(log).is_some_and(|held| {
                    held.is_in_use = false;
                    held.grant == Grant::Turn
                })
            };
            logs.iter().copied().filter(is_turn).collect()
        };
        if turns.is_empty() {
            return;
        }
        if outcome == Outcome::Committed {
            return self.end_turns(turns, now).await;
        }
        let permits = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(TURN_MS.cast_unsigned())).await;
            permits.end_turns(turns, now).await;
        });
    }

    async fn end_turns(&self, mut logs: Vec<LogId>, now: Time) {
        {
            let mut state = self.state();
            logs.retain(|log| {
                let idle = state
                    .held
                    .get_mut(log)
                    .filter(|held| held.grant == Grant::Turn && !held.is_in_use);
                idle.map(|held| held.grant = Grant::Wait).is_some()
            });
        }
        let end = |counter: &mut Counter| {
            counter.end_turn(self.0.daemon);
            Grant::Wait
        };
        self.swap(logs, now, end).await;
    }

    /// Changes each log's counter. `false` if memcached could not be used.
    async fn swap(
        &self,
        logs: Vec<LogId>,
        now: Time,
        change: impl Fn(&mut Counter) -> Grant,
    ) -> bool {
        let result = self.try_swap(logs, now, change).await;
        metrics::gauge!("hongbao_memcached_up").set(u8::from(result.is_ok()));
        if let Err(error) = &result {
            warn_sparingly!(%error, "memcached failed; going on without permits");
            self.state().paused_until = Some(Instant::now() + PAUSE);
        }
        result.is_ok()
    }

    /// One pipelined trip, unless another daemon has touched a counter since this one did.
    async fn try_swap(
        &self,
        logs: Vec<LogId>,
        now: Time,
        change: impl Fn(&mut Counter) -> Grant,
    ) -> anyhow::Result<()> {
        let client = self.0.client.get_or_try_init(|| connect(&self.0.address)).await?;
        let mut pending: Vec<(LogId, Counter, Option<u64>)> = {
            let state = self.state();
            let recall = |log| match state.held.get(&log) {
                Some(held) => (log, held.counter.clone(), Some(held.cas)),
                None => (log, Counter::default(), None),
            };
            logs.into_iter().map(recall).collect()
        };
        for _ in 0..SWAPS_MAX {
            let grants: Vec<Grant> =
                pending.iter_mut().map(|(_, counter, _)| change(counter)).collect();
            let sets: Vec<Set> = pending
                .iter()
                .map(|(log, counter, cas)| store(&key(*log), counter, *cas))
                .collect();
            metrics::counter!("hongbao_permit_swaps_total").increment(sets.len() as u64);
            let results = client.run_many(sets).await?;

            let mut lost = Vec::new();
            {
                let mut state = self.state();
                for (((log, counter, _), grant), result) in
                    pending.drain(..).zip(grants).zip(results)
                {
                    let result = result?;
                    if !result.applied() {
                        lost.push(log);
                        continue;
                    }
                    let cas =
                        result.cas.filter(|cas| *cas != 0).context("CAS is turned off (-C)")?;
                    let usable_until =
                        Time(now.0 + if grant == Grant::Lease { LEASE_MS } else { TURN_MS });
                    state
                        .held
                        .insert(log, Held { counter, cas, grant, usable_until, is_in_use: false });
                }
            }
            if lost.is_empty() {
                break;
            }
            let gets: Vec<Get> =
                lost.iter().map(|log| Get::new(key(*log)).meta(Meta::default().cas())).collect();
            for (log, result) in lost.into_iter().zip(client.run_many(gets).await?) {
                let result = result?;
                let counter = result.value.and_then(|json| serde_json::from_slice(&json).ok());
                pending.push((log, counter.unwrap_or_default(), result.item.cas));
            }
        }
        Ok(())
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.state.lock().expect("no holder panics")
    }
}

impl State {
    fn use_permit(&mut self, log: LogId, now: Time) -> bool {
        let held = self.held.get_mut(&log);
        let usable = held.filter(|held| held.grant != Grant::Wait && now < held.usable_until);
        usable.map(|held| held.is_in_use = true).is_some()
    }

    /// Forgets the counters that memcached has forgotten.
    fn prune(&mut self, now: Time) {
        if (now.0 - self.pruned_at.0).abs() >= 1_000 {
            self.held.retain(|_, held| now < held.usable_until.plus_secs(TTL_SECS));
            self.pruned_at = now;
        }
    }
}

fn key(log: LogId) -> String {
    format!("hongbao:{log}")
}

fn store(key: &str, counter: &Counter, cas: Option<u64>) -> Set {
    let set = Set::new(key, to_json(counter)).ttl(Ttl::secs(TTL_SECS)).return_cas();
    match cas {
        Some(cas) => set.compare_cas(cas),
        None => set.add(),
    }
}

async fn connect(address: &str) -> memcache::exp::Result<AsyncMetaClient> {
    let builder =
        AsyncMetaClient::builder().connect_timeout(Some(TIMEOUT)).io_timeout(Some(TIMEOUT));
    builder.connect_async(address).await
}

/// Checks that a memcached answers, speaks the meta protocol and has CAS on.
pub async fn probe(address: &str) -> anyhow::Result<()> {
    let key = format!("hongbao:probe:{}", rand::random::<u64>());
    let stored =
        async { connect(address).await?.run(store(&key, &Counter::default(), None)).await };
    let remedy = || {
        format!(
            "cannot use memcached at {address}; start memcached 1.6.10 or later there, or set HONGBAO_MEMCACHED"
        )
    };
    let cas = stored.await.with_context(remedy)?.cas;
    ensure!(
        cas.is_some_and(|cas| cas != 0),
        "memcached at {address} has CAS turned off; start it without -C"
    );
    Ok(())
}
