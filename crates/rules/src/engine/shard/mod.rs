//! The logs that one core owns: sheds their requests under overload, and batches their jobs.

mod eviction;

use std::{
    collections::{VecDeque, hash_map::Entry},
    sync::Arc,
};

use ahash::{AHashMap, AHashSet};
use hongbao_types::{Code, Controls, HotSpot, Id, LogId, Reply, SetId};
use rand::rngs::StdRng;

use super::{
    CommitOutcome, Job, LogRequest, Now, Report, Ticket,
    cache::{CacheBudget, MemoryGate, Need, Pressure},
    job_queue::{JobKind, SetQueues},
    log::{Log, LogContext, PAGE_REQUESTS_MAX, Priority, Waiting},
    speed::{CROWD_MIN, Speed},
};
use crate::format::Keyring;

/// Keeps one hot log from taking the room of the others.
const LOG_WAITING_MAX: usize = 32_768;
/// Keeps one slow SET from taking the memory of the others.
const SET_WAITING_MAX: usize = 262_144;
/// The look-ups that may wait for one log while its claims and orders are shed. Half a page, so
/// that a flood of look-ups leaves them the other half.
const LOOKUPS_MAX: usize = PAGE_REQUESTS_MAX / 2;
/// Claims are shed beyond this expected wait. Other calls are shed sooner, at the edge.
const DELAY_MS_MAX: u64 = 150;
/// Bounds the logs in one job that are read a megabyte at a time.
const LONG_LOADS_MAX: usize = 4;
/// What a cached log costs beyond its own bytes: its place in the tables, and the allocator's.
const OVERHEAD_BYTES: usize = 256;

/// A log with fewer requests than this in a period, and fewer waiting, is not a hot spot.
const HOT_REQUESTS_MIN: u32 = 8;

/// What a shard wants done. The caller drains it.
#[derive(Default)]
pub struct Output {
    pub replies: Vec<(Ticket, Reply)>,
    pub jobs: Vec<Job>,
}

struct Cached {
    log: Log,
    /// As last counted into the shard's total.
    bytes: usize,
    /// Judged by the size of the whole envelope or sale, not of one part.
    is_large: bool,
    /// The time and need of the last `note_use`. That call takes a lock, so it is not repeated.
    noted: (u64, Need),
    used_ms: u64,
    /// Whether it was used since eviction last looked at it.
    is_used: bool,
    /// The last period in which it had requests, and how many.
    period: u32,
    requests: u32,
    /// The seat of the last request. A hot bundle is reported under that envelope.
    seat: u8,
    /// `None` unless its last commit had a crowd waiting.
    speed: Option<Box<Speed>>,
}

pub struct Shard {
    logs: AHashMap<LogId, Box<Cached>>,
    /// Logs with unanswered requests.
    active: AHashSet<LogId>,
    sets: Vec<SetQueues>,
    /// Every cached log once, in the order in which eviction looks at them.
    ring: VecDeque<LogId>,
    bytes: usize,
    budget: Arc<CacheBudget>,
    /// The size that was last reported to the budget, and the two values that it gave back.
    counted_bytes: usize,
    pressure: Pressure,
    holder: Option<Id>,
    delay_ms: u64,
    /// Counts the readings of the hot spots; the last was at `period_ms`.
    period: u32,
    period_ms: u64,
    /// The logs that have had enough requests in this period.
    hot: Vec<LogId>,
    /// What operators have set. The owner keeps it up to date.
    pub controls: Arc<Controls>,
    rng: StdRng,
    out: Output,
}

impl Cached {
    fn note_size(&mut self, id: LogId, bytes: usize, large_bytes: usize) {
        self.is_large |= bytes * usize::from(id.id().parts()) >= large_bytes;
    }

    fn requests_in(&self, period: u32) -> u32 {
        if self.period == period { self.requests } else { 0 }
    }
}

impl Shard {
    pub fn new(budget: Arc<CacheBudget>, rng: StdRng) -> Self {
        Self {
            logs: AHashMap::new(),
            active: AHashSet::new(),
            sets: Vec::new(),
            ring: VecDeque::new(),
            bytes: 0,
            budget,
            counted_bytes: 0,
            pressure: Pressure::None,
            holder: None,
            delay_ms: 0,
            period: 0,
            period_ms: 0,
            hot: Vec::new(),
            controls: Arc::default(),
            rng,
            out: Output::default(),
        }
    }

