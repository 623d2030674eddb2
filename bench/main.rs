//! `make bench`: runs hongbao and the alternatives in turn, on private servers, and compares them.
//!
//! [`plan`] lists the cases and their targets, and [`measure`] makes one run. The baselines, in
//! [`redis`] and [`sql`], get their load and their verification from the code of `hongbao bench`.

mod chart;
mod client;
mod fleet;
mod growth;
mod inbox;
mod lag;
mod measure;
mod meter;
mod plan;
mod proxy;
mod redis;
mod results;
mod sql;
mod stack;
mod sustained;
mod table;
mod wrk;

use std::{env, fs, iter, path::PathBuf, process::Command, thread};

use anyhow::{Context, Result, ensure};
use clap::{
    Parser,
    builder::{PossibleValue, PossibleValuesParser},
};
use hongbao_devdb::Flavor;
use hongbao_loadgen::shape::Flags;

use crate::{
    plan::{CASES, Case, Contender, LAG_MAX, RATE, Variant},
    results::{Results, Row, server_name},
    stack::Database,
};

const REPEATS: u32 = 3;

/// Measures hongbao beside the alternatives. Most timed runs last 5 seconds, but hot lasts 20, and
/// chat and send 10.
#[derive(Parser)]
#[command(name = "make bench ARGS=")]
struct Options {
    /// What to measure [default: all but the long cases]
    #[arg(value_delimiter = ',', value_parser = case_names())]
    cases: Vec<String>,
    /// `mariadb`, `mysql`, `oceanbase`, or the path of a server [default: the first two, where installed]
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    servers: Vec<String>,
    /// Runs of each [default: 3; checks of behaviour and long cases 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: Option<u32>,
    /// Measure hongbao alone
    #[arg(long)]
    no_baselines: bool,
    /// Add this to every round trip to the database
    #[arg(long, value_name = "MS", default_value_t = 0)]
    delay_ms: u64,
    /// Confine the daemon to this many cores
    #[arg(long, value_name = "N")]
    cores: Option<usize>,
    /// The entries that wait in the inbox [default: fold 3000000; audit 10000000; backlog 50000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(100..=1_000_000_000))]
    entries: Option<u64>,
    /// The buffer pool in fold
    #[arg(long, value_name = "MIB", default_value_t = 256, value_parser = clap::value_parser!(u64).range(8..=65_536))]
    pool_mib: u64,
    /// The daemon to measure, in place of the one that Cargo built
    #[arg(long, value_name = "FILE", default_value = stack::BUILT_DAEMON, hide_default_value = true)]
    daemon: PathBuf,
    /// Settings for the daemon, in place of the defaults
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to write results.md, results.json and chart.svg
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    out: PathBuf,
    #[command(flatten, next_help_heading = "The load, for every case that is chosen")]
    flags: Flags,
    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _from_cargo: bool,
}

fn case_names() -> PossibleValuesParser {
    CASES.iter().map(|case| PossibleValue::new(case.name).help(case.about)).into()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let programs = stack::programs(&options.servers)?;
    programs.iter().try_for_each(|program| hongbao_devdb::check_program(program))?;
    let mut results = Results { setting: setting(&programs)?, ..Results::default() };
    fs::create_dir_all(&options.out)?;
    let is_chosen = |case: &&Case| match &options.cases[..] {
        [] => !case.is_long(),
        names => names.contains(&case.name.into()),
    };
    for program in programs {
        let database = Database::start(&program)?;
        for case in CASES.iter().filter(is_chosen) {
            let own_database = match case.variant {
                Variant::Replicated if database.flavor() != Flavor::MySql => continue,
                Variant::Replicated => Some(Database::replicated(&program)?),
                Variant::Fold => Some(Database::with_buffer_pool(&program, options.pool_mib)?),
                _ => None,
            };
            if own_database.is_some() {
                database.clear()?;
            }
            run_case(case, own_database.as_ref().unwrap_or(&database), &options, &mut results)
                .await;
            // After every case, so that an interrupted run leaves what it had.
            fs::write(options.out.join("results.md"), table::markdown(&results))?;
            fs::write(options.out.join("results.json"), serde_json::to_vec_pretty(&results)?)?;
            fs::write(options.out.join("chart.svg"), chart::svg(&results))?;
        }
    }
    println!("\n{}\nWritten to {}", table::markdown(&results), options.out.display());
    ensure!(results.failures.is_empty(), "some runs failed");
    ensure!(results.rows.iter().all(Row::is_verified), "some answers differ from what was stored");
    Ok(())
}

/// The contenders take turns, so that a slow period of the machine affects them all. For the same
/// reason Redis runs again beside each server.
async fn run_case(case: &Case, database: &Database, options: &Options, results: &mut Results) {
    let server = server_name(database.flavor());
    let baselines = if options.no_baselines { &[] } else { case.baselines };
    let mut rows: Vec<_> = (iter::once(&Contender::Hongbao).chain(baselines))
        .map(|&contender| Row { case: case.name, contender, server, runs: Vec::new() })
        .collect();
    for _ in 0..options.repeats.unwrap_or(if case.is_check() { 1 } else { REPEATS }) {
        for row in &mut rows {
            let label = format!("{server:<8} {:<12} {:<28}", case.name, row.contender.name());
            match measure::run(case, row.contender, database, options).await {
                Ok(run) => {
                    let rate =
                        run.figures.get(RATE).map_or("done".into(), |&rate| table::number(rate));
                    let lag = run.figures.get(LAG_MAX).map(|lag| format!("  lag up to {lag:.2} s"));
                    eprintln!(
                        "{label}{rate:>11}{}{}",
                        lag.unwrap_or_default(),
                        if run.verified { "" } else { "  NOT VERIFIED" }
                    );
                    row.runs.push(run);
                }
                Err(error) => {
                    eprintln!("{label}{error:?}");
                    results.failures.push(format!("{} {}", label.trim_end(), error.root_cause()));
                }
            }
        }
    }
    results.rows.extend(rows.into_iter().filter(|row| !row.runs.is_empty()));
}

impl Options {
    fn daemon_config(&self) -> Result<String> {
        let read = |path| fs::read_to_string(path).context("cannot read the file of --config");
        self.config.as_ref().map_or(Ok(String::new()), read)
    }
}

/// Describes the machine, the servers' versions and the arguments, a line for each.
fn setting(programs: &[PathBuf]) -> Result<Vec<String>> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let model =
        cpus.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    let (cores, model) = (thread::available_parallelism()?, model.unwrap_or(env::consts::ARCH));
    let mut lines =
        vec![format!("{cores} cores of {model}, shared by the servers and the load generator")];
    for program in programs.iter().chain([&"redis-server".into()]) {
        let version = Command::new(program).arg("--version").output();
        let output = version.with_context(|| format!("cannot run {}", program.display()))?;
        let version = [output.stdout, output.stderr].concat();
        let version = String::from_utf8_lossy(&version).replace(&*program.to_string_lossy(), "");
        lines.extend(version.lines().next().map(|line| line.trim().to_owned()));
    }
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    lines.push(format!("`make bench ARGS=\"{}\"`", arguments.join(" ")));
    Ok(lines)
}
