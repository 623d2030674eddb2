//! An open-loop load that grows to ten times what can be served, and then falls.

use anyhow::Result;
use hongbao_protocol::frame::WINDOW;

use super::{Trial, crowd::Crowd};
use crate::{
    driver::Pace,
    report::{Report, Second},
    system::System,
};

/// The offered load of each step, as a multiple of the capacity.
const STEPS: [f64; 7] = [0.5, 1.0, 2.0, 5.0, 10.0, 10.0, 0.5];
/// The capacity is the rate at which money is posted. Claims can outrun that for about this long.
const WARM_UP_SECS: u32 = 3;
/// The last step lasts longer by this much, to show the recovery.
const RECOVERY_SECS: u32 = 2;
/// Enough connections, each with a full window, that the daemon has to shed the excess load. With
/// fewer, their windows would hold it back in the client.
const CONNECTIONS: u32 = 64;

pub async fn run(trial: &Trial<'_, impl System>) -> Result<Report> {
    let step_secs = trial.shape.seconds.map_or(1, |all| (all / STEPS.len() as u32).max(1));
    let mut driver = trial.start().await?;
    let mut crowd = Crowd::endless(trial, &mut driver, trial.offer()).await?;
    let probe = |seconds| Pace { seconds: Some(seconds), ..Pace::default() };
    let capacity = match trial.shape.rate {
        Some(rate) => rate as f64,
        None => {
            driver.run(&mut crowd, &probe(WARM_UP_SECS)).await?;
            driver.run(&mut crowd, &probe(step_secs.max(2))).await?.ops_per_sec
        }
    };

    let each_second = |step: &f64| (0..step_secs).map(|_| (step * capacity) as u64).collect();
    let rates = STEPS.iter().map(each_second).collect::<Vec<Vec<_>>>().concat();
    let pace = Pace { seconds: Some(rates.len() as u32 + RECOVERY_SECS), rates, gives_up: true };
    let timing = trial.connect(CONNECTIONS, WINDOW).await?.run(&mut crowd, &pace).await?;

    let seconds_from = |step: usize| timing.timeline.iter().skip(step * step_secs as usize);
    let flood = || seconds_from(2).take(4 * step_secs as usize);
    let least = flood().map(|second| second.ops).min().unwrap_or(0);
    let offered = flood().map(|second| second.ops + second.refusals).max().unwrap_or(0);
    let calm_p99_ms = timing.timeline[0].p99_ms;
    let is_troubled = |second: &&Second| second.refusals > 0 || second.p99_ms > 3.0 * calm_p99_ms;
    let recovery_secs = seconds_from(STEPS.len() - 1).take_while(is_troubled).count();

    let report = Report { connections: CONNECTIONS, depth: WINDOW, ..trial.report(timing).await? };
    Ok(report
        .with("capacity_per_sec", capacity)
        .with("offered_times_capacity", offered as f64 / capacity)
        .with("flood_percent_of_capacity", least as f64 * 100.0 / capacity)
        .with("recovery_seconds", recovery_secs as f64))
}