    pub fn handle_request(
        &mut self,
        ticket: Ticket,
        request: LogRequest,
        now: Now,
        keys: &Keyring,
    ) {
        let (id, seat, command) = (request.log.host(), request.log.seat(), request.command);
        let period = self.period;
        let (delay_ms, requests) = self.update(id, now, keys, |cached, queues, cx| {
            cached.requests = cached.requests_in(period).saturating_add(1);
            (cached.period, cached.seat) = (period, seat);
            (cached.used_ms, cached.is_used) = (now.tick_ms, true);
            let log = &mut cached.log;
            let out_ms = log.busy_since_ms().map_or(0, |since_ms| now.tick_ms - since_ms);
            let delay_ms = queues.delay_ms(log.queue.len(), out_ms);
            let (in_log, in_set) = (log.waiting(), queues.waiting);
            let is_past = |n: usize| in_log >= n * LOG_WAITING_MAX || in_set >= n * SET_WAITING_MAX;
            let is_slow = |speed: &Speed| speed.is_too_slow_for(in_log, now.tick_ms);
            let is_late = delay_ms > DELAY_MS_MAX || cached.speed.as_deref().is_some_and(is_slow);
            let is_shed = (is_past(1) || is_late)
                && match Priority::of(&command) {
                    Priority::Crowd => true,
                    Priority::Lookup => log.queue.lookups >= LOOKUPS_MAX || is_past(2),
                    Priority::OrderChange => is_past(3),
                    Priority::Internal => false,
                };
            if is_shed {
                cx.out.replies.push((ticket, Code::Busy.into()));
            } else {
                log.handle_request(Waiting::new(ticket, seat, command, now), cx);
            }
            (delay_ms, cached.requests)
        });
        if requests == HOT_REQUESTS_MIN {
            self.hot.push(id);
        }
        self.delay_ms = self.delay_ms.max(delay_ms);
    }

    pub fn handle_report(&mut self, report: Report, now: Now, keys: &Keyring) {
        match report {
            Report::Commit { set, frees, logs, outcome } => {
                if let Some(lane) = frees {
                    self.finish_job(set, JobKind::Commit(lane), logs.first(), now);
                }
                for id in logs {
                    if outcome == CommitOutcome::Committed {
                        self.measure_commit(id, now);
                    }
                    self.change(id, now, keys, |log, cx| log.handle_commit(outcome, cx));
                }
            }
            Report::Load { set, logs, found } => {
                self.finish_job(set, JobKind::Load, logs.first(), now);
                let mut found = found.map(Vec::into_iter);
                for id in logs {
                    let stored =
                        found.as_mut().map(|found| found.next().flatten()).map_err(|it| *it);
                    let pages = stored.iter().flatten().flat_map(|stored| &stored.pages);
                    let bytes = pages.map(|page| page.body.len()).sum();
                    let cached = self.logs.get_mut(&id).expect("a loading log stays cached");
                    cached.note_size(id, bytes, self.budget.large_bytes());
                    self.change(id, now, keys, |log, cx| match stored {
                        Ok(stored) => log.handle_load(stored, cx),
                        Err(outage) => log.handle_outage(outage, cx),
                    });
                    self.report_size();
                }
            }
            Report::Refill(id) => self.change(id, now, keys, Log::handle_refill),
            Report::Created { logs, tick_ms } => {
                for new_log in logs {
                    self.change(new_log.page.log, now, keys, |log, _| {
                        if log.is_blank()
                            && let Some(created) = Log::created(&new_log, tick_ms, keys)
                        {
                            *log = created;
                        }
                    });
                }
            }
        }
    }

    /// Call every 100 ms or so. Returns the longest queue delay that a request met since last time.
    pub fn handle_tick(&mut self, now: Now, keys: &Keyring) -> u64 {
        self.budget.handle_tick(now.tick_ms);
        // Sorted, so that a simulation repeats exactly.
        let mut active: Vec<LogId> = self.active.iter().copied().collect();
        active.sort_unstable();
        for id in active {
            self.change(id, now, keys, Log::handle_tick);
        }
        std::mem::take(&mut self.delay_ms)
    }

