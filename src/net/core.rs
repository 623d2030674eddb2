//! One core's state: routes requests to their owners in batches, and drives its own shard.

use std::{
    mem,
    sync::{Arc, atomic::Ordering::Relaxed},
    task::Waker,
    time::Instant,
};

use hongbao_protocol::call::Call;
use hongbao_rules::{
    engine::{CacheBudget, LogRequest, Now, Shard, Ticket},
    format::Keyring,
    ledger::LedgerRequest,
};
use hongbao_types::{Code, Refusal, Reply, Scope};
use tokio::sync::mpsc;

use super::{
    Local, Moving,
    admit::Admission,
    affinity::Load,
    forward::Forwards,
    runtime,
    sinks::{ReplyTo, Sinks},
    watch::Watches,
};
use crate::{
    buffers,
    bus::{Bus, TASKS, ToCore, ToTasks, Work},
    calls::{Plan, Routed},
    config::KeyDigest,
    telemetry::trace::OperatorChange,
};

pub struct Core {
    pub index: u16,
    pub bus: Arc<Bus>,
    pub sinks: Sinks,
    pub watches: Watches,
    pub is_draining: bool,
    /// Every connection reads into this, so an idle one holds no buffer.
    pub scratch: Box<[u8]>,
    /// The same core of the shadow deployment, which serves the shadow keys.
    pub shadow: Option<Local>,
    /// Whether this is a shadow core, and the real one has a queue.
    pub is_yielding: bool,
    shard: Shard,
    load: Load,
    forwards: Forwards,
    /// The requests for each core, this one included, collected until `pump` next runs.
    requests: Vec<Vec<(Ticket, LogRequest)>>,
    ledger_requests: Vec<(Ticket, LedgerRequest)>,
    pump: Option<Waker>,
    ticks: u64,
    serving: Option<mpsc::Sender<()>>,
}

impl Core {
    pub fn new(
        index: usize,
        bus: Arc<Bus>,
        cache: Arc<CacheBudget>,
        serving: Option<mpsc::Sender<()>>,
    ) -> Self {
        Self {
            index: index as u16,
            sinks: Sinks::default(),
            watches: Watches::default(),
            is_draining: false,
            scratch: vec![0; 64 << 10].into(),
            shadow: None,
            is_yielding: false,
            load: Load::default(),
            forwards: Forwards::default(),
            shard: Shard::new(cache, rand::make_rng()),
            requests: vec![Vec::new(); bus.cores.len()],
            ledger_requests: Vec::new(),
            pump: None,
            ticks: 0,
            serving,
            bus,
        }
    }

    /// The shadow deployment's core, if this is one of its keys.
    pub fn shadow_for(&self, key: Option<KeyDigest>) -> Option<Local> {
        self.shadow.clone().filter(|shadow| shadow.borrow().bus.access.load().caller(key).is_ok())
    }

    /// Admits a request and passes it to whoever does its work. Exactly one reply will reach the
    /// sink in `slot`. `call` is given when the request is a whole call.
    pub fn submit(
        &mut self,
        admission: &mut Admission,
        slot: u32,
        id: u32,
        request: Result<Routed, Refusal>,
        call: Option<&Call>,
    ) {
        let ticket = Ticket { origin: self.index, slot, id, stamp: admission.stamp(&request) };
        match request
            .and_then(|(route, work)| admission.admit(route, &work).map(|()| (route, work)))
        {
            Err(refusal) => return self.sinks.deliver(ticket, refusal.into()),
            Ok((route, _)) if self.is_yielding && route.scopes != [Scope::Admin] => {
                let refusal = Code::Busy.because("shadow traffic gives way to real traffic");
                return self.sinks.deliver(ticket, refusal.into());
            }
            Ok((_, work))
                if !admission.is_peer()
                    && self.forwards.push(ticket, &work, call, admission.key_name()) => {}
            Ok((_, Work::Log(request))) => {
                let owner = request.log.owner(self.requests.len());
                admission.owner = Some(owner);
                self.requests[owner].push((ticket, request));
            }
            Ok((_, Work::Ledger(request))) => self.ledger_requests.push((ticket, *request)),
            Ok((_, Work::Task { run, .. })) => {
                return self.bus.to_tasks(ToTasks::Task(ticket, run));
            }
        }
        self.wake_pump();
    }

    pub fn submit_call(
        &mut self,
        admission: &mut Admission,
        call: &Call,
        mut plan: Plan<Routed>,
        reply_to: ReplyTo,
    ) {
        let whole = (plan.work.len() == 1).then_some(call);
        let operation = plan.work.first().map(|request| admission.stamp(request).operation);
        let change =
            operation.and_then(|it| OperatorChange::of(it, admission.key_name(), call.target));
        let list_room = plan.items_from_memory.and_then(|items| {
            buffers::reserve_list(items).map_err(|refusal| plan.work[0] = Err(refusal)).ok()
        });
        let slot = self.sinks.open_call(plan.shape, plan.work.len(), reply_to, change, list_room);
        for (id, request) in (0..).zip(plan.work) {
            self.submit(admission, slot, id, request, whole);
        }
    }

