//! Starts the tasks of a realm: the real deployment, or the shadow that rehearsals run against.
//! The two realms share code, cores and ports, and nothing that holds state.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::Result;
use hongbao_mysql::{schema, storage::LedgerDatabase};
use hongbao_rules::{
    engine::CLAIM_BYTES,
    workflows::{Placer, amend, expiry, send::Batcher},
};
use metrics_exporter_prometheus::PrometheusRecorder;
use tokio::{
    runtime::Handle,
    spawn,
    sync::{Semaphore, mpsc::UnboundedReceiver},
};

use crate::{
    bus::{Bus, ToTasks},
    calls::Handles,
    config::{Access, Config},
    tasks::{
        Databases, Ledger, Receiver,
        audit::Auditor,
        backpressure::Backpressure,
        clock,
        commit::Committer,
        controls::ControlsReader,
        discovery,
        fold::{FOLDERS, InboxKeeper},
        ledger::{LedgerWriter, Queue, Round},
        maintenance::Maintainer,
        peers::Peers,
        permits::Permits,
        sets::{self, Sets},
        settle::{self, Settler},
        spawn_heavy,
        webhook::WebhookSender,
    },
    telemetry,
};

/// How many calls may read tables at once.
const READS_MAX: usize = 8;

/// What the daemon keeps of a running realm, to reload and to stop it.
#[derive(Clone)]
pub struct Realm {
    pub handles: Arc<Handles>,
    pub peers: Arc<Peers>,
    backpressure: Arc<Backpressure>,
}

impl Realm {
    /// Verifies the databases, and starts every task on the current runtime.
    pub async fn start(config: &Config, cores: usize) -> Result<Self> {
        let (access, tls) = (Access::new(config)?, config.tls.client()?);
        let (receiver, databases) = (Receiver::new(config)?, Databases::new(config)?);
        let (identity, database) = (databases.verify().await?, databases.ledger.clone());
        schema::admit_keys(&database, &access.keys).await?;
        let (bus, inbox) = Bus::new(cores, access, schema::now(&database).await?);

        let storage = LedgerDatabase { database: database.clone(), templates: Default::default() };
        let peers = Arc::new(Peers::new(bus.clone(), config));
        let controls =
            ControlsReader { bus: bus.clone(), ledger: database.clone(), refreshing: ().into() };
        let handles = Handles {
            bus: bus.clone(),
            ledger: database.clone(),
            replicas: databases.replicas.clone(),
            postings: Arc::new(Ledger::new(bus.clone(), storage)),
            sets: Arc::new(Sets::new(bus.clone(), database.clone())),
            controls: Arc::new(controls),
            currency: identity.currency,
            shares_max: ((config.cache_mib as u64) << 20) / CLAIM_BYTES,
            introduction: peers.introduction.clone(),
            reads: Semaphore::new(READS_MAX),
        };
        let realm = Self { handles: Arc::new(handles), peers, backpressure: Arc::default() };
        let Handles { sets, controls, .. } = &*realm.handles;
        databases.replicas.start();
        realm.adopt_sets(databases);
        let queue = realm.start_ledger_tasks(config);
        let committer = Arc::new(Committer {
            bus: bus.clone(),
            sets: sets.clone(),
            permits: Permits::new(&config.memcached, &identity.ledger),
            peers: realm.peers.clone(),
            backpressure: realm.backpressure.clone(),
            runtime: Handle::current(),
            is_shadow: config.is_shadow,
        });
        bus.job_starter
            .get_or_init(|| Box::new(move |core, job| committer.clone().start(core, job)));
        spawn(realm.clone().dispatch(inbox, queue));
        spawn(clock::follow(bus.clone(), database.clone()));
        spawn(sets::inspect(database.clone()));
        spawn(controls.clone().run());
        controls.refresh().await?;
        realm.peers.adopt(config, tls);
        if let Some(name) = config.peers_dns.clone() {
            let [_, binary, _] = config.addresses()?;
            spawn(discovery::follow(realm.peers.clone(), name, binary));
        }
        if let Some(receiver) = receiver {
            spawn(WebhookSender::new(bus.clone(), database.clone(), receiver).run());
        }
        let (sets, backpressure) = (sets.clone(), realm.backpressure.clone());
        Auditor { bus, ledger: database, sets, backpressure }
            .start(Duration::from_secs(config.audit_interval_secs.into()))?;
        Ok(realm)
    }

