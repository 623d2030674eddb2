//! The SETs in service: the health of each, and which one gets new logs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use arc_swap::ArcSwap;
use hongbao_mysql::{
    Database,
    schema::{self, Meta},
};
use hongbao_rules::workflows::SetDirectory;
use hongbao_types::SetId;
use rand::seq::IndexedRandom;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{replicas::Replicas, throttle::Throttle};
use crate::bus::Bus;

const PROBE_EVERY: Duration = Duration::from_millis(500);
const INSPECT_EVERY: Duration = Duration::from_secs(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// A SET that recovers wins back its weight over this many good probes.
const HEALTH_FULL: u32 = 20;

pub struct Set {
    pub number: SetId,
    pub database: Arc<Database>,
    pub replicas: Arc<Replicas>,
    pub weight: AtomicU32,
    /// Zero until the SET has been verified, and whenever its last probe failed.
    health: AtomicU32,
    /// Whether a lone SET, whose `health` never falls, failed its last probe.
    is_silent: AtomicBool,
    /// Wakes the settler after a commit.
    pub(super) has_commits: Notify,
    /// Wakes the measurement that sets `throttle`.
    pub(super) has_commits_to_watch: Notify,
    /// Slows its commits while their settlement is behind.
    pub(super) throttle: Throttle,
    /// The events a second of this daemon's last round of settlement. Zero unless that round was full.
    pub(super) settled_per_sec: AtomicU32,
}

pub struct Sets {
    bus: Arc<Bus>,
    ledger: Arc<Database>,
    list: ArcSwap<Vec<Arc<Set>>>,
}

impl Set {
    pub(super) fn new(
        number: SetId,
        database: Arc<Database>,
        replicas: Arc<Replicas>,
        weight: u32,
    ) -> Self {
        let (health, is_silent, has_commits, has_commits_to_watch, throttle) = Default::default();
        let weight = weight.into();
        Self {
            number,
            database,
            replicas,
            weight,
            health,
            is_silent,
            has_commits,
            has_commits_to_watch,
            throttle,
            settled_per_sec: 0.into(),
        }
    }

    pub(super) fn mark_healthy(&self) {
        self.health.store(HEALTH_FULL, Relaxed);
    }

    pub fn is_up(&self) -> bool {
        self.health.load(Relaxed) > 0
    }

    fn effective_weight(&self) -> u64 {
        let health = if self.database.is_full() { 0 } else { self.health.load(Relaxed) };
        u64::from(self.weight.load(Relaxed)) * u64::from(health)
    }

    pub(super) async fn verify(&self, ledger: &Database) -> Result<()> {
        let meta = Meta::read(&self.database).await?;
        schema::check_pair(&Meta::read(ledger).await?, &meta, self.number, false)?;
        meta.check_format()
    }
}

impl Sets {
    pub fn new(bus: Arc<Bus>, ledger: Arc<Database>) -> Self {
        Self { bus, ledger, list: ArcSwap::default() }
    }

    /// Puts the SET with the next number in service, and starts to probe it.
    pub fn add(self: &Arc<Self>, set: Arc<Set>) {
        self.list.store(Arc::new(self.all().iter().chain([&set]).cloned().collect()));
        if !Arc::ptr_eq(&set.database, &self.ledger) {
            tokio::spawn(inspect(set.database.clone()));
        }
        set.replicas.start();
        tokio::spawn(self.clone().probe(set));
    }

    pub fn all(&self) -> Arc<Vec<Arc<Set>>> {
        self.list.load_full()
    }

    pub fn get(&self, number: SetId) -> Option<Arc<Set>> {
        self.list.load().get(usize::from(number)).cloned()
    }

    /// Why the daemon is not ready, if it cannot use the ledger or cannot use any SET. One bad SET
    /// among several is no reason: all daemons share it, so a load balancer would drop them all.
    pub fn fault(&self) -> Option<String> {
        if let Some(fault) = self.ledger.fault() {
            return Some(format!("the ledger: {fault}"));
        }
        if !self.bus.is_ledger_up.load(Relaxed) {
            return Some("the ledger does not answer".into());
        }
        let of_set = |set: &Arc<Set>| {
            let is_down = !set.is_up() || set.is_silent.load(Relaxed);
            let fault = set.database.fault().or_else(|| is_down.then(|| "it is down".into()))?;
            Some(format!("SET {}: {fault}", set.number))
        };
        Some(self.all().iter().map(of_set).collect::<Option<Vec<_>>>()?.join("; "))
    }

    /// A lone SET is never taken out of service: there is no other to use, and its requests notice
    /// a recovery sooner than a probe would.
    async fn probe(self: Arc<Self>, set: Arc<Set>) {
        let mut is_verified = set.is_up();
        let gauge = metrics::gauge!("hongbao_set_health", "set" => set.number.to_string());
        gauge.set(u8::from(is_verified));
        loop {
            sleep(PROBE_EVERY).await;
            let is_lone = is_verified && set.is_up() && self.list.load().len() == 1;
            let is_silent = is_lone && !self.answers(&set).await;
            set.is_silent.store(is_silent, Relaxed);
            if is_lone {
                gauge.set(u8::from(!is_silent));
                continue;
            }
            let health = set.health.load(Relaxed);
            let probe = async {
                if !is_verified {
                    set.verify(&self.ledger).await?;
                    is_verified = true;
                }
                Ok(schema::heartbeat(&set.database).await?)
            };
            let result: Result<()> =
                timeout(PROBE_TIMEOUT, probe).await.unwrap_or_else(|late| Err(late.into()));
            match (&result, health) {
                (Ok(()), 0) => tracing::info!(set = set.number, "a SET is back"),
                (Err(error), 1..) => tracing::warn!(set = set.number, %error, "a SET is down"),
                _ => {}
            }
            let health = result.map_or(0, |()| HEALTH_FULL.min(health + 1));
            set.health.store(health, Relaxed);
            gauge.set(f64::from(health) / f64::from(HEALTH_FULL));
        }
    }

    async fn answers(&self, set: &Set) -> bool {
        match Arc::ptr_eq(&set.database, &self.ledger) {
            true => self.bus.is_ledger_up.load(Relaxed),
            false => schema::now(&set.database).await.is_ok(),
        }
    }
}

impl SetDirectory for Sets {
    type Set = Database;

    fn get_if_up(&self, number: SetId) -> Option<Arc<Database>> {
        self.get(number).filter(|set| set.is_up()).map(|set| set.database.clone())
    }

    fn choose(&self) -> Option<(SetId, u8)> {
        let sets = self.list.load();
        let first =
            sets.choose_weighted(&mut rand::rng(), |set| set.effective_weight()).ok()?.number;
        let span = sets[first.into()..].iter().take_while(|set| set.effective_weight() > 0).count();
        Some((first, span.max(1) as u8))
    }
}

/// Keeps checking that a database is fit to serve and has room, which no request would reveal.
pub async fn inspect(database: Arc<Database>) {
    loop {
        sleep(INSPECT_EVERY).await;
        if database.is_full() {
            metrics::counter!("hongbao_alarms_total", "kind" => "database_full").increment(1);
            tracing::error!(database = database.name(), "a database is full");
        }
        database.inspect().await;
    }
}
