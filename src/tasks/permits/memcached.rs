//! One memcached, and the compare-and-swap of many counters in one pipelined trip.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwapOption;
use hongbao_types::{LogId, to_json};
use memcache::exp::{AsyncMetaClient, Get, Meta, Set, Ttl};
use tokio::time::timeout;

use super::counter::{Counter, Grant};

const TIMEOUT: Duration = Duration::from_millis(250);
const RETRY_EVERY: Duration = Duration::from_secs(1);
/// Another host's memcached is given up after this many probes with no request for it. Its daemon has
/// probably left the list of peers.
const UNWANTED_PROBES_MAX: u32 = 5;
/// Outlasts every time within a counter, although memcached's expiry is only good to a second.
pub const TTL_SECS: u32 = 7;
/// Bounds the retries of a swap that keeps losing to other daemons'.
const SWAPS_MAX: usize = 8;

pub struct Memcached {
    address: Arc<str>,
    /// Keeps apart the deployments that share a memcached, whose ids may be equal.
    namespace: Arc<str>,
    /// A client resolves the server's name only once, so each probe makes a new client.
    client: ArcSwapOption<AsyncMetaClient>,
    is_down: AtomicBool,
    /// The probes since a commit last wanted it. `None` for this host's, which is never given up.
    unwanted_probes: Option<AtomicU32>,
}

/// A counter as this daemon last saw it. Without a `cas` it is thought not to exist.
pub struct Seen {
    pub log: LogId,
    pub counter: Counter,
    pub cas: Option<u64>,
}

impl Memcached {
    pub fn new(address: Arc<str>, namespace: Arc<str>) -> Self {
        Self {
            address,
            namespace,
            client: ArcSwapOption::empty(),
            is_down: false.into(),
            unwanted_probes: None,
        }
    }

    pub fn of_peer(address: Arc<str>, namespace: Arc<str>) -> Self {
        Self { unwanted_probes: Some(0.into()), ..Self::new(address, namespace) }
    }

    pub fn note_wanted(&self) {
        self.unwanted_probes.iter().for_each(|probes| probes.store(0, Relaxed));
    }

    pub fn is_up(&self) -> bool {
        !self.is_down.load(Relaxed)
    }

    /// Changes each counter, and returns those that were stored. After a failure this server counts
    /// as down until a probe in the background reaches it, so that no commit waits for it again.
    pub async fn swap(
        self: &Arc<Self>,
        seen: Vec<Seen>,
        change: impl Fn(&mut Counter) -> Grant,
    ) -> Vec<(Seen, Grant)> {
        self.try_swap(seen, change).await.unwrap_or_else(|error| {
            if !self.is_down.swap(true, Relaxed) {
                tracing::warn!(address = &*self.address, %error, "memcached failed; going on without it");
                tokio::spawn(self.clone().await_recovery());
            }
            Vec::new()
        })
    }

    async fn await_recovery(self: Arc<Self>) {
        let down = metrics::gauge!("hongbao_memcached_down");
        down.increment(1);
        let is_unwanted = |probes: &AtomicU32| probes.fetch_add(1, Relaxed) >= UNWANTED_PROBES_MAX;
        while !self.unwanted_probes.as_ref().is_some_and(is_unwanted) {
            tokio::time::sleep(RETRY_EVERY).await;
            if self.probe().await.is_ok() {
                tracing::info!(address = &*self.address, "memcached is back");
                break;
            }
        }
        down.decrement(1);
        self.is_down.store(false, Relaxed);
    }

    /// One trip, unless another daemon has touched a counter since this one saw it.
    async fn try_swap(
        &self,
        mut pending: Vec<Seen>,
        change: impl Fn(&mut Counter) -> Grant,
    ) -> Result<Vec<(Seen, Grant)>> {
        let client = match self.client.load_full() {
            Some(client) => client,
            None => timeout(TIMEOUT, self.resolve()).await??,
        };
        let mut stored = Vec::with_capacity(pending.len());
        for _ in 0..SWAPS_MAX {
            let grants: Vec<Grant> =
                pending.iter_mut().map(|seen| change(&mut seen.counter)).collect();
            let sets: Vec<Set> = pending.iter().map(|seen| self.store(seen)).collect();
            metrics::counter!("hongbao_permit_swaps_total").increment(sets.len() as u64);
            let results = client.run_many(sets).await?;

            let mut lost = Vec::new();
            for ((seen, grant), result) in pending.drain(..).zip(grants).zip(results) {
                match result? {
                    result if result.applied() => {
                        ensure!(
                            result.cas.is_some_and(|cas| cas != 0),
                            "CAS is turned off; start it without -C"
                        );
                        stored.push((Seen { cas: result.cas, ..seen }, grant));
                    }
                    _ => lost.push(seen.log),
                }
            }
            if lost.is_empty() {
                break;
            }
            let gets: Vec<Get> = lost
                .iter()
                .map(|log| Get::new(self.key(*log)).meta(Meta::default().cas()))
                .collect();
            for (log, result) in lost.into_iter().zip(client.run_many(gets).await?) {
                let result = result?;
                let counter = result.value.and_then(|json| serde_json::from_slice(&json).ok());
                pending.push(Seen {
                    log,
                    counter: counter.unwrap_or_default(),
                    cas: result.item.cas,
                });
            }
        }
        Ok(stored)
    }

    /// Checks that it answers, speaks the meta protocol and has CAS on.
    pub async fn probe(&self) -> Result<()> {
        // No log's id has the top bit set, so this is no log's counter.
        let seen = Seen {
            log: LogId(rand::random::<u64>() | 1 << 63),
            counter: Counter::default(),
            cas: None,
        };
        let swap = async {
            self.resolve().await?;
            self.try_swap(vec![seen], |_| Grant::Wait).await
        };
        swap.await.map(drop).with_context(|| {
            format!(
                "cannot use memcached 1.6.10 or later at {}; start it, or set HONGBAO_MEMCACHED",
                self.address
            )
        })
    }

    async fn resolve(&self) -> Result<Arc<AsyncMetaClient>> {
        let builder =
            AsyncMetaClient::builder().connect_timeout(Some(TIMEOUT)).io_timeout(Some(TIMEOUT));
        let client = Arc::new(builder.connect_async(&*self.address).await?);
        self.client.store(Some(client.clone()));
        Ok(client)
    }

    fn key(&self, log: LogId) -> String {
        format!("hongbao:{}:{log}", self.namespace)
    }

    fn store(&self, Seen { log, counter, cas }: &Seen) -> Set {
        let set = Set::new(self.key(*log), to_json(counter)).ttl(Ttl::secs(TTL_SECS)).return_cas();
        match cas {
            Some(cas) => set.compare_cas(*cas),
            None => set.add(),
        }
    }
}
