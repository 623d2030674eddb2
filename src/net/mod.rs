//! The cores: one pinned thread for each CPU, with its own listeners and its own shard.
//!
//! ```text
//! listeners ─► binary / http (a task per connection) ─► admit ─► core.submit
//!                     ▲                                             │
//!                   sinks ◄── pump (one task) ◄─► shard             ▼
//!                               ▲▼                    batches for other cores and for tasks
//!                             mailbox
//! ```

mod admit;
mod affinity;
mod binary;
mod connection;
mod core;
mod forward;
mod handshake;
mod http;
mod listen;
mod meter;
mod runtime;
mod sinks;
mod watch;

use std::{
    cell::RefCell,
    net::TcpListener,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use tokio::sync::mpsc;

pub use self::{
    connection::Moving,
    forward::target_for_peer,
    listen::{bind_alone, bind_shared},
    runtime::Backend,
};
use self::{connection::Protocol, core::Core};
use hongbao_rules::engine::CacheBudget;

use crate::bus::Bus;

const TICK: Duration = Duration::from_millis(100);

/// A core's state, shared by its tasks. No borrow is held across an await.
type Local = Rc<RefCell<Core>>;

/// What one core starts with.
pub struct Setup {
    pub index: usize,
    /// The CPU to pin it to.
    pub cpu: Option<usize>,
    pub bus: Arc<Bus>,
    pub shadow: Option<Shadow>,
    pub binary: TcpListener,
    pub http: TcpListener,
    pub cache: Arc<CacheBudget>,
    /// How many more connections the process may take.
    pub room: Arc<AtomicUsize>,
    /// Dropped once this core has closed its last connection.
    pub serving: mpsc::Sender<()>,
}

/// The shadow deployment, which each core serves beside the real one.
#[derive(Clone)]
pub struct Shadow {
    pub bus: Arc<Bus>,
    pub cache: Arc<CacheBudget>,
    pub recorder: &'static (dyn metrics::Recorder + Sync),
}

/// Returns once the core's executor is running.
pub fn start(backend: &mut Backend, setup: Setup) -> Result<()> {
    backend.spawn(&format!("core-{}", setup.index), setup.cpu, async move || {
        let Setup { index, bus, shadow, binary, http, cache, room, serving, .. } = setup;
        let core = Rc::new(RefCell::new(Core::new(index, bus.clone(), cache, Some(serving))));
        if let Some(Shadow { bus: shadow_bus, cache, recorder }) = shadow {
            let shadow = Rc::new(RefCell::new(Core::new(index, shadow_bus, cache, None)));
            core.borrow_mut().shadow = Some(shadow.clone());
            runtime::detach(drive(shadow, move |shadow| {
                shadow.is_yielding = bus.cores.iter().any(|real| real.delay_ms.load(Relaxed) > 0);
                metrics::with_local_recorder(recorder, || shadow.tick());
            }));
        }
        runtime::detach(listen::accept(core.clone(), binary, room.clone(), Protocol::Binary));
        runtime::detach(listen::accept(core.clone(), http, room, Protocol::Http));
        drive(core, Core::tick).await;
    })
}

async fn drive(core: Local, tick: impl Fn(&mut Core) + 'static) {
    let ticking = core.clone();
    runtime::detach(async move {
        loop {
            runtime::sleep(TICK).await;
            tick(&mut ticking.borrow_mut());
        }
    });
    // Other threads hold this task's waker, so the task must never end. It runs until the process
    // exits.
    std::future::poll_fn(|cx| {
        let arrivals = core.borrow_mut().pump(cx.waker());
        arrivals.into_iter().for_each(|arrival| arrival.resume(core.clone()));
        std::task::Poll::Pending
    })
    .await
}
