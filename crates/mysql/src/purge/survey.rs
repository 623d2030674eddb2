//! Finds what stands in the way of a purge, and where its boundary lies in each table.

use std::mem::discriminant;

use hongbao_rules::{
    format::{Entry, Event},
    ledger::Boundary,
};
use hongbao_types::{Id, Payout, ShareId, Time};

use super::{export::REQUESTS, id_before, walk::Walk};
use crate::{
    Database, Failure, Watch,
    archive::{DAY_OVER_MS, NotReady},
    audit::coupon,
    feed, payout, schema,
    sql::sql,
    statement,
};

const CHUNK_EVENTS: u64 = 8_192;
const CHUNK_PAYOUTS: usize = 1_000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    #[error("it is not over")]
    NotOver,
    #[error("{0}")]
    Open(NotReady),
    #[error("{0} has a page that is not settled")]
    Unsettled(Id),
    #[error("a new envelope or sale has not reached its SET")]
    Unplaced,
    #[error("an amendment of envelope {0} is not finished")]
    Amendment(Id),
    #[error("redemption {0} still holds coupons")]
    Hold(Id),
    #[error("coupon {0} is still live")]
    Coupon(ShareId),
    #[error("the inbox is not folded as far as event {0}")]
    Unfolded(u64),
    #[error("event {0} is not delivered to the webhook")]
    Undelivered(u64),
    #[error("payout {0} has failed, and is not paid yet")]
    Failed(String),
    #[error("payout {0} was skipped by the webhook, and is not reported as paid")]
    Skipped(String),
    #[error("payout {0} is not reported as paid; if you report no payouts, add --assume-paid")]
    Unreported(String),
}

/// Why a day, and so every later one, cannot be purged.
pub struct Obstacle {
    pub day: i64,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub has_webhook: bool,
    /// Whether a payout without a report counts as paid, unless the webhook skipped it.
    pub should_assume_paid: bool,
}

pub struct Survey {
    /// The oldest of each kind.
    pub obstacles: Vec<Obstacle>,
    pub(super) previous: Boundary,
    pub(super) boundary: Boundary,
    policy: Policy,
    /// The feed has been read up to this event.
    seen: u64,
    /// The first event that is of a day that is kept, or about something that is.
    first_new: Option<u64>,
}

/// Whether any daemon has ever sent, or tried to send, to a webhook.
pub async fn has_had_webhook(ledger: &Database) -> Result<bool, Failure> {
    ledger.run_idempotent("SELECT 1 FROM webhook WHERE id = 1 AND held_until > 0").await?.has_rows()
}

/// The next events after `after` and up to `end`, each with its number.
pub async fn events(ledger: &Database, after: u64, end: u64) -> Result<Vec<(u64, Event)>, Failure> {
    let events = feed::after(ledger, after, CHUNK_EVENTS.min(end - after) as usize).await?;
    if events.is_empty() {
        let gap = format!("the feed lacks event {}; run `hongbao audit`", after + 1);
        return Err(Failure::Unavailable(gap));
    }
    Ok((after + 1..).zip(events).collect())
}

impl Survey {
    pub fn new(previous: Boundary, day: i64, policy: Policy) -> Self {
        let boundary = Boundary { day, referenced_day: day, ..previous };
        let (obstacles, seen) = (Vec::new(), previous.events);
        Self { obstacles, previous, boundary, policy, seen, first_new: None }
    }

    /// A second look reads only the events that are new. It looks in the order in which money moves,
    /// so that it misses nothing that moves meanwhile.
    pub async fn look(
        &mut self,
        ledger: &Database,
        sets: &[&Database],
        watch: Watch<'_>,
    ) -> Result<(), Failure> {
        let now = schema::now(ledger).await?;
        let today = Time(now.0 - DAY_OVER_MS).day();
        if today < self.boundary.day {
            self.block(today, Cause::NotOver);
        }
        self.look_at_ledger(ledger, now, watch).await?;
        for set in sets {
            self.look_at_set(set).await?;
        }
        self.look_at_feed(ledger, watch).await?;
        self.obstacles.sort_by_key(|obstacle| obstacle.day);
        Ok(())
    }

    pub(super) fn block(&mut self, day: i64, cause: Cause) {
        let obstacle = Obstacle { day: day.max(self.previous.day), cause };
        let kind = discriminant(&obstacle.cause);
        match self.obstacles.iter_mut().find(|it| discriminant(&it.cause) == kind) {
            Some(known) if known.day <= obstacle.day => {}
            Some(known) => *known = obstacle,
            None => self.obstacles.push(obstacle),
        }
    }

