//! Wires the cores to the backend, and runs the daemon from start to stop.

mod admin;
mod reload;
mod telemetry;

use std::{
    net::SocketAddr,
    path::PathBuf,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::mpsc,
};

use self::reload::Reloader;
pub use self::telemetry::start_logging;
use crate::{
    backend::{self, Backend, Databases},
    bus::{Bus, ToCore},
    config::{Access, Config},
    cores,
    store::schema,
};

/// Longer than any request may take, so only a client that will not read its answers meets it.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
/// Descriptors that clients may not take: the databases', memcached's, the rings' and the logs'.
const RESERVED_FILES: u64 = 192;

/// A daemon that is serving.
pub struct Daemon {
    pub http: SocketAddr,
    pub binary: SocketAddr,
    pub admin: SocketAddr,
    backend: Arc<Backend>,
    /// Closes when every core has closed its last connection.
    serving: mpsc::Receiver<()>,
    signals: [Signal; 2],
}

/// Runs a daemon that reads its settings again at SIGHUP.
pub async fn serve(config: Config, path: Option<PathBuf>) -> Result<()> {
    // First, since a signal that nothing listens for ends the process.
    let hangups = signal(SignalKind::hangup())?;
    let daemon = Daemon::start(&config).await?;
    tokio::spawn(Reloader { path, running: config, backend: daemon.backend.clone() }.run(hangups));
    daemon.run().await;
    Ok(())
}

impl Daemon {
    pub async fn start(config: &Config) -> Result<Self> {
        let access = Access::new(config)?;
        let [http, binary, admin] = config.addresses()?;
        let connections_max = raise_limits().min(config.connections_max);
        cores::probe_io_uring()?;
        let databases = Databases::new(config)?;
        let currency = databases.verify().await?;
        schema::admit_keys(&databases.ledger, &access.keys).await?;
        if let Err(error) = backend::probe_memcached(&config.memcached).await {
            tracing::warn!("{error:#}; going on without permits until it answers");
        }

        let cpus = cores::allowed_cpus()?;
        let http = cores::bind_shared(http, cpus.len()).context("HONGBAO_HTTP")?;
        let binary = cores::bind_shared(binary, cpus.len()).context("HONGBAO_BINARY")?;
        let admin = cores::bind_alone(admin).context("HONGBAO_ADMIN")?;
        let addresses = (http[0].local_addr()?, binary[0].local_addr()?, admin.local_addr()?);
        let signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];

        let metrics = telemetry::start_metrics()?;
        let (bus, inbox) = Bus::new(cpus.len(), access, schema::now(&databases.ledger).await?);
        let bus = Arc::new(bus);
        let backend = Backend::start(config, databases, currency, bus.clone(), inbox);
        backend.refresh_controls().await?;
        let (serving, still_serving) = mpsc::channel(1);
        let (room, cache_bytes) =
            (Arc::new(AtomicUsize::new(connections_max)), (config.cache_mib << 20) / cpus.len());
        for (index, ((&cpu, http), binary)) in cpus.iter().zip(http).zip(binary).enumerate() {
            let (bus, room, serving) = (bus.clone(), room.clone(), serving.clone());
            cores::start(cores::Setup {
                index,
                cpu,
                bus,
                binary,
                http,
                cache_bytes,
                room,
                serving,
            })?;
        }
        admin::start(admin, backend.clone(), metrics)?;

        let (http, binary, admin) = addresses;
        tracing::info!(%http, %binary, %admin, cores = cpus.len(), "serving");
        Ok(Self { http, binary, admin, backend, serving: still_serving, signals })
    }

    /// Serves until SIGTERM or SIGINT, then answers what is in flight. Whatever else is unfinished
    /// is in the database, where any daemon finds it.
    pub async fn run(mut self) {
        let [terminate, interrupt] = &mut self.signals;
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("draining");
        self.backend.bus.is_draining.store(true, std::sync::atomic::Ordering::Relaxed);
        self.backend.bus.cores.iter().for_each(|core| core.send(ToCore::Drain));
        if tokio::time::timeout(DRAIN_TIMEOUT, self.serving.recv()).await.is_err() {
            tracing::warn!("some clients did not take their answers");
        }
        tracing::info!("stopped");
    }
}

/// Raises the soft limits to the hard ones, and returns how many connections that leaves room for.
pub fn raise_limits() -> usize {
    for resource in [Resource::Nofile, Resource::Memlock] {
        let maximum = getrlimit(resource).maximum;
        // If it is refused, the limits are read as they stand.
        let _ = setrlimit(resource, Rlimit { current: maximum, maximum });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (files - RESERVED_FILES.min(files / 2)) as usize
}
