//! Latecomers to envelopes that have finished.

use anyhow::Result;
use hongbao_types::Code;

use super::{Trial, crowd::Crowd};
use crate::{
    driver::{Pace, independent},
    op::{Answer, Op, User},
    report::Report,
    shape::Shape,
    system::System,
};

pub async fn run(trial: &Trial<'_, impl System>) -> Result<Report> {
    let (Shape { open, shares, users, .. }, offer) = (trial.shape, trial.offer());
    let mut driver = trial.start().await?;
    let items = trial.send(&mut driver, offer, open).await?;
    let mut winners = Crowd::new(trial.shape, offer, items.clone(), open * shares)?;
    driver.run(&mut winners, &Pace::default()).await?;

    let before = trial.system.statements().await?;
    // Every user who may have won has a number below `users`.
    let random_item = || items[rand::random_range(0..items.len())];
    let claims = (users + 1..).map(|user| Op::Claim { item: random_item(), user: User(user) });
    let is_sold_out =
        |answer: &_| matches!(answer, Answer::Refused(it) if it.code == Code::SoldOut);
    let mut latecomers = independent(claims, is_sold_out);
    let timing = driver.run(&mut latecomers, &trial.shape.pace()).await?;
    let after = trial.system.statements().await?;
    let report = trial.report(timing).await?;
    Ok(match before.zip(after) {
        Some((before, after)) => report.with("sql_statements", (after - before) as f64),
        None => report,
    })
}
