//! The queue of ledger requests. While one batch is being committed, the next one gathers.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use hongbao_mysql::storage::LedgerDatabase;
use hongbao_rules::{
    engine::Ticket,
    format::{SLOTS, slot_of},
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
/// When more than one batch is waiting, up to this many commit side by side. Each has its own users,
/// so they do not wait for each other's locks, and one user's requests stay in order.
const BATCHES_MAX: usize = 2;
const BATCH_REQUESTS_MIN: u64 = 16;
/// A request may have to search its user's slot of the inbox. This bounds what one batch searches.
const BATCH_SEARCH_ENTRIES: u64 = 8_000_000;

pub struct Queue {
    bus: Arc<Bus>,
    requests: Mutex<VecDeque<(Caller, LedgerRequest, Instant)>>,
    has_requests: Notify,
}

type Batch = Vec<(Caller, LedgerRequest)>;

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
    pub batchers: [Batcher<Bus, LedgerDatabase, Sets>; BATCHES_MAX],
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

    fn take_batches(&self, requests_max: usize) -> [Batch; BATCHES_MAX] {
        let mut requests = self.requests.lock().expect("no holder panics");
        let late = requests.partition_point(|(_, _, arrived)| arrived.elapsed() > WAIT_MAX);
        self.bus.reply(requests.drain(..late).map(|(to, ..)| (to.ticket, Code::Busy.into())));
        let count = if requests.len() > requests_max / 2 { BATCHES_MAX } else { 1 };
        let (mut batches, mut bytes) = (<[Batch; BATCHES_MAX]>::default(), [0; BATCHES_MAX]);
        while let Some((_, LedgerRequest { action, .. }, _)) = requests.front() {
            // Each batch takes a span of slots, so their rows are on different pages too.
            let slot = action.user().map_or(0, |user| slot_of(user.as_bytes()));
            let index = usize::from(slot) * count / usize::from(SLOTS);
            if batches[index].len() >= requests_max || bytes[index] >= BATCH_BYTES_MAX {
                break;
            }
            bytes[index] += action.stored_bytes_max();
            batches[index]
                .extend(requests.pop_front().map(|(caller, request, _)| (caller, request)));
        }
        batches
    }
}

impl LedgerWriter {
    pub async fn run(self) {
        let Self { queue, mut batchers, placer, backpressure } = self;
        let bus = &queue.bus;
        let fetcher = CouponFetcher::start(bus.clone(), batchers[0].ledger.clone(), queue.clone());
        loop {
            let in_slot = backpressure.inbox_entries.load(Relaxed) / u64::from(SLOTS);
            let fitting = BATCH_SEARCH_ENTRIES / in_slot.max(1);
            let batches =
                queue.take_batches(fitting.clamp(BATCH_REQUESTS_MIN, BATCH_REQUESTS_MAX) as usize);
            let requests = batches.iter().map(Vec::len).sum();
            if requests == 0 {
                queue.has_requests.notified().await;
                continue;
            }
            let _waiting = backpressure.count_waiting(requests);
            let now = Instant::now();
            if let Some(turn) = backpressure.inbox.take_turn(requests, now, now) {
                turn.wait().await;
            }
            let work = batchers.iter_mut().zip(batches).filter(|(_, batch)| !batch.is_empty());
            let commits: Vec<_> = work
                .map(|(batcher, batch)| commit(batcher, batch, &fetcher, &placer, bus))
                .collect();
            join_all(commits).await;
        }
    }
}

async fn commit(
    batcher: &mut Batcher<Bus, LedgerDatabase, Sets>,
    batch: Batch,
    fetcher: &CouponFetcher,
    placer: &Arc<Placer<Bus, LedgerDatabase, Sets>>,
    bus: &Arc<Bus>,
) {
    let mut batch = match batcher.commit(batch).await {
        Ok(committed) => committed,
        Err(refusals) => return reply(bus, refusals),
    };
    for (to, request, coupons) in mem::take(&mut batch.set_aside) {
        match to.round {
            Round::First => fetcher.fetch(to.ticket, request, coupons),
            Round::AfterPostingCoupons => bus.reply([(to.ticket, Coupon::row_missing().into())]),
        }
    }
    // The next batch does not wait for this one's placement.
    let (placer, bus) = (placer.clone(), bus.clone());
    tokio::spawn(async move { reply(&bus, placer.place_and_answer(batch).await) });
}

fn reply(bus: &Bus, replies: Vec<(Caller, Reply)>) {
    bus.reply(replies.into_iter().map(|(to, reply)| (to.ticket, reply)));
}
