//! The hot envelope, while an operator tops it up and moves its end once a second.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hongbao_client::Client;
use hongbao_types::{Amount, Id, NewAmendment};
use tokio::{
    runtime,
    sync::watch,
    task::spawn_blocking,
    time::{MissedTickBehavior, interval},
};

use super::{Trial, crowd::Crowd};
use crate::{
    driver::Workload,
    hongbao::Hongbao,
    op::{Answer, Offer, Op},
    report::Report,
};

const INTERVAL: Duration = Duration::from_secs(1);
/// As long as the longest run, so that each new end is later than that of any envelope in the run.
const EXTENSION_SECS: u32 = 86_400;

/// An amendment that the daemon has acknowledged.
struct Made {
    envelope: u64,
    number: u32,
    changes: NewAmendment,
    took: Duration,
}

/// The report's timing is that of the claims.
pub async fn run(trial: &Trial<'_, Hongbao>) -> Result<Report> {
    // The crowd leaves one share, so that no envelope ends under a top-up and refuses it.
    let offer = Offer { shares: trial.shape.shares + 1, unclaimed: 1, ..trial.offer() };
    let mut driver = trial.start().await?;
    let crowd = Crowd::endless(trial, &mut driver, offer).await?;
    let (announcer, hot) = watch::channel(0);
    let client = trial.system.client();
    // On the driver's thread, an amendment's time would include its wait for the driver.
    let operator = spawn_blocking(move || {
        runtime::Builder::new_current_thread().enable_all().build()?.block_on(amend(client, hot))
    });
    let mut watched = Watched { crowd, announcer, envelope: 0 };
    let timing = driver.run(&mut watched, &trial.shape.pace()).await?;
    drop(watched.announcer);

    let mut made = operator.await?.context("an amendment failed")?;
    for Made { envelope, number, changes, .. } in &made {
        trial.acknowledged.borrow_mut().tally.amendment(*envelope, *number, changes);
    }
    made.sort_by_key(|made| made.took);
    let millis = |index: usize| made[index].took.as_secs_f64() * 1e3;
    let report = watched.crowd.report(trial, timing).await?;
    Ok(report
        .with("amendments", made.len() as f64)
        .with("amend_p50_ms", millis(made.len() / 2))
        .with("amend_max_ms", millis(made.len() - 1)))
}

/// Amends whichever envelope is `hot`: at least once, and until the crowd has gone.
async fn amend(client: Client, mut hot: watch::Receiver<u64>) -> Result<Vec<Made>> {
    let id = |bits| Id::from_bits(bits).context("not an envelope's id");
    hot.changed().await?;
    let first = id(*hot.borrow())?;
    // This also opens the connection, which is no part of an amendment's time.
    let mut end = client.envelope(first).await?.terms.expires_at.plus_secs(EXTENSION_SECS);
    let (mut made, mut ticks) = (Vec::new(), interval(INTERVAL));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        ticks.tick().await;
        if hot.has_changed().is_err() && !made.is_empty() {
            return Ok(made);
        }
        end = end.plus_secs(1);
        let changes = NewAmendment {
            add_total: Some(Amount::of(Offer::of(1).total())),
            add_count: Some(1),
            expires_at: Some(end),
            ..NewAmendment::default()
        };
        let (envelope, start) = (*hot.borrow(), Instant::now());
        let number = client.amend(id(envelope)?, &changes, None).await?.value.terms.amendments;
        made.push(Made { envelope, number, changes, took: start.elapsed() });
    }
}

/// A crowd that announces each envelope that it moves on to.
struct Watched {
    crowd: Crowd,
    announcer: watch::Sender<u64>,
    /// The last one announced. Reading it from the channel would cost each claim a lock.
    envelope: u64,
}

impl Workload for Watched {
    fn next(&mut self) -> Option<Op> {
        let op = self.crowd.next()?;
        if let Op::Claim { item, .. } = op
            && item.id != self.envelope
        {
            self.envelope = item.id;
            self.announcer.send_replace(item.id);
        }
        Some(op)
    }

    fn counts(&self, op: &Op) -> bool {
        self.crowd.counts(op)
    }

    fn accepts(&mut self, op: &Op, answer: &Answer) -> bool {
        self.crowd.accepts(op, answer)
    }
}
