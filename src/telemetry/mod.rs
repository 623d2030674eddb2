//! Logs and metrics.

pub mod latency;
pub mod trace;

use std::{
    io::IsTerminal,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::Result;
use hongbao_types::{Class, Operation};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusRecorder};

use crate::bus::Bus;

const EVENTS: &[f64] = &[1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0];

const COUNTERS: &[(&str, &str)] = &[
    ("requests_total", "Requests answered, by operation and by refusal code or ok."),
    ("commits_total", "Batches sent to a SET, by outcome."),
    ("loads_total", "Logs read back from a SET."),
    ("forwarded_total", "Requests forwarded to another daemon."),
    ("permit_waits_total", "Times that a log waited for a permit."),
    ("permit_swaps_total", "Writes to the permit counters in memcached."),
    ("settled_events_total", "Events posted to the ledger."),
    ("folded_entries_total", "Entries moved from the inbox to their rows."),
    ("throttled_commits_total", "Commits that waited because settlement or folding was behind."),
    ("webhook_posts_total", "Batches posted to the webhook's receiver, by outcome."),
    (
        "alarms_total",
        "Frozen logs, bad pages, bad inbox rows, jumps of the ledger's clock, reused ids and full databases, by kind.",
    ),
    ("audit_passes_total", "Passes that the rolling audit has finished."),
    ("connections_refused_total", "Connections closed because there were too many."),
    (
        "connections_moved_total",
        "Connections that moved to the core that owns what they ask for, or back.",
    ),
    ("peer_lookups_total", "Look-ups of the peers' DNS name, by outcome."),
    (
        "replica_reads_total",
        "Reads that a replica may serve, by database and by whether one did or why none did.",
    ),
    ("reloads_total", "Reloads of the settings, by result."),
];
const GAUGES: &[(&str, &str)] = &[
    ("ledger_up", "1 while the ledger answers."),
    ("cores_live", "1 unless a core is stuck."),
    ("set_health", "From 0 for a SET that is down to 1 for one that takes its full share."),
    (
        "io_backend",
        "1 for what the cores wait for sockets with: io_uring, or epoll where that is refused.",
    ),
    (
        "replicas_down",
        "Read replicas that are passed over, because they are behind or cannot be used.",
    ),
    ("peers", "Daemons that are listed or were found by DNS, this one included."),
    ("peers_down", "Other daemons that cannot be reached."),
    ("memcached_down", "Memcached servers that cannot be reached."),
    ("queue_delay_seconds", "The expected wait on a core, once a whole batch is waiting."),
    ("cache_logs", "Logs in a core's memory."),
    ("cache_bytes", "Memory that a core's logs take."),
    ("connections", "Open connections on a core."),
    ("settlement_backlog_events", "Events of a SET that are not yet in the ledger."),
    ("settlement_lag_seconds", "Age of a SET's oldest event that is not yet in the ledger."),
    (
        "inbox_entries",
        "Entries that count in balances, and are not yet in the tables that SQL readers use.",
    ),
    ("pages_set_aside", "Pages of a SET that failed their checks and are not settled."),
    ("webhook_lag_events", "Events that the webhook has not yet delivered."),
    ("webhook_lag_seconds", "Age of the oldest event that the webhook has not yet delivered."),
    ("audit_discrepancies", "Discrepancies that the rolling audit has found."),
    ("paused", "1 while an operator has paused this class of calls."),
    ("blocked_users", "Users whom an operator has blocked."),
];
const HISTOGRAMS: &[(&str, &str)] = &[
    ("commit_seconds", "Time that a SET took to commit a batch."),
    ("batch_events", "Claims, orders and other events in a batch."),
];

/// Lines for a person at a terminal, and JSON for anything else.
pub fn start_logging() {
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    if std::io::stderr().is_terminal() {
        logs.init()
    } else {
        logs.json().flatten_event(true).init()
    }
    trace::start();
}