    /// The shadow gets a thread and metrics of its own, so that a rehearsal neither holds up a real
    /// commit nor shows in a real graph.
    pub async fn start_shadow(
        config: Config,
        cores: usize,
    ) -> Result<(Self, &'static PrometheusRecorder)> {
        let recorder = telemetry::new_recorder()?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("shadow")
            .on_thread_start(move || {
                std::mem::forget(metrics::set_default_local_recorder(recorder))
            })
            .enable_all()
            .build()?;
        // The runtime lasts as long as the process.
        let runtime = Box::leak(Box::new(runtime));
        Ok((runtime.spawn(async move { Self::start(&config, cores).await }).await??, recorder))
    }

    /// Starts the tasks of each verified SET that is new, and updates the weights of the others.
    pub fn adopt_sets(&self, databases: Databases) {
        let Handles { bus, sets, .. } = &*self.handles;
        for set in databases.sets {
            if let Some(running) = sets.get(set.number) {
                running.weight.store(set.weight.load(Relaxed), Relaxed);
                continue;
            }
            sets.add(set.clone());
            spawn_heavy(
                Settler {
                    bus: bus.clone(),
                    ledger: self.handles.postings.clone(),
                    set: set.clone(),
                }
                .run(),
            );
            spawn(settle::throttle_by_lag(bus.clone(), set.clone()));
            spawn(Maintainer { bus: bus.clone(), set: set.clone() }.run());
            let (bus, sets) = (bus.clone(), sets.clone());
            spawn(async move { expiry::sweep_logs(&*bus, &*sets, set.number).await });
        }
    }

    fn start_ledger_tasks(&self, config: &Config) -> Arc<Queue> {
        let (ledger, sets) = (self.handles.postings.clone(), self.handles.sets.clone());
        let queue = Arc::new(Queue::new(self.handles.bus.clone()));
        let placer = Arc::new(Placer::new(ledger.clone(), sets.clone()));
        let writer = LedgerWriter {
            queue: queue.clone(),
            batchers: std::array::from_fn(|_| Batcher {
                ledger: ledger.clone(),
                sets: sets.clone(),
                shares_max: self.handles.shares_max,
                rng: rand::make_rng(),
            }),
            placer: placer.clone(),
            backpressure: self.backpressure.clone(),
        };
        let keeper = Arc::new(InboxKeeper {
            ledger: ledger.clone(),
            database: self.handles.ledger.clone(),
            backpressure: self.backpressure.clone(),
            entries_max: config.backlog_entries_max,
            has_work: Default::default(),
        });
        spawn(keeper.clone().count());
        (0..FOLDERS).for_each(|number| spawn_heavy(keeper.clone().fold(number)));
        spawn(writer.run());
        spawn(async move { placer.roll_forward().await });
        spawn(
            async move { tokio::join!(expiry::sweep_coupons(&ledger), amend::roll_forward(&ledger)) },
        );
        queue
    }

    /// Hands each message from the cores to the task that it is for.
    async fn dispatch(self, mut inbox: UnboundedReceiver<ToTasks>, queue: Arc<Queue>) {
        let Self { handles, peers, .. } = self;
        while let Some(message) = inbox.recv().await {
            match message {
                ToTasks::Ledger(batch) => queue.push(batch, Round::First),
                ToTasks::Task(ticket, run) => {
                    let (answer, bus) = (run(handles.clone()), handles.bus.clone());
                    spawn(async move { bus.reply([(ticket, answer.await.into())]) });
                }
                ToTasks::Forward { peer, tickets, frames } => peers.forward(peer, tickets, frames),
                ToTasks::Replies(replies) => handles.bus.reply_to_tasks(replies),
            }
        }
    }
}
