//! A probe beside the load: how soon a share reaches the ledger, and how long the inbox grows.
//!
//! It has its own sender, envelope and users, which the load's verification does not read. It has
//! its own thread too, so that a busy load generator does not delay its readings.

use std::{
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use hongbao::{
    client::{Client, Error},
    domain::{Amount, EnvelopeView, Id, NewEnvelope, Payout, Transfer, UserId},
};
use hongbao_loadgen::{
    hongbao::{Hongbao, inbox_entries},
    op::PREFIX,
};
use tokio::{
    sync::{mpsc, watch},
    time::{Interval, MissedTickBehavior, interval, sleep},
};

use crate::{
    plan::{INBOX_AT_END, LAG_MAX, LAG_MEDIAN},
    results::{Run, quantile},
    stack::open_database,
};

const SAMPLE_EVERY: Duration = Duration::from_millis(150);
/// A lag reads too long by up to this much, plus the time of the reads.
const POLL_EVERY: Duration = Duration::from_millis(40);
/// A share that is still missing after this long is recorded with the lag that it has so far.
const PATIENCE: Duration = Duration::from_secs(60);
/// Enough for hours. They are all of one unit.
const SHARES: u64 = 100_000;

/// Dropping it abandons the readings.
pub struct Probe {
    is_finished: watch::Sender<bool>,
    thread: JoinHandle<Result<Readings>>,
}

/// Each reading has its time: for a lag, that of the share's answer.
struct Readings {
    lags: Vec<(Instant, Duration)>,
    inbox: Vec<(Instant, u64)>,
}

impl Probe {
    pub async fn start(hongbao: &Hongbao) -> Result<Self> {
        let (client, sender, total) = (hongbao.client(), user("sender"), Amount::of(SHARES));
        client.deposit(&sender, &Transfer { amount: total, reference: None }, None).await?;
        let terms = NewEnvelope { parts: Some(1), ..NewEnvelope::new(sender, total, SHARES) };
        let envelope = client.send(&terms, None).await?.value;

        // A client's connection belongs to the runtime that first uses it, so this is a new one.
        let (client, ledger_url) = (hongbao.client(), hongbao.ledger_url.clone());
        let (is_finished, finished) = watch::channel(false);
        let readings = async move {
            let (winners, waiting) = mpsc::unbounded_channel();
            let ((), lags, inbox) = tokio::try_join!(
                claim(&client, &envelope, winners, Ticks::until(&finished)),
                follow(&client, envelope.id, waiting, &finished),
                count_inbox(&ledger_url, Ticks::until(&finished)),
            )?;
            Ok(Readings { lags, inbox })
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { is_finished, thread: thread::spawn(move || runtime.block_on(readings)) })
    }

    /// Waits for the last shares, and adds what was read during the timed part of `run`.
    pub fn finish(self, run: &mut Run) -> Result<()> {
        self.is_finished.send_replace(true);
        let readings = self.thread.join().expect("the probe does not panic");
        let Readings { lags, inbox } = readings.context("the lag probe failed")?;
        let timed = run.timed.clone().context("the run was not timed")?;

        let lags = lags.iter().filter(|(at, _)| timed.contains(at));
        let lags = lags.map(|(_, lag)| lag.as_secs_f64());
        run.figures.insert("lag_samples", lags.clone().count() as f64);
        for (name, fraction) in [(LAG_MEDIAN, 0.5), (LAG_MAX, 1.0)] {
            run.figures.extend(quantile(lags.clone(), fraction).map(|lag| (name, lag)));
        }
        for (at, entries) in inbox.into_iter().filter(|(at, _)| timed.contains(at)) {
            let second = (at - timed.start).as_secs() as usize;
            run.inbox_timeline.resize(second + 1, entries);
            run.inbox_timeline[second] = run.inbox_timeline[second].max(entries);
            run.figures.insert(INBOX_AT_END, entries as f64);
        }
        Ok(())
    }
}

fn user(name: impl std::fmt::Display) -> UserId {
    format!("{PREFIX}lag-{name}").parse().expect("the name is short and plain")
}

async fn claim(
    client: &Client,
    envelope: &EnvelopeView,
    winners: mpsc::UnboundedSender<(Instant, UserId)>,
    mut ticks: Ticks<'_>,
) -> Result<()> {
    for user in (0..SHARES).map(user) {
        if !ticks.next().await {
            break;
        }
        if unless_busy(client.claim(envelope.id, &envelope.claim_by(user)).await)?.is_some() {
            winners.send((Instant::now(), user))?;
        }
    }
    Ok(())
}

/// Polls for the oldest share alone, since one envelope's shares are posted in order. So a longer
/// lag does not cost more reads.
async fn follow(
    client: &Client,
    envelope: Id,
    mut winners: mpsc::UnboundedReceiver<(Instant, UserId)>,
    finished: &watch::Receiver<bool>,
) -> Result<Vec<(Instant, Duration)>> {
    let mut lags = Vec::new();
    while let Some((won_at, user)) = winners.recv().await {
        while won_at.elapsed() < PATIENCE
            && unless_busy(is_posted(client, envelope, &user).await)? != Some(true)
        {
            finished.has_changed().context("the run was abandoned")?;
            sleep(POLL_EVERY).await;
        }
        lags.push((won_at, won_at.elapsed()));
    }
    Ok(lags)
}

/// Whether both the balance and the feed have the user's share.
async fn is_posted(client: &Client, envelope: Id, user: &UserId) -> Result<bool, Error> {
    if client.wallet(user).await?.balance != 1 {
        return Ok(false);
    }
    let shares = client.shares_of(envelope, user).await?;
    Ok(shares.iter().any(|share| matches!(share.payout, Some(Payout::Posted | Payout::Delivered))))
}

/// An overloaded daemon may refuse the probe as it does the load.
fn unless_busy<T>(answer: Result<T, Error>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.code.is_transient() => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

async fn count_inbox(ledger_url: &str, mut ticks: Ticks<'_>) -> Result<Vec<(Instant, u64)>> {
    let (mut ledger, mut counts) = (open_database(ledger_url).await?, Vec::new());
    while ticks.next().await {
        counts.push((Instant::now(), inbox_entries(&mut ledger).await?));
    }
    Ok(counts)
}

struct Ticks<'a>(Interval, &'a watch::Receiver<bool>);

impl<'a> Ticks<'a> {
    fn until(finished: &'a watch::Receiver<bool>) -> Self {
        let mut ticks = interval(SAMPLE_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self(ticks, finished)
    }

    /// False once the probe is finished or dropped.
    async fn next(&mut self) -> bool {
        self.0.tick().await;
        matches!(self.1.has_changed(), Ok(false))
    }
}
