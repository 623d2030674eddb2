//! Logs and metrics.

use std::{io::IsTerminal, time::Duration};

use anyhow::Result;
use metrics_exporter_prometheus::{
    Matcher, PrometheusBuilder, PrometheusHandle, PrometheusRecorder,
};

const SECONDS: &[f64] =
    &[0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 4.0];
const EVENTS: &[f64] = &[1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0];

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
}

pub fn start_metrics() -> Result<PrometheusHandle> {
    let recorder = new_recorder()?;
    metrics::set_global_recorder(recorder).map_err(|error| anyhow::anyhow!("{error}"))?;
    Ok(recorder.handle())
}

/// It lasts as long as the process.
pub fn new_recorder() -> Result<&'static PrometheusRecorder> {
    let recorder = PrometheusBuilder::new()
        .set_buckets(SECONDS)?
        .set_buckets_for_metric(Matcher::Suffix("_events".into()), EVENTS)?
        .build_recorder();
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