    /// Starts a job wherever one can start, and returns all the replies and jobs that are ready.
    pub fn poll(&mut self, now: Now, keys: &Keyring) -> &mut Output {
        for set in 0..self.sets.len() {
            for kind in JobKind::ALL {
                while self.sets[set].of(kind).can_start(kind, now.tick_ms)
                    && let Some(job) = self.next_batch(set as SetId, kind, now, keys)
                {
                    let queue = self.sets[set].of(kind);
                    (queue.in_flight, queue.started_ms) = (queue.in_flight + 1, now.tick_ms);
                    self.out.jobs.push(job);
                }
            }
        }
        self.evict(now, keys);
        &mut self.out
    }

    /// The number of cached logs, and their bytes.
    pub fn cache(&self) -> (usize, usize) {
        (self.logs.len(), self.bytes)
    }

    /// The logs that have unanswered requests, with how many.
    pub fn backlog(&self) -> impl Iterator<Item = (LogId, usize)> {
        self.active.iter().map(|id| (*id, self.logs[id].log.waiting()))
    }

    /// The busiest logs since this was last called.
    pub fn take_hot_spots(&mut self, now: Now) -> Vec<HotSpot> {
        let mut logs = std::mem::take(&mut self.hot);
        let queued = self.backlog().filter(|(_, waiting)| *waiting >= HOT_REQUESTS_MIN as usize);
        logs.extend(queued.map(|(log, _)| log));
        logs.sort_unstable();
        logs.dedup();
        let period_ms = (now.tick_ms - self.period_ms).max(1);
        let spot = |log: &LogId| {
            let cached = self.logs.get(log)?;
            let id = log.at_seat(cached.seat).id();
            let requests_per_sec = u64::from(cached.requests_in(self.period)) * 1_000 / period_ms;
            let waiting = cached.log.waiting();
            Some(HotSpot { id, is_sale: id.is_sale(), requests_per_sec, waiting })
        };
        let spots = HotSpot::rank(logs.iter().filter_map(spot).collect());
        (self.period, self.period_ms) = (self.period.wrapping_add(1), now.tick_ms);
        spots
    }

    fn next_batch(&mut self, set: SetId, kind: JobKind, now: Now, keys: &Keyring) -> Option<Job> {
        let queue = self.sets[usize::from(set)].of(kind);
        let (memory, controls) = (MemoryGate::default(), &*self.controls);
        let cx =
            &mut LogContext { now, keys, controls, rng: &mut self.rng, out: &mut self.out, memory };
        let (mut fetches, mut changes) = (Vec::new(), Vec::new());
        let (mut logs_max, mut events) = (usize::MAX, 0);
        while fetches.len() + changes.len() < logs_max
            && events < PAGE_REQUESTS_MAX
            && let Some(id) = queue.logs.pop_front()
        {
            let log = self.logs.get_mut(&id).map(|cached| &mut cached.log);
            let Some(log) = log.filter(|log| log.next_job() == Some(kind)) else { continue };
            logs_max = logs_max.min(kind.logs_max(log.failures));
            if kind == JobKind::Load {
                if log.is_partial {
                    logs_max = logs_max.min(fetches.len() + LONG_LOADS_MAX);
                }
                fetches.push(log.fetch(now));
            } else {
                let change = log.sign_page(cx);
                events += change.events;
                changes.push(change);
            }
        }
        queue.page_events = events.checked_div(changes.len()).unwrap_or(queue.page_events);
        // Every daemon locks rows in the same order, which keeps deadlocks rare.
        changes.sort_unstable_by_key(|change| change.page.log);
        match kind {
            JobKind::Load => (!fetches.is_empty()).then_some(Job::Load { set, fetches }),
            JobKind::Commit(lane) => {
                (!changes.is_empty()).then_some(Job::Commit { set, lane, changes })
            }
        }
    }

    fn finish_job(&mut self, set: SetId, kind: JobKind, one_log: Option<&LogId>, now: Now) {
        let queue = self.sets[usize::from(set)].of(kind);
        queue.in_flight -= 1;
        if let Some(since_ms) = one_log.and_then(|id| self.logs[id].log.busy_since_ms()) {
            queue.took_ms = (queue.took_ms + now.tick_ms - since_ms) / 2;
        }
    }

