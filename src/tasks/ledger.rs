//! The queue of ledger requests. While one batch is being committed, the next one gathers.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use hongbao_mysql::storage::LedgerDatabase;
use hongbao_rules::{
    engine::Ticket,
    format::SLOTS,
    ledger::{Action, LedgerRequest},
    workflows::{Placer, send::Batcher},
};
use hongbao_types::{Code, Coupon, Reply};
use tokio::sync::Notify;

use super::{backpressure::Backpressure, checkout::CouponFetcher, sets::Sets};
use crate::bus::Bus;

/// Bounds the memory of waiting requests.
const QUEUE_MAX: usize = 16_384;
/// New envelopes and sales are shed from this length, which leaves room for other requests.
const SENDS_QUEUE_MAX: usize = QUEUE_MAX * 3 / 4;
const WAIT_MAX: Duration = Duration::from_secs(4);
/// Keeps a batch's script well under the smallest `max_allowed_packet` that the daemon accepts.
const BATCH_BYTES_MAX: usize = 2 << 20;
const BATCH_REQUESTS_MAX: u64 = 1_024;
const BATCH_REQUESTS_MIN: u64 = 16;
/// A request may have to search its user's slot of the inbox. This bounds what one batch searches.
const BATCH_SEARCH_ENTRIES: u64 = 2_000_000;

pub struct Queue {
    bus: Arc<Bus>,
    requests: Mutex<VecDeque<(Caller, LedgerRequest, Instant)>>,
    has_requests: Notify,
}

#[derive(Clone, Copy)]
struct Caller {
    ticket: Ticket,
    round: Round,
}

/// A checkout is decided at most twice, so that one whose coupon never appears still ends.
#[derive(Clone, Copy)]
pub enum Round {
    First,
    AfterPostingCoupons,
}

/// Takes batches from the queue to the ledger.
pub struct LedgerWriter {
    pub queue: Arc<Queue>,
    pub batcher: Batcher<Bus, LedgerDatabase, Sets>,
    pub placer: Arc<Placer<Bus, LedgerDatabase, Sets>>,
    pub backpressure: Arc<Backpressure>,
}

impl Queue {
    pub fn new(bus: Arc<Bus>) -> Self {
        Self { bus, requests: Mutex::default(), has_requests: Notify::new() }
    }

    pub fn push(&self, batch: Vec<(Ticket, LedgerRequest)>, round: Round) {
        let mut requests = self.requests.lock().expect("no holder panics");
        let (now, mut shed) = (Instant::now(), Vec::new());
        for (ticket, request) in batch {
            let is_send = matches!(request.action, Action::Send(_) | Action::Sale(_));
            if requests.len() < if is_send { SENDS_QUEUE_MAX } else { QUEUE_MAX } {
                requests.push_back((Caller { ticket, round }, request, now));
            } else {
                shed.push((ticket, Code::Busy.into()));
            }
        }
        self.has_requests.notify_one();
        self.bus.reply(shed);
    }

    fn take_batch(&self, requests_max: usize) -> Vec<(Caller, LedgerRequest)> {
        let mut requests = self.requests.lock().expect("no holder panics");
        let late = requests.partition_point(|(_, _, arrived)| arrived.elapsed() > WAIT_MAX);
        self.bus.reply(requests.drain(..late).map(|(to, ..)| (to.ticket, Code::Busy.into())));
        let mut bytes = 0;
        let fitting = requests.iter().take(requests_max).take_while(|(_, request, _)| {
            let has_room = bytes < BATCH_BYTES_MAX;
            bytes += request.action.stored_bytes_max();
            has_room
        });
        let count = fitting.count();
        requests.drain(..count).map(|(caller, request, _)| (caller, request)).collect()
    }
}

impl LedgerWriter {
    pub async fn run(mut self) {
        let (queue, bus) = (&self.queue, &self.queue.bus);
        let fetcher = CouponFetcher::start(bus.clone(), self.batcher.ledger.clone(), queue.clone());
        loop {
            let in_slot = self.backpressure.inbox_entries.load(Relaxed) / u64::from(SLOTS);
            let fitting = BATCH_SEARCH_ENTRIES / in_slot.max(1);
            let batch =
                queue.take_batch(fitting.clamp(BATCH_REQUESTS_MIN, BATCH_REQUESTS_MAX) as usize);
            if batch.is_empty() {
                queue.has_requests.notified().await;
                continue;
            }
            let (start, requests) = (Instant::now(), batch.len());
            self.backpressure.inbox.admit(requests).await;
            let committed = self.batcher.commit(batch).await;
            self.backpressure.note_commit(requests, start.elapsed());
            match committed {
                Ok(mut batch) => {
                    for (to, request, coupons) in mem::take(&mut batch.set_aside) {
                        match to.round {
                            Round::First => fetcher.fetch(to.ticket, request, coupons),
                            Round::AfterPostingCoupons => {
                                bus.reply([(to.ticket, Coupon::row_missing().into())]);
                            }
                        }
                    }
                    // The next batch does not wait for this one's placement.
                    let (placer, bus) = (self.placer.clone(), bus.clone());
                    tokio::spawn(async move { reply(&bus, placer.place_and_answer(batch).await) });
                }
                Err(refusals) => reply(bus, refusals),
            }
        }
    }
}

fn reply(bus: &Bus, replies: Vec<(Caller, Reply)>) {
    bus.reply(replies.into_iter().map(|(to, reply)| (to.ticket, reply)));
}
