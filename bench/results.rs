//! The figures of every run, and their medians.

use std::{
    collections::BTreeMap,
    ops::Range,
    time::{Duration, Instant},
};

use hongbao_devdb::Flavor;
use hongbao_loadgen::report::{Report, Second};
use serde::Serialize;

use crate::{
    meter::Usage,
    plan::{AMEND_MAX, Contender, Figure, LAG_MAX},
};

#[derive(Default, Serialize)]
pub struct Results {
    /// The machine, the programs and the options.
    pub setting: Vec<String>,
    pub rows: Vec<Row>,
    pub failures: Vec<String>,
}

/// One contender in one case.
#[derive(Serialize)]
pub struct Row {
    pub case: &'static str,
    pub contender: Contender,
    /// The server that it ran on, or for Redis the one that it took turns with.
    pub server: &'static str,
    pub runs: Vec<Run>,
}

#[derive(Default, Serialize)]
pub struct Run {
    pub verified: bool,
    #[serde(flatten)]
    pub figures: BTreeMap<&'static str, f64>,
    /// Those of `figures` that only this case has.
    #[serde(skip)]
    pub own_figures: Vec<&'static str>,
    pub timeline: Vec<Second>,
    /// The most entries that the inbox held in each second.
    pub inbox_timeline: Vec<u64>,
    /// When the load was timed.
    #[serde(skip)]
    pub timed: Option<Range<Instant>>,
}

pub fn server_name(flavor: Flavor) -> &'static str {
    match flavor {
        Flavor::MariaDb => "MariaDB",
        Flavor::MySql => "MySQL",
        Flavor::OceanBase => "OceanBase",
    }
}

/// Interpolates between the two nearest values. `None` if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let rank = values.len().checked_sub(1)? as f64 * fraction;
    let (lower, upper) = (values[rank as usize], values[rank.ceil() as usize]);
    Some(lower + (upper - lower) * rank.fract())
}

impl Run {
    pub fn of(verified: bool, figures: impl IntoIterator<Item = (&'static str, f64)>) -> Self {
        let figures: BTreeMap<_, _> = figures.into_iter().collect();
        Self {
            verified,
            own_figures: figures.keys().copied().collect(),
            figures,
            ..Self::default()
        }
    }

    pub fn add(&mut self, name: &'static str, figure: f64) {
        self.figures.insert(name, figure);
        self.own_figures.push(name);
    }

    pub fn measured(report: Report, usage: Usage) -> Self {
        let (timing, mut run) = (report.timing, Self::of(report.verified, report.figures));
        run.figures.extend([
            ("connections", report.connections.into()),
            ("depth", report.depth.into()),
            ("ops", timing.ops as f64),
            ("refusals", timing.refusals as f64),
            ("seconds", timing.seconds),
            ("ops_per_sec", timing.ops_per_sec),
            ("p50_ms", timing.p50_ms),
            ("p99_ms", timing.p99_ms),
            ("p999_ms", timing.p999_ms),
            ("max_ms", timing.max_ms),
            ("cpu_micros_per_op", usage.cpu_seconds * 1e6 / timing.ops as f64),
            ("memory_mib", usage.memory_mib),
        ]);
        let timed = timing.started..timing.started + Duration::from_secs_f64(timing.seconds);
        Self { timeline: timing.timeline, timed: Some(timed), ..run }
    }
}

impl Row {
    /// The median of the runs. The longest lag and the slowest amendment are promises, so the
    /// worst run counts for those.
    pub fn figure(&self, name: &str) -> Option<f64> {
        let values = self.runs.iter().filter_map(|run| run.figures.get(name).copied());
        if [LAG_MAX, AMEND_MAX].contains(&name) {
            values.reduce(f64::max)
        } else {
            quantile(values, 0.5)
        }
    }

    /// The lowest and the highest of the runs, if there are several.
    pub fn spread(&self, name: &str) -> Option<(f64, f64)> {
        let values = || self.runs.iter().filter_map(|run| run.figures.get(name).copied());
        quantile(values(), 0.0).zip(quantile(values(), 1.0)).filter(|_| self.runs.len() > 1)
    }

    pub fn is_verified(&self) -> bool {
        self.runs.iter().all(|run| run.verified)
    }
}

impl Results {
    pub fn row(&self, server: &str, case: &str, contender: Contender) -> Option<&Row> {
        self.rows
            .iter()
            .find(|row| (row.server, row.case, row.contender) == (server, case, contender))
    }

    pub fn figure(&self, server: &str, (case, contender, figure): Figure) -> Option<f64> {
        self.row(server, case, contender)?.figure(figure)
    }
}
