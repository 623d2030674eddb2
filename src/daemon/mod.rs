//! Wires the cores to the tasks, and runs the daemon from start to stop.

mod realm;
mod reload;
mod systemd;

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

pub use crate::telemetry::start_logging;
use hongbao_rules::engine::CacheBudget;

use self::{realm::Realm, reload::Reloader};
use crate::{
    admin::{self, Demo},
    bus::ToCore,
    config::Config,
    net::{self, Backend},
    resources, tasks, telemetry,
    telemetry::Metrics,
};

/// Longer than any request may take, so only a client that will not read its answers meets it.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
/// Descriptors that clients may not take: for the databases, memcached, io_uring and logging.
const RESERVED_FILES: u64 = 192;

/// Which command runs the daemon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Serve,
    /// The console also offers its demo, which makes money from nothing.
    Dev,
}

/// A daemon that is serving.
pub struct Daemon {
    pub http: SocketAddr,
    pub binary: SocketAddr,
    pub admin: SocketAddr,
    real: Realm,
    shadow: Option<Realm>,
    /// Closes when every core has closed its last connection.
    serving: mpsc::Receiver<()>,
    signals: [Signal; 2],
}

/// Runs a daemon that reads its settings again at SIGHUP.
pub async fn serve(config: Config, path: Option<PathBuf>) -> Result<()> {
    // First, since a signal that nothing listens for ends the process.
    let hangups = signal(SignalKind::hangup())?;
    let daemon = Daemon::start(&config, Mode::Serve).await?;
    let (real, shadow) = (daemon.real.clone(), daemon.shadow.clone());
    tokio::spawn(Reloader { path, running: config, real, shadow }.run(hangups));
    systemd::notify_ready(daemon.real.handles.bus.clone());
    daemon.run().await;
    Ok(())
}

impl Daemon {
    pub async fn start(config: &Config, mode: Mode) -> Result<Self> {
        let [http, binary, admin] = config.addresses()?;
        let connections_max = raise_limits().min(config.connections_max);
        let (cpus, recorder) = (resources::cores()?, telemetry::start_metrics()?);
        let real = Realm::start(config, cpus.len()).await?;
        let mut shadow = None;
        if let Some(config) = config.shadow() {
            let cache = Arc::new(CacheBudget::new(config.cache_mib << 20, cpus.len()));
            match Realm::start_shadow(config, cpus.len()).await {
                Ok((realm, recorder)) => shadow = Some((realm, recorder, cache)),
                // A rehearsal's database must not be able to keep real traffic from being served.
                Err(error) => tracing::error!("serving without the shadow: {error:#}"),
            }
        }
        if let Err(error) = tasks::probe_memcached(&config.memcached).await {
            tracing::warn!("{error:#}; going on without permits until it answers");
        }

        let http = net::bind_shared(http, cpus.len()).context("HONGBAO_HTTP")?;
        let binary = net::bind_shared(binary, cpus.len()).context("HONGBAO_BINARY")?;
        let admin = net::bind_alone(admin).context("HONGBAO_ADMIN")?;
        let addresses = (http[0].local_addr()?, binary[0].local_addr()?, admin.local_addr()?);
        let signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];

        let (serving, still_serving) = mpsc::channel(1);
        let (room, cache) = (
            Arc::new(AtomicUsize::new(connections_max)),
            Arc::new(CacheBudget::new(config.cache_mib << 20, cpus.len())),
        );
        let mut backend = Backend::probe();
        for (index, ((&cpu, http), binary)) in cpus.iter().zip(http).zip(binary).enumerate() {
            let (bus, room, serving) = (real.handles.bus.clone(), room.clone(), serving.clone());
            let shadow = shadow.as_ref().map(|&(ref shadow, recorder, ref cache)| net::Shadow {
                bus: shadow.handles.bus.clone(),
                cache: cache.clone(),
                recorder,
            });
            let cache = cache.clone();
            let setup = net::Setup { index, cpu, bus, shadow, binary, http, cache, room, serving };
            net::start(&mut backend, setup)?;
        }
        if let Backend::Epoll(reason) = &backend {
            tracing::info!("using epoll, because {reason}");
        }
        metrics::gauge!("hongbao_io_backend", "backend" => backend.name()).set(1);
        let metrics = Metrics { recorder, bus: real.handles.bus.clone() };
        let shadow_metrics = shadow
            .as_ref()
            .map(|(shadow, recorder, _)| Metrics { recorder, bus: shadow.handles.bus.clone() });
        let has_demo = mode == Mode::Dev && real.handles.bus.access.load().tls.is_none();
        let demo = has_demo.then(|| Demo::new(addresses.0)).transpose()?;
        admin::start(admin, real.handles.clone(), metrics, shadow_metrics, demo)?;

        let (http, binary, admin) = addresses;
        let (cores, cache_mib) = (cpus.len(), config.cache_mib);
        tracing::info!(%http, %binary, %admin, cores, cache_mib, "serving");
        let shadow = shadow.map(|(realm, ..)| realm);
        Ok(Self { http, binary, admin, real, shadow, serving: still_serving, signals })
    }

    /// Serves until SIGTERM or SIGINT, then answers what is in flight. Whatever else is unfinished
    /// is in the database, where any daemon finds it.
    pub async fn run(mut self) {
        let [terminate, interrupt] = &mut self.signals;
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("draining");
        systemd::notify_stopping();
        for realm in self.shadow.iter().chain([&self.real]) {
            let bus = &realm.handles.bus;
            bus.is_draining.store(true, std::sync::atomic::Ordering::Relaxed);
            bus.cores.iter().for_each(|core| core.send(ToCore::Drain));
        }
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
