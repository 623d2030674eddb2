//! The tokio side: everything that waits for MySQL, memcached or another daemon.
//!
//! Each task holds only the handles that it uses, and `daemon::realm` starts them all. The steps
//! that move money are in `hongbao_rules::workflows`; here are their queues, limits and metrics.
//!
//! ```text
//! cores ─ jobs ────────────► commit, with permits ─ reports ─► cores
//!       ─ ledger requests ─► ledger, checkout     ─ replies ─►
//!       ─ frames ──────────► peers                ─ replies ─►
//! on their own: settle, fold, webhook, maintenance, audit, and the polls of clock, controls, sets,
//! discovery and replicas
//! ```

pub mod audit;
pub mod backpressure;
mod checkout;
pub mod clock;
pub mod commit;
pub mod controls;
mod databases;
pub mod discovery;
pub mod fold;
mod handoff;
mod host;
pub mod ledger;
pub mod maintenance;
pub mod peers;
pub mod permits;
pub mod replicas;
pub mod sets;
pub mod settle;
mod throttle;
pub mod webhook;

pub use self::{databases::Databases, permits::probe as probe_memcached, webhook::Receiver};

pub type Ledger =
    hongbao_rules::workflows::Ledger<crate::bus::Bus, hongbao_mysql::storage::LedgerDatabase>;

/// Runs a task that computes for long stretches on a thread of its own, so that no commit waits for it.
pub fn spawn_heavy(task: impl Future<Output = ()> + Send + 'static) {
    tokio::task::spawn_blocking(|| tokio::runtime::Handle::current().block_on(task));
}

/// Logs a failure that may repeat many times a second, at most once a second for each call site.
macro_rules! warn_sparingly {
    ($($field:tt)*) => {
        if $crate::tasks::is_time_to_warn(concat!(file!(), line!())) {
            tracing::warn!($($field)*);
        }
    };
}
pub(crate) use warn_sparingly;

/// True at most once a second for each `source`.
pub fn is_time_to_warn(source: &'static str) -> bool {
    use std::{collections::BTreeMap, sync::Mutex, time::Instant};

    static LAST: Mutex<BTreeMap<&str, Instant>> = Mutex::new(BTreeMap::new());
    let mut last = LAST.lock().expect("no holder panics");
    let is_time = last.get(source).is_none_or(|last| last.elapsed().as_secs() >= 1);
    if is_time {
        last.insert(source, Instant::now());
    }
    is_time
}
