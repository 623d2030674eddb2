//! A claim from each user, timed until all of their balances show it.

use std::time::Instant;

use anyhow::Result;

use super::{Trial, crowd::Crowd};
use crate::{hongbao::Hongbao, op::Offer, report::Report, shape::Shape};

pub async fn run(trial: &Trial<'_, Hongbao>) -> Result<Report> {
    let (hongbao, Shape { users, shares, .. }) = (trial.system, trial.shape);
    let offer = Offer { shares: shares.min(users), ..trial.offer() };
    let mut driver = trial.start().await?;
    let items = trial.send(&mut driver, offer, 1).await?;
    let mut crowd = Crowd::new(trial.shape, offer, items, users)?;
    let before = hongbao.balances().await?;

    let mut timing = driver.run(&mut crowd, &trial.shape.pace()).await?;
    let claim_seconds = timing.seconds;
    hongbao.await_settlement().await?;
    timing.extend_to(Instant::now());

    let mut report = crowd.report(trial, timing).await?;
    report.verified &= hongbao.balances().await?.since(before) == trial.won();
    Ok(report.with("claim_seconds", claim_seconds))
}
