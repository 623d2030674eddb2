//! What the daemon costs at rest and after a restart.

use std::time::{Duration, Instant};

use anyhow::Result;
use hongbao_loadgen::{
    driver::Pace,
    op::{Answer, Offer, Op, User},
    scenarios::{Crowd, Trial},
    shape::Shape,
};
use tokio::time::sleep;

use crate::{meter::Usage, results::Run, stack::Daemon};

const IDLE_WARM_UP: Duration = Duration::from_secs(1);
const IDLE_SPAN: Duration = Duration::from_secs(5);

pub async fn idle(daemon: &Daemon) -> Run {
    sleep(IDLE_WARM_UP).await;
    let before = Usage::of(daemon.pids()[0]);
    sleep(IDLE_SPAN).await;
    let after = Usage::of(daemon.pids()[0]);
    let cpu_percent = (after.cpu_seconds - before.cpu_seconds) / IDLE_SPAN.as_secs_f64() * 100.0;
    Run::of(true, [("idle_cpu_percent", cpu_percent), ("idle_memory_mib", after.memory_mib)])
}

/// Fills all but one share of an envelope, kills the daemon, and times the claim of the last share
/// and, just behind it, a claim on a small envelope.
pub async fn restart(daemon: &mut Daemon, shape: Shape) -> Result<Run> {
    let (hongbao, offer) = (daemon.hongbao.clone(), Offer::of(shape.shares + 1));
    let trial = Trial::new(&hongbao, shape);
    let mut driver = trial.start().await?;
    let large = trial.send(&mut driver, offer, 1).await?;
    let small = trial.send(&mut driver, Offer::of(2), 1).await?;
    let memory_before = Usage::of(daemon.pids()[0]).memory_mib;
    let mut crowd = Crowd::new(shape, offer, large.clone(), shape.shares)?;
    let filling = driver.run(&mut crowd, &Pace::default()).await?;
    let grown_mib = Usage::of(daemon.pids()[0]).memory_mib - memory_before;

    daemon.restart()?;
    let started = Instant::now();
    let claim = async |item| -> Result<(bool, f64)> {
        let op = Op::Claim { item, user: User(shape.users) };
        let answers = trial.connect(1, 1).await?.ask([op]).await?;
        Ok((matches!(answers[..], [Answer::Share { .. }]), started.elapsed().as_secs_f64()))
    };
    let (large, small) = tokio::try_join!(claim(large[0]), claim(small[0]))?;
    let figures = [
        ("large_answer_seconds", large.1),
        ("small_answer_seconds", small.1),
        ("memory_bytes_per_claim", grown_mib * f64::from(1 << 20) / shape.shares as f64),
    ];
    Ok(Run::of(large.0 && small.0 && trial.report(filling).await?.verified, figures))
}
