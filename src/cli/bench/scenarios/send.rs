//! New envelopes, as fast as they are made.

use anyhow::Result;

use super::{Trial, new_send};
use crate::cli::bench::driver::Workload;
use crate::cli::bench::op::{Answer, Offer, Op};
use crate::cli::bench::report::Report;
use crate::cli::bench::shape::Shape;
use crate::cli::bench::system::System;

pub async fn run(trial: &Trial<'_, impl System>) -> Result<Report> {
    let mut sends = Sends(trial.shape, trial.offer());
    let timing = trial.start().await?.run(&mut sends, &trial.shape.pace()).await?;
    trial.report(timing).await
}

struct Sends(Shape, Offer);

impl Workload for Sends {
    fn next(&mut self) -> Option<Op> {
        Some(new_send(&self.0, self.1))
    }

    fn accepts(&mut self, _: &Op, answer: &Answer) -> bool {
        matches!(answer, Answer::Sent(_))
    }
}
