//! Caps the transactions that daemons have out for one log, with compare-and-swap counters in memcached.
//!
//! Permits affect speed and never sums, so without memcached every request for one is granted.

mod counter;
mod memcached;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use ahash::AHashMap;
use hongbao_rules::engine::{CommitOutcome, PageWrite};
use hongbao_types::{Id, LogId, Time};

use self::{
    counter::{Counter, Grant, LEASE_MS, TURN_MS},
    memcached::{Memcached, Seen, TTL_SECS},
};

#[derive(Clone)]
pub struct Permits {
    /// This process's name in the counters.
    daemon: u64,
    namespace: Arc<str>,
    own: Arc<Memcached>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    held: AHashMap<LogId, Held>,
    /// The memcached servers on other hosts, by address.
    others: AHashMap<Arc<str>, Arc<Memcached>>,
    pruned_at: Time,
}

/// What this daemon last stored in a log's counter, so that the next swap needs no read.
struct Held {
    server: Arc<Memcached>,
    seen: Seen,
    grant: Grant,
    usable_until: Time,
    is_in_use: bool,
}

/// Counters to swap, by the memcached that has them.
#[derive(Default)]
struct Trips(Vec<(Arc<Memcached>, Vec<Seen>)>);

impl Permits {
    pub fn new(address: &str, namespace: &str) -> Self {
        let namespace: Arc<str> = namespace.into();
        let own = Arc::new(Memcached::new(address.into(), namespace.clone()));
        Self { daemon: rand::random(), namespace, own, state: Arc::default() }
    }

    /// Sorts changes into those that may go ahead and those that must ask again. `locate` gives the
    /// memcached that has an id's counters, if it is not this host's.
    pub async fn take(
        &self,
        changes: Vec<PageWrite>,
        now: Time,
        locate: impl Fn(Id) -> Option<Arc<str>>,
    ) -> (Vec<PageWrite>, Vec<PageWrite>) {
        let mut trips = Trips::default();
        {
            let mut state = self.state();
            state.prune(now);
            for log in changes.iter().map(|change| change.page.log) {
                if !state.use_permit(log, now) {
                    let server = self.server(&mut state, locate(log.id()));
                    trips.add(&state, server, log);
                }
            }
        }
        if trips.0.is_empty() {
            return (changes, Vec::new());
        }
        self.swap(trips, now, |counter| counter.take(self.daemon, now)).await;
        let mut state = self.state();
        let (granted, waiting): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| state.use_permit(change.page.log, now) || !self.own.is_up());
        metrics::counter!("hongbao_permit_waits_total").increment(waiting.len() as u64);
        (granted, waiting)
    }

    /// Ends this daemon's turns. After a failed commit they last a moment longer, so that it can
    /// catch up and commit before another daemon makes its state stale again.
    pub async fn finish(&self, logs: &[LogId], outcome: CommitOutcome, now: Time) {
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
        if outcome == CommitOutcome::Committed {
            return self.end_turns(turns, now).await;
        }
        let permits = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(TURN_MS.cast_unsigned())).await;
            permits.end_turns(turns, now).await;
        });
    }

    async fn end_turns(&self, logs: Vec<LogId>, now: Time) {
        let mut trips = Trips::default();
        {
            let mut state = self.state();
            for log in logs {
                let held = state.held.get_mut(&log);
                if let Some(held) = held.filter(|held| held.grant == Grant::Turn && !held.is_in_use)
                {
                    held.grant = Grant::Wait;
                    let server = held.server.clone();
                    trips.add(&state, server, log);
                }
            }
        }
        let end = |counter: &mut Counter| {
            counter.end_turn(self.daemon);
            Grant::Wait
        };
        self.swap(trips, now, end).await;
    }

    async fn swap(&self, trips: Trips, now: Time, change: impl Fn(&mut Counter) -> Grant) {
        for (server, seen) in trips.0 {
            let stored = server.swap(seen, &change).await;
            let mut state = self.state();
            for (seen, grant) in stored {
                let usable_until =
                    Time(now.0 + if grant == Grant::Lease { LEASE_MS } else { TURN_MS });
                let held =
                    Held { server: server.clone(), seen, grant, usable_until, is_in_use: false };
                state.held.insert(held.seen.log, held);
            }
        }
    }

    /// This host's memcached stands in for one that is down.
    fn server(&self, state: &mut State, address: Option<Arc<str>>) -> Arc<Memcached> {
        let other = address.map(|address| {
            let new = || Arc::new(Memcached::of_peer(address.clone(), self.namespace.clone()));
            &*state.others.entry(address.clone()).or_insert_with(new)
        });
        other
            .inspect(|other| other.note_wanted())
            .filter(|other| other.is_up())
            .unwrap_or(&self.own)
            .clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }
}

impl Trips {
    fn add(&mut self, state: &State, server: Arc<Memcached>, log: LogId) {
        if !server.is_up() {
            return;
        }
        let held = state.held.get(&log).filter(|held| Arc::ptr_eq(&held.server, &server));
        let (counter, cas) =
            held.map(|held| (held.seen.counter.clone(), held.seen.cas)).unwrap_or_default();
        let seen = Seen { log, counter, cas };
        match self.0.iter_mut().find(|(other, _)| Arc::ptr_eq(other, &server)) {
            Some((_, trip)) => trip.push(seen),
            None => self.0.push((server, vec![seen])),
        }
    }
}

impl State {
    fn use_permit(&mut self, log: LogId, now: Time) -> bool {
        let held = self.held.get_mut(&log);
        let usable = held.filter(|held| held.grant != Grant::Wait && now < held.usable_until);
        usable.map(|held| held.is_in_use = true).is_some()
    }

    /// Forgets the counters that memcached has forgotten, and the servers that are no longer in use.
    fn prune(&mut self, now: Time) {
        if (now.0 - self.pruned_at.0).abs() >= 1_000 {
            self.held.retain(|_, held| now < held.usable_until.plus_secs(TTL_SECS - 2));
            self.others.retain(|_, server| Arc::strong_count(server) > 1);
            self.pruned_at = now;
        }
    }
}

/// Checks that a memcached can hold permits.
pub async fn probe(address: &str) -> anyhow::Result<()> {
    Memcached::new(address.into(), "probe".into()).probe().await
}