    /// Updates the log's speed and its SET's round trip, before the committed requests are answered.
    fn measure_commit(&mut self, id: LogId, now: Now) {
        let Cached { log, speed, .. } =
            &mut **self.logs.get_mut(&id).expect("a committing log stays cached");
        let took_ms = now.tick_ms - log.busy_since_ms().expect("its page is in flight");
        let round_trip_ms = &mut self.sets[usize::from(id.set())].round_trip_ms;
        // A commit without a crowd takes just a round trip. If even the smallest crowd seems too
        // slow, the round trip must have become longer.
        let is_round_trip = log.waiting() <= CROWD_MIN
            || speed.as_ref().is_some_and(|it| it.is_too_slow_for(CROWD_MIN, now.tick_ms));
        *round_trip_ms = match is_round_trip {
            true => (*round_trip_ms + took_ms).div_ceil(2),
            false => took_ms.min(*round_trip_ms),
        };
        if log.waiting() < CROWD_MIN {
            *speed = None;
            return;
        }
        let (requests, extra_ms) =
            (log.waiting() - log.queue.len(), took_ms.saturating_sub(*round_trip_ms));
        speed.get_or_insert_default().record(requests, extra_ms, now.tick_ms);
    }

    /// Like `update`, and also counts the log's size again.
    fn change(
        &mut self,
        id: LogId,
        now: Now,
        keys: &Keyring,
        f: impl FnOnce(&mut Log, &mut LogContext),
    ) {
        let large_bytes = self.budget.large_bytes();
        let (before, after) = self.update(id, now, keys, |cached, _, cx| {
            f(&mut cached.log, cx);
            let after = cached.log.bytes() + OVERHEAD_BYTES;
            cached.note_size(id, after, large_bytes);
            (std::mem::replace(&mut cached.bytes, after), after)
        });
        self.bytes = self.bytes + after - before;
    }

    /// Runs `f` on a log, and updates the shard's queues and counts to match what it did.
    fn update<T>(
        &mut self,
        id: LogId,
        now: Now,
        keys: &Keyring,
        f: impl FnOnce(&mut Cached, &mut SetQueues, &mut LogContext) -> T,
    ) -> T {
        let cached = match self.logs.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let log = Log::new(id);
                let bytes = log.bytes() + OVERHEAD_BYTES;
                self.bytes += bytes;
                self.ring.push_back(id);
                entry.insert(Box::new(Cached {
                    log,
                    bytes,
                    is_large: false,
                    noted: Default::default(),
                    used_ms: now.tick_ms,
                    is_used: true,
                    period: 0,
                    requests: 0,
                    seat: 0,
                    speed: None,
                }))
            }
        };
        let set = usize::from(id.set());
        if set >= self.sets.len() {
            self.sets.resize_with(set + 1, SetQueues::default);
        }
        let queues = &mut self.sets[set];
        let (old_kind, was_waiting) = (cached.log.next_job(), cached.log.waiting());
        let is_full = self.pressure >= Pressure::Full;
        let is_denied =
            is_full && cached.is_large && self.holder.is_some_and(|holder| holder != id.id());
        let (memory, controls) = (MemoryGate { is_denied, need: Need::None }, &*self.controls);
        let mut cx =
            LogContext { now, keys, controls, rng: &mut self.rng, out: &mut self.out, memory };
        let result = f(cached, queues, &mut cx);
        let need = cx.memory.need;
        // Logs in use are evicted only for the log that has the turn, so some log must take it.
        let is_stuck = self.pressure == Pressure::Critical && self.holder.is_none();
        let joins = is_stuck || (is_full && need != Need::None);
        if (joins || self.holder.is_some()) && cached.is_large && (now.tick_ms, need) > cached.noted
        {
            cached.noted = (now.tick_ms, need);
            self.budget.note_use(id.id(), need, joins, now.tick_ms);
            self.holder = self.budget.holder();
        }

        let waiting = cached.log.waiting();
        queues.waiting = queues.waiting + waiting - was_waiting;
        match (was_waiting, waiting) {
            (0, 1..) => _ = self.active.insert(id),
            (1.., 0) => _ = self.active.remove(&id),
            _ => {}
        }
        if let Some(kind) = cached.log.next_job().filter(|kind| Some(*kind) != old_kind) {
            queues.of(kind).logs.push_back(id);
        }
        result
    }
}
