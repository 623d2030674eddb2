//! Repeats the checks of `hongbao audit` in the background.

use std::{
    cell::Cell,
    io,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use hongbao_audit::{Report, Sources, audit};
use hongbao_mysql::Database;

use super::{
    backpressure::{Backpressure, PEAK_WAITING},
    sets::Sets,
};
use crate::bus::Bus;

/// The audit rests this many times as long as it has worked, so it takes a twentieth of a thread.
const REST_FACTOR: u32 = 19;
/// A slow database makes for a long step, which must not stop the audit for minutes.
const REST_MAX: Duration = Duration::from_secs(10);
const PEAK_REST: Duration = Duration::from_secs(1);
/// Bounds what one pass writes to the log.
const LOGGED_MAX: usize = 20;

pub struct Auditor {
    pub bus: Arc<Bus>,
    pub ledger: Arc<Database>,
    pub sets: Arc<Sets>,
    pub backpressure: Arc<Backpressure>,
}

impl Auditor {
    /// The audit has a thread and connections of its own, so that no commit ever waits for it.
    pub fn start(self, every: Duration) -> io::Result<()> {
        if every.is_zero() {
            return Ok(());
        }
        metrics::gauge!("hongbao_audit_discrepancies").set(0);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let roll = move || {
            let mut known = 0;
            loop {
                // The sleep is inside the runtime, which meanwhile closes the last pass's connections.
                runtime.block_on(async {
                    tokio::time::sleep(every).await;
                    known = self.pass(known).await.unwrap_or(known);
                });
            }
        };
        thread::Builder::new().name("audit".into()).spawn(roll).map(drop)
    }

    /// Returns how many discrepancies there are. Until the pass ends, the `known` ones still count.
    async fn pass(&self, known: u64) -> Option<u64> {
        let (ledger, access) = (self.ledger.with_own_connections(), self.bus.access.load_full());
        let sets: Vec<Database> =
            self.sets.all().iter().map(|set| set.database.with_own_connections()).collect();
        let sources = Sources {
            ledger: &ledger,
            sets: &Vec::from_iter(&sets),
            keys: &access.keys,
            readers: 1,
        };
        let gauge = metrics::gauge!("hongbao_audit_discrepancies");
        let woke = Cell::new(Instant::now());
        let watch = |_, report: &Report| {
            gauge.set(report.discrepancy_count.max(known) as f64);
            let mut rest = (woke.get().elapsed() * REST_FACTOR).min(REST_MAX);
            loop {
                let was_peak = self.backpressure.watch_for_peak(PEAK_WAITING);
                thread::sleep(rest);
                if !was_peak() {
                    break;
                }
                rest = PEAK_REST;
            }
            woke.set(Instant::now());
        };
        let result = audit(&sources, &watch).await;

        // A SET or a secret that came into use meanwhile would make false alarms.
        let keys = &self.bus.access.load().keys;
        let is_current =
            self.sets.all().len() == sets.len() && keys.key_ids().eq(access.keys.key_ids());
        let report =
            result.inspect_err(|failure| tracing::warn!(%failure, "the audit was cut short"));
        let Some(report) = report.ok().filter(|_| is_current) else {
            gauge.set(known as f64);
            return None;
        };
        for discrepancy in report.discrepancies.iter().take(LOGGED_MAX) {
            tracing::error!(%discrepancy, "the audit found a discrepancy");
        }
        gauge.set(report.discrepancy_count as f64);
        metrics::counter!("hongbao_audit_passes_total").increment(1);
        Some(report.discrepancy_count)
    }
}