/// The metrics of one deployment, real or shadow.
pub struct Metrics {
    pub recorder: &'static PrometheusRecorder,
    pub bus: Arc<Bus>,
}

impl Metrics {
    /// Prometheus text.
    pub fn render(&self) -> String {
        let bus = &self.bus;
        metrics::with_local_recorder(self.recorder, || {
            gauge!("hongbao_ledger_up").set(u8::from(bus.is_ledger_up.load(Relaxed)));
            gauge!("hongbao_cores_live").set(u8::from(bus.are_cores_live()));
        });
        // Copied, so that no core waits for the formatting.
        let latencies = bus.latencies.lock().expect("no holder panics").clone();
        self.recorder.handle().render() + &latencies.to_string()
    }
}

pub fn start_metrics() -> Result<&'static PrometheusRecorder> {
    let recorder = new_recorder()?;
    metrics::set_global_recorder(recorder).map_err(|error| anyhow::anyhow!("{error}"))?;
    Ok(recorder)
}

/// It lasts as long as the process.
pub fn new_recorder() -> Result<&'static PrometheusRecorder> {
    let recorder = PrometheusBuilder::new()
        .set_buckets(&latency::BOUNDS_US.map(|us| f64::from(us) / 1e6))?
        .set_buckets_for_metric(Matcher::Suffix("_events".into()), EVENTS)?
        .build_recorder();
    metrics::with_local_recorder(&recorder, || {
        describe();
        start_at_zero();
    });
    let upkeep = recorder.handle();
    // The recorder keeps every sample of a histogram until this runs.
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            upkeep.run_upkeep();
        }
    });
    Ok(Box::leak(Box::new(recorder)))
}

fn describe() {
    let full = |&(name, help): &(&str, &'static str)| (format!("hongbao_{name}"), help);
    COUNTERS.iter().map(full).for_each(|(name, help)| describe_counter!(name, help));
    GAUGES.iter().map(full).for_each(|(name, help)| describe_gauge!(name, help));
    HISTOGRAMS.iter().map(full).for_each(|(name, help)| describe_histogram!(name, help));
}

/// Prometheus sees no increase in a series that first appears at 1, so an alert would miss it.
fn start_at_zero() {
    for operation in Operation::ALL {
        for code in ["ok", "busy", "unknown"] {
            _ = counter!("hongbao_requests_total", "operation" => operation.name(), "code" => code);
        }
    }
    for outcome in ["committed", "unavailable", "rejected", "in_doubt"] {
        _ = counter!("hongbao_commits_total", "outcome" => outcome);
    }
    for outcome in ["delivered", "failed"] {
        _ = counter!("hongbao_webhook_posts_total", "outcome" => outcome);
    }
    for kind in
        ["frozen_log", "bad_page", "bad_inbox_row", "clock_jump", "reused_id", "database_full"]
    {
        _ = counter!("hongbao_alarms_total", "kind" => kind);
    }
    for class in Class::ALL {
        _ = gauge!("hongbao_paused", "class" => class.name());
    }
    _ = counter!("hongbao_loads_total");
    _ = counter!("hongbao_forwarded_total");
    _ = counter!("hongbao_permit_waits_total");
    _ = counter!("hongbao_permit_swaps_total");
    _ = counter!("hongbao_settled_events_total");
    _ = counter!("hongbao_folded_entries_total");
    _ = counter!("hongbao_throttled_commits_total");
    _ = gauge!("hongbao_inbox_entries");
    _ = counter!("hongbao_audit_passes_total");
    _ = counter!("hongbao_connections_refused_total");
    _ = counter!("hongbao_connections_moved_total");
    _ = gauge!("hongbao_replicas_down");
    _ = gauge!("hongbao_peers");
    _ = gauge!("hongbao_peers_down");
    _ = gauge!("hongbao_memcached_down");
    _ = histogram!("hongbao_commit_seconds");
    _ = histogram!("hongbao_batch_events");
}
