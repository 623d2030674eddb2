//! One run of one contender, on servers that hold nothing from an earlier run.

use std::time::Duration;

use anyhow::{Context, Result};
use hongbao_loadgen::{
    report::Report,
    shape::{Flags, Scenario, Shape},
};

use crate::{
    Options, client, fleet, growth, inbox,
    lag::Probe,
    meter::Meter,
    plan::{Case, Contender, Variant},
    proxy::SlowNetwork,
    redis::Redis,
    results::Run,
    sql::{Design, Sql},
    stack::{Daemon, Database},
    sustained, wrk,
};

/// Long enough for settlement and its throttle to reach their steady state.
const SECONDS: u32 = 5;
/// The SQL baselines get fewer users, or winning their coupons would take a minute.
const SQL_CHECKOUTS_MAX: u64 = 3_000;
/// They get fewer senders too, or the deposits would take longer than the run.
const SQL_SENDERS_MAX: u64 = 10_000;
const WRITERS_DELAY_MS: u64 = 2;
/// Keeps the daemon from slowing the claims that fill its inbox.
const UNBOUNDED_INBOX: &str = "backlog_entries_max = 1_000_000_000_000";
/// Slow enough that one load generator can offer ten times what gets through.
const SLOW: SlowNetwork = SlowNetwork { delay: Duration::from_millis(5), bytes_per_sec: 1e6 };

pub async fn run(
    case: &Case,
    contender: Contender,
    database: &Database,
    options: &Options,
) -> Result<Run> {
    let shape = shape(case, contender, &options.flags);
    let delay_ms = match options.delay_ms {
        0 if case.variant == Variant::Writers => WRITERS_DELAY_MS,
        ms => ms,
    };
    let network = match delay_ms {
        _ if case.variant == Variant::SlowDatabase => Some(SLOW),
        0 => None,
        ms => Some(SlowNetwork { delay: Duration::from_millis(ms), bytes_per_sec: f64::INFINITY }),
    };
    // The last run's daemon was killed when that run ended, and its inbox goes with its database.
    database.clear()?;
    match contender {
        Contender::Hongbao => {
            let config = match case.variant {
                Variant::Config(toml) => toml.into(),
                Variant::Fold | Variant::Backlog => {
                    format!("{UNBOUNDED_INBOX}\n{}", options.daemon_config()?)
                }
                _ => options.daemon_config()?,
            };
            let mut daemon =
                Daemon::start(&options.daemon, database.create(network)?, &config, options.cores)?;
            let run = ours(case, shape, &mut daemon, database, options).await;
            run.with_context(|| format!("the daemon's log is:\n{}", daemon.log()))
        }
        Contender::Redis | Contender::RedisVolatile => {
            let redis = Redis::start(contender == Contender::Redis).await?;
            metered(vec![redis.pid()], case.scenario.run_on(&redis, shape)).await
        }
        Contender::Locking | Contender::OneTrip => {
            let design =
                if contender == Contender::Locking { Design::Locking } else { Design::OneTrip };
            let sql = Sql::create(database.create(network)?.for_the_load, design).await?;
            let mut shape = Shape { connections: case.pool, depth: 1, ..shape };
            if case.scenario == Scenario::Redeem {
                shape.users = shape.users.min(SQL_CHECKOUTS_MAX);
            }
            let mut run = metered(database.pids(), case.scenario.run_on(&sql, shape)).await?;
            run.figures.remove("memory_mib");
            Ok(run)
        }
    }
}

fn shape(case: &Case, contender: Contender, flags: &Flags) -> Shape {
    let brief = |shape: Shape| Shape { seconds: shape.seconds.map(|_| SECONDS), ..shape };
    let shape = (case.load)(brief(case.scenario.usual_shape()));
    match contender {
        // They leave no work for later, so a longer run would show nothing new.
        Contender::Locking | Contender::OneTrip => {
            Shape { senders: shape.senders.min(SQL_SENDERS_MAX), ..brief(shape) }
        }
        _ => shape,
    }
    .with(flags)
}

async fn ours(
    case: &Case,
    shape: Shape,
    daemon: &mut Daemon,
    database: &Database,
    options: &Options,
) -> Result<Run> {
    let pids = [daemon.pids(), database.pids()].concat();
    match case.variant {
        Variant::Idle => Ok(growth::idle(daemon).await),
        Variant::Restart => growth::restart(daemon, shape).await,
        Variant::Writers => fleet::writers(daemon, pids, shape).await,
        Variant::Fold => inbox::fold(&daemon.hongbao, shape, options.entries).await,
        Variant::Backlog => inbox::backlog(&daemon.hongbao, shape, options.entries).await,
        Variant::Audit => inbox::audit(daemon, shape, options.entries).await,
        // Latecomers post nothing, and this case counts the database's statements.
        _ if case.scenario == Scenario::SoldOut => load(case, shape, daemon, pids).await,
        _ => {
            let probe = Probe::start(&daemon.hongbao).await?;
            let mut run = load(case, shape, daemon, pids).await?;
            probe.finish(&mut run)?;
            match case.variant {
                Variant::Steady => sustained::add_steadiness(&mut run, shape),
                Variant::Lasting => sustained::add_costs(&mut run, &daemon.hongbao).await?,
                _ => {}
            }
            Ok(run)
        }
    }
}

async fn load(case: &Case, shape: Shape, daemon: &mut Daemon, pids: Vec<u32>) -> Result<Run> {
    match case.variant {
        Variant::RustClient => {
            metered(pids, case.scenario.run_on(&client::system(&daemon.hongbao), shape)).await
        }
        Variant::Forwarded => fleet::forwarded(daemon, pids, shape).await,
        Variant::Unrouted { has_permits } => {
            if !has_permits {
                daemon.memcached = None;
            }
            fleet::unrouted(daemon, pids, shape).await
        }
        Variant::Http => metered(pids, wrk::run(daemon, shape)).await,
        _ => metered(pids, case.scenario.run(&daemon.hongbao, shape)).await,
    }
}

pub async fn metered(pids: Vec<u32>, work: impl Future<Output = Result<Report>>) -> Result<Run> {
    let meter = Meter::start(pids);
    let report = work.await?;
    let usage = meter.finish(report.timing.started, report.timing.seconds);
    Ok(Run::measured(report, usage))
}