    fn wake_pump(&mut self) {
        if let Some(pump) = self.pump.take() {
            pump.wake();
        }
    }

    /// Exchanges messages with the other threads, and runs the shard. It runs after all the ready
    /// connections have been read, so that their requests travel in one batch. Returns the
    /// connections that have moved here.
    pub fn pump(&mut self, waker: &Waker) -> Vec<Moving> {
        let bus = self.bus.clone();
        let (index, access, now) = (usize::from(self.index), bus.access.load(), bus.clock.now());
        let keys = &access.keys;
        self.pump.get_or_insert_with(|| waker.clone());
        let controls = bus.controls.load();
        if !Arc::ptr_eq(&controls, &self.shard.controls) {
            self.shard.controls = Arc::clone(&controls);
        }

        for (owner, requests) in self.requests.iter_mut().enumerate() {
            if owner != index && !requests.is_empty() {
                let next = Vec::with_capacity(requests.len());
                bus.cores[owner].send(ToCore::Requests(mem::replace(requests, next)));
            }
        }
        self.forwards.flush(&bus);
        if !self.ledger_requests.is_empty() {
            bus.to_tasks(ToTasks::Ledger(mem::take(&mut self.ledger_requests)));
        }
        let mut arrivals = Vec::new();
        for message in bus.cores[index].take(waker) {
            match message {
                ToCore::Requests(requests) => {
                    for (ticket, request) in requests {
                        self.shard.handle_request(ticket, request, now, keys);
                    }
                }
                ToCore::Replies(replies) => {
                    self.sinks.meter.now_us = bus.clock.micros(Instant::now());
                    replies
                        .into_iter()
                        .for_each(|(ticket, reply)| self.sinks.deliver(ticket, reply));
                }
                ToCore::Report(report) => self.shard.handle_report(report, now, keys),
                ToCore::Connection(arrival) => arrivals.push(*arrival),
                ToCore::Drain => {
                    self.is_draining = true;
                    self.watches.drain();
                }
            }
        }
        for (ticket, request) in self.requests[index].drain(..) {
            self.shard.handle_request(ticket, request, now, keys);
        }
        self.flush(now, keys);
        arrivals
    }

    fn flush(&mut self, now: Now, keys: &Keyring) {
        let output = self.shard.poll(now, keys);
        self.sinks.meter.now_us = self.bus.clock.micros(Instant::now());
        for job in output.jobs.drain(..) {
            self.bus.start_job(self.index.into(), job);
        }
        let (mut for_cores, mut for_tasks) = (Vec::<(Ticket, Reply)>::new(), Vec::new());
        for (ticket, reply) in output.replies.drain(..) {
            match ticket.origin {
                origin if origin == self.index => self.sinks.deliver(ticket, reply),
                TASKS => for_tasks.push((ticket, reply)),
                _ => for_cores.push((ticket, reply)),
            }
        }
        if !for_cores.is_empty() {
            self.bus.reply(for_cores);
        }
        if !for_tasks.is_empty() {
            self.bus.to_tasks(ToTasks::Replies(for_tasks));
        }
    }

    pub fn tick(&mut self) {
        let (access, now) = (self.bus.access.load(), self.bus.clock.now());
        let delay_ms = self.shard.handle_tick(now, &access.keys);
        let mailbox = &self.bus.cores[usize::from(self.index)];
        mailbox.delay_ms.store(delay_ms, Relaxed);
        mailbox.is_busy.store(self.load.is_busy(runtime::thread_cpu_time(), now.tick_ms), Relaxed);
        mailbox.alive_ms.store(now.tick_ms, Relaxed);
        self.flush(now, &access.keys);
        self.forwards.flush(&self.bus);
        self.sinks.meter.flush(&self.bus);

        if self.is_draining && self.watches.is_empty() {
            self.serving = None;
        }
        self.ticks += 1;
        if self.ticks.is_multiple_of(10) {
            self.watches.pass_second();
            // The allocator returns free memory to the system only when it is called.
            mimalloc::collect(false);
            let hot = self.shard.take_hot_spots(now);
            self.bus.cores[usize::from(self.index)].hot.store(hot.into());
            let (labels, (logs, bytes)) = ([("core", self.index.to_string())], self.shard.cache());
            metrics::gauge!("hongbao_cache_logs", &labels).set(logs as f64);
            metrics::gauge!("hongbao_cache_bytes", &labels).set(bytes as f64);
            metrics::gauge!("hongbao_connections", &labels).set(self.watches.connections() as f64);
            metrics::gauge!("hongbao_queue_delay_seconds", &labels).set(delay_ms as f64 / 1e3);
        }
    }
}