    async fn look_at_feed(&mut self, ledger: &Database, watch: Watch<'_>) -> Result<(), Failure> {
        let end = feed::latest(ledger).await?;
        let sql = "SELECT delivered FROM webhook WHERE id = 1; \
            SELECT MIN(first) FROM (SELECT DISTINCT batch FROM inbox) i JOIN commits USING (batch)";
        let mut results = ledger.run_slow(sql).await?;
        let delivered: u64 = results.one("row of `webhook`")?;
        let unfolded: Option<u64> = results.one("row of `inbox`")?;
        while self.seen < end {
            watch(
                "checking the feed",
                self.seen - self.previous.events,
                end - self.previous.events,
            );
            let (events, mut payouts) = (events(ledger, self.seen, end).await?, Vec::new());
            for &(number, ref event) in &events {
                if event.at() >= self.boundary.time() || !self.boundary.has_purged(event.source()) {
                    self.first_new.get_or_insert(number);
                }
                if !self.boundary.is_old(event) {
                    continue;
                }
                self.boundary.last_old_event = self.boundary.last_old_event.max(number);
                let day = event.source().day().min(event.at().day());
                if unfolded.is_some_and(|first| number >= first) {
                    self.block(day, Cause::Unfolded(number));
                }
                if self.policy.has_webhook && number > delivered {
                    self.block(day, Cause::Undelivered(number));
                }
                // The last purge has checked the payouts of its own late events.
                let is_due = |it: &&Entry| it.is_payout() && !self.previous.is_old(event);
                payouts.extend(event.entry().filter(is_due).map(|it| (day, (it.id(), number))));
            }
            for chunk in payouts.chunks(CHUNK_PAYOUTS) {
                self.look_at_payouts(ledger, chunk).await?;
            }
            self.seen += events.len() as u64;
        }
        Ok(())
    }

    /// Each payout has its day, its id and its number in the feed.
    async fn look_at_payouts(
        &mut self,
        ledger: &Database,
        payouts: &[(i64, (String, u64))],
    ) -> Result<(), Failure> {
        let (days, entries): (Vec<i64>, Vec<_>) = payouts.iter().cloned().unzip();
        let states = payout::progress(ledger, &entries).await?;
        for ((day, (id, _)), (state, _)) in days.into_iter().zip(entries).zip(states) {
            match state {
                Payout::Paid => {}
                Payout::Failed => self.block(day, Cause::Failed(id)),
                Payout::Skipped => self.block(day, Cause::Skipped(id)),
                _ if self.policy.should_assume_paid => {}
                _ => self.block(day, Cause::Unreported(id)),
            }
        }
        Ok(())
    }

    /// Call once the days are sealed, and a look after that has found no obstacle.
    pub async fn boundary(self, ledger: &Database, watch: Watch<'_>) -> Result<Boundary, Failure> {
        let mut boundary = self.boundary;
        boundary.events = match self.first_new {
            None => self.seen,
            Some(number) => {
                let sql = sql! {
                    "SELECT first - 1 FROM commits FORCE INDEX (by_last) WHERE last >= {number} ORDER BY last LIMIT 1",
                    number
                };
                ledger.run_idempotent(sql).await?.one("row of `commits`")?
            }
        };
        boundary.requests = last_old_request(ledger, &boundary, watch).await?;
        let referenced = oldest_referenced_day(ledger, &boundary, watch).await?;
        boundary.referenced_day = referenced.max(self.previous.referenced_day);
        for (sums, money) in boundary.opening.iter_mut().zip(statement::MONEY_KINDS) {
            let [flow, _] =
                statement::before(ledger, [self.boundary.time(); 2], Some(money)).await?;
            *sums = [flow.funded, flow.claimed, flow.refunded];
        }
        Ok(boundary)
    }
}

/// A refusal has no id and so no day. It counts as old if it lies among the old requests.
async fn last_old_request(
    ledger: &Database,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<u64, Failure> {
    let (mut last, end) = (boundary.requests, boundary.first_id());
    let mut walk = Walk::new(ledger, REQUESTS, sql!("number > {last}", last));
    while let Some(range) = walk.next("checking requests", watch).await? {
        let sql = sql! {
            "SELECT MAX(IF(id < {end}, number, NULL)), MIN(IF(id >= {end}, number, NULL)) FROM {REQUESTS} WHERE {range}",
            end, REQUESTS, range
        };
        let (old, new): (Option<u64>, Option<u64>) =
            ledger.run_idempotent(sql).await?.one("row")?;
        last = old.unwrap_or(last);
        if let Some(new) = new {
            return Ok(last.min(new - 1));
        }
    }
    Ok(last)
}

/// The oldest day that a late event names, or whose coupons a newer redemption could refund.
async fn oldest_referenced_day(
    ledger: &Database,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<i64, Failure> {
    let (mut day, mut seen, mut rows) = (boundary.day, boundary.events, 0);
    while seen < boundary.last_old_event {
        watch(
            "checking late events",
            seen - boundary.events,
            boundary.last_old_event - boundary.events,
        );
        let events = events(ledger, seen, boundary.last_old_event).await?;
        day = events.iter().map(|(_, event)| event.source().day()).fold(day, i64::min);
        seen += events.len() as u64;
    }
    // Every old coupon has expired, so the redemptions that come after this cannot name one.
    let newest = ledger.run_idempotent("SELECT MAX(id) FROM redemptions").await?.one("id")?;
    let mut after = id_before(boundary.day);
    while after < newest {
        watch("checking redemptions", rows, 0);
        let (_, redemptions) = coupon::redemptions(ledger, after.as_ref()).await?;
        let coupons = redemptions.iter().flat_map(|(it, _)| &it.paid.coupons);
        day = coupons.map(|part| part.id.log.id().day()).fold(day, i64::min);
        after = redemptions.last().map(|(it, _)| it.id).or(newest);
        rows += redemptions.len() as u64;
    }
    Ok(day)
}
