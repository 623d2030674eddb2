//! Answers the calls that the caller's own books rest on: events, the statement and payouts.

use futures_util::future::join_all;

use super::Backend;
use crate::{
    domain::{
        Code, Document, EntryKind, Event, Id, List, Paging, Payout, Refusal, ShareView, Statement,
        Time, WebhookStatus,
    },
    store::{Failure, events, schema::Meta, statement, webhook},
};

/// A span is sealed only this long after its end. That outlasts an ordinary commit, which the seal
/// would send back, and the error in any daemon's copy of the ledger's clock.
const SEAL_AFTER_MS: i64 = 1_000;
const BEYOND_THE_FEED: &str = "cursor: beyond the end of the feed";

impl Backend {
    pub(super) async fn events(&self, paging: Paging<u64>) -> Result<Document, Refusal> {
        let after = paging.cursor.unwrap_or(0);
        let latest = self.read(events::latest(&self.ledger)).await?;
        Refusal::unless(after <= latest, BEYOND_THE_FEED)?;
        let mut items = Vec::new();
        if after < latest {
            let events = self.read(events::after(&self.ledger, after, paging.limit)).await?;
            items.extend(events.iter().map(Event::view));
        }
        let next = Some((after + items.len() as u64).to_string());
        Ok(Document::ok(&List { items, next }))
    }

    pub(super) async fn statement(
        &self,
        from: Option<Time>,
        to: Option<Time>,
    ) -> Result<Document, Refusal> {
        let now = self.bus.clock.now().at;
        let (from, to) = (from.unwrap_or_default(), to.unwrap_or(now));
        Refusal::unless(from <= to, "from: must not be later than `to`")?;
        // The sums are read last, so that they hold all that was found to be settled.
        let complete = to.0 + SEAL_AFTER_MS <= now.0 && self.read(self.seal(to)).await == Ok(true);
        let [start, end] = self.read(statement::before(&self.ledger, [from, to])).await?;
        Ok(Document::ok(&Statement::between((from, start), (to, end), complete)))
    }

    /// Whether nothing can still be posted with a time before `to`.
    async fn seal(&self, to: Time) -> Result<bool, Failure> {
        let sets = self.sets();
        let seals = join_all(sets.iter().map(|set| statement::seal(&set.database, to))).await;
        if seals.into_iter().collect::<Result<Vec<_>, _>>()?.contains(&false) {
            return Ok(false);
        }
        statement::await_ledger(&self.ledger).await?;
        // Another daemon may already use a SET that this one has not been told of.
        Ok(Meta::read(&self.ledger).await?.sets() <= sets.len())
    }

    /// Says of each of one user's shares how far its money has come.
    pub(super) async fn add_payouts(
        &self,
        id: Id,
        shares: &mut [ShareView],
    ) -> Result<(), Refusal> {
        let Some(user) = shares.first().map(|share| share.user) else { return Ok(()) };
        let posted = self.read(events::numbers(&self.ledger, id, &user, EntryKind::Claim)).await?;
        let webhook = self.read(webhook::state(&self.ledger)).await?;
        for share in shares {
            let payout = match posted.get(&share.attempt) {
                None => Payout::Pending,
                Some(&event) if event > webhook.delivered => Payout::Posted,
                Some(_) => Payout::Delivered,
            };
            share.payout = Some(payout);
            share.last_error = webhook.last_error.clone().filter(|_| payout == Payout::Posted);
        }
        Ok(())
    }

    pub(super) async fn webhook(&self) -> Result<Document, Refusal> {
        Ok(status(self.read(webhook::state(&self.ledger)).await?))
    }

    pub(super) async fn move_webhook(&self, cursor: u64) -> Result<Document, Refusal> {
        Refusal::unless(cursor <= self.read(events::latest(&self.ledger)).await?, BEYOND_THE_FEED)?;
        let moved = self.read(webhook::move_cursor(&self.ledger, cursor)).await;
        let state = moved.map_err(|_| Code::Unknown)?;
        tracing::info!(cursor, "the webhook's cursor was moved");
        Ok(status(state))
    }
}

fn status(state: webhook::State) -> Document {
    Document::ok(&WebhookStatus {
        cursor: state.delivered.to_string(),
        lag_events: state.lag_events(),
        lag_secs: state.lag.as_secs(),
        failures: state.failures,
        last_error: state.last_error,
    })
}
