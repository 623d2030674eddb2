//! Delivers the feed to the webhook's receiver: in order, at least once, one daemon at a time.

mod receiver;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Serialize;
use tokio::time::sleep;

pub use self::receiver::Receiver;
use hongbao_mysql::{
    Database, Failure, feed,
    webhook::{self, Attempt, State},
};
use hongbao_rules::format::Event;
use hongbao_types::{EventView, to_json};

use self::receiver::Rejection;
use super::warn_sparingly;
use crate::bus::Bus;

const BATCH_EVENTS_MAX: u32 = 1_000;
const POLL: Duration = Duration::from_millis(250);
const RENEW_EVERY: Duration = Duration::from_secs(1);
const BACKOFF_MIN: Duration = Duration::from_millis(250);
const BACKOFF_MAX: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Body {
    items: Vec<EventView>,
}

pub struct WebhookSender {
    bus: Arc<Bus>,
    ledger: Arc<Database>,
    receiver: Receiver,
    /// Names this daemon in the lease, which lets one daemon send at a time.
    id: u64,
}

impl WebhookSender {
    pub fn new(bus: Arc<Bus>, ledger: Arc<Database>, receiver: Receiver) -> Self {
        Self { bus, ledger, receiver, id: rand::random() }
    }

    pub async fn run(self) {
        loop {
            let rest = self.deliver_backlog().await.unwrap_or_else(|failure| {
                warn_sparingly!(%failure, "the webhook cannot use the ledger");
                POLL
            });
            sleep(rest).await;
        }
    }

    /// Sends for as long as this daemon may, and returns how long to wait before it looks again.
    async fn deliver_backlog(&self) -> Result<Duration, Failure> {
        let is_due = |state: &State| state.lag_events() > 0 && state.wait.is_zero();
        let mut state = webhook::state(&self.ledger).await?;
        loop {
            measure(&state);
            if !is_due(&state) || state.holder.is_some_and(|holder| holder != self.id) {
                return Ok(if state.wait.is_zero() { POLL } else { state.wait.min(POLL) });
            }
            let events_max = BATCH_EVENTS_MAX.min(self.receiver.events_per_sec.unwrap_or(u32::MAX));
            let end = state.latest.min(state.delivered + u64::from(events_max));
            state = webhook::lease(&self.ledger, self.id, state.delivered..end).await?;
            if is_due(&state) && state.holder == Some(self.id) && state.batch_events > 0 {
                let (attempt, rest) = tokio::select! {
                    attempted = self.attempt(&state) => attempted?,
                    lost = self.keep_lease() => return lost.map(|()| POLL),
                };
                state = webhook::record(&self.ledger, &state, &attempt, rest).await?;
            }
        }
    }

    /// Renews the lease, and returns only when it is lost.
    async fn keep_lease(&self) -> Result<(), Failure> {
        loop {
            sleep(RENEW_EVERY).await;
            let state = webhook::lease(&self.ledger, self.id, 0..0).await?;
            measure(&state);
            if state.holder != Some(self.id) {
                return Ok(());
            }
        }
    }

    /// POSTs the next batch. Also returns how long every daemon must rest afterwards.
    async fn attempt(&self, state: &State) -> Result<(Attempt, Duration), Failure> {
        let start = Instant::now();
        let events = feed::after(&self.ledger, state.delivered, state.batch_events).await?;
        if events.is_empty() {
            return Err(Failure::malformed("row of `events`"));
        }
        let body = to_json(&Body { items: feed::views(&self.ledger, &events).await? });
        let id = message_id(state, &events);
        let (events, first) = (events.len(), state.delivered + 1);
        let last = state.delivered + events as u64;
        let result = self.receiver.post(&id, self.bus.clock.now().at, body).await;

        let quota = |rate| Duration::from_secs(events as u64) / rate;
        let paced = self.receiver.events_per_sec.map_or(Duration::ZERO, quota);
        let paced = paced.saturating_sub(start.elapsed());
        let outcome = if result.is_ok() { "delivered" } else { "failed" };
        metrics::counter!("hongbao_webhook_posts_total", "outcome" => outcome).increment(1);
        let Err(Rejection { cause, blames_content, wait }) = result else {
            return Ok((Attempt::Delivered { events }, paced));
        };
        warn_sparingly!(first, last, cause, "the webhook's receiver did not take a batch");
        let error = format!("events {first} to {last}: {cause}");
        // Halving the batch delivers all the events before the one that the receiver rejects.
        let (retry_events, backoff) = match blames_content && events > 1 {
            true => (events / 2, Duration::ZERO),
            false => (events, (BACKOFF_MIN * (1 << state.failures.min(16))).min(BACKOFF_MAX)),
        };
        let jittered = backoff.mul_f64(rand::random_range(0.8..=1.0));
        Ok((Attempt::Failed { retry_events, error }, paced.max(jittered).max(wait)))
    }
}

/// A receiver drops a message whose id it has seen. So the id changes with the deployment, with an
/// operator's replay, and with the events, whose numbers a restored ledger gives out again.
fn message_id(state: &State, events: &[Event]) -> String {
    let hash = blake3::hash(&to_json(&(&state.ledger_id, state.moves, state.delivered, events)));
    format!("msg_{}", &hash.to_hex()[..32])
}

fn measure(state: &State) {
    metrics::gauge!("hongbao_webhook_lag_events").set(state.lag_events() as f64);
    metrics::gauge!("hongbao_webhook_lag_seconds").set(state.lag);
}
