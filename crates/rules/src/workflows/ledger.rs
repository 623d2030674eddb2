//! The path that every workflow's postings take to the ledger.

use std::sync::{Arc, Mutex};

use ahash::AHashSet;
use hongbao_types::Time;

use super::{Decision, Failure, Host, LedgerStorage};
use crate::{
    format::{Event, Slot},
    ledger::{Counters, Crowding, ReadSet, Rows, settle},
};

/// Each log and each coupon is a row of its own, so these bound the work of one transaction.
const POST_LOGS_MAX: usize = 32_768;
const POST_COUPONS_MAX: usize = 8_192;

pub struct Ledger<H, L> {
    pub(super) host: Arc<H>,
    pub(super) storage: L,
    /// The highest serials that this daemon has seen the ledger commit.
    serials: Mutex<Counters>,
    crowding: Mutex<Crowding>,
}

impl<H: Host, L: LedgerStorage> Ledger<H, L> {
    pub fn new(host: Arc<H>, storage: L) -> Self {
        Self { host, storage, serials: Mutex::default(), crowding: Mutex::default() }
    }

    /// See [`Crowding::take`]. It knows of this daemon's commits only.
    pub fn take_crowded_slots(&self) -> Vec<Slot> {
        self.crowding.lock().expect("no holder panics").take()
    }

    /// Never gives out a serial that this daemon has seen used, even if the ledger has lost that
    /// commit: a SET that lost it too cannot refuse the id, and a shard may still have the old log.
    pub(super) async fn transact(
        &self,
        wanted: &ReadSet,
        decide: impl FnOnce(Rows, Time) -> Decision,
    ) -> Result<Decision, Failure> {
        let serials = || self.serials.lock().expect("no holder panics");
        // Commits that end during this one may be missing from the counters that it reads.
        let (seen, mut was_behind) = (*serials(), false);
        let decide = |mut rows: Rows, now| {
            was_behind = rows.counters.catch_up(seen);
            decide(rows, now)
        };
        let (postings, decided) =
            self.storage.transact(wanted, || self.host.now().at, decide).await?;
        serials().catch_up(postings.counters);
        self.crowding.lock().expect("no holder panics").add(postings.entries());
        if was_behind {
            self.host.alarm_lost_commits(None);
        }
        Ok((postings, decided))
    }

    /// Posts those of the events that the ledger does not have yet, in their order.
    pub async fn post_events(&self, mut events: Vec<Event>) -> Result<(), Failure> {
        while !events.is_empty() {
            let rest = events.split_off(count_fitting(&events));
            let wanted = ReadSet::to_settle(&events);
            self.transact(&wanted, |rows, _| (settle(events, &rows), Vec::new())).await?;
            events = rest;
        }
        Ok(())
    }
}

/// How many of the events go into the next transaction.
fn count_fitting(events: &[Event]) -> usize {
    let (mut sources, mut latest, mut coupons) = (AHashSet::new(), None, 0);
    let fits = |event: &&Event| {
        let log = event.origin().map(|(log, _)| log.host());
        if log != latest {
            sources.insert(log);
            latest = log;
        }
        coupons += usize::from(event.entry().is_some_and(|entry| entry.coupon.is_some()));
        sources.len() <= POST_LOGS_MAX && coupons <= POST_COUPONS_MAX
    };
    events.iter().take_while(fits).count()
}
