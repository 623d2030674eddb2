//! All that the cores and the tasks share: batches of plain messages, the clock, and a few gauges.
//!
//! The queues have no bound of their own. Every message belongs to a request that holds a place in
//! its connection's window, or to a job that holds a lane.

use std::{
    mem,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    task::Waker,
};

use arc_swap::ArcSwap;
use bytes::BytesMut;
use futures_util::future::BoxFuture;
use hongbao_protocol::{call::Call, frame};
use hongbao_rules::{
    engine::{Job, LogRequest, Report, Ticket},
    ledger::LedgerRequest,
};
use hongbao_types::{Code, Controls, Document, HotSpot, Id, Refusal, Reply, Time};
use slab::Slab;
use tokio::sync::{mpsc, oneshot};

use crate::{
    calls::Handles, clock::Clock, config::Access, homes::Homes, net::Moving,
    telemetry::latency::Latencies,
};

/// The `origin` of a ticket whose reply goes to a task. Any other is a core's index.
pub const TASKS: u16 = u16::MAX;

/// A core that has not run its timer for this long is stuck.
const STUCK_MS: u64 = 10_000;

/// What a call needs done, sorted by who does it.
pub enum Work {
    /// The core that owns the log.
    Log(LogRequest),
    /// The ledger's writer.
    Ledger(Box<LedgerRequest>),
    /// A task of its own. With a `home`, on the daemon that serves that envelope or sale.
    Task { home: Option<Id>, run: Task },
}

pub type Task =
    Box<dyn FnOnce(Arc<Handles>) -> BoxFuture<'static, Result<Document, Refusal>> + Send>;

/// Starts a job of the core with this index, and never blocks.
pub type JobStarter = Box<dyn Fn(usize, Job) + Send + Sync>;

pub enum ToCore {
    Requests(Vec<(Ticket, LogRequest)>),
    Replies(Vec<(Ticket, Reply)>),
    Report(Report),
    Connection(Box<Moving>),
    /// Stop accepting, and close each connection once it has its answers.
    Drain,
}

pub enum ToTasks {
    Ledger(Vec<(Ticket, LedgerRequest)>),
    Task(Ticket, Task),
    /// A frame for each ticket, all from one core.
    Forward {
        peer: usize,
        tickets: Vec<Ticket>,
        frames: bytes::Bytes,
    },
    Replies(Vec<(Ticket, Reply)>),
}

pub struct Bus {
    pub cores: Vec<Mailbox>,
    tasks: mpsc::UnboundedSender<ToTasks>,
    /// Set before the cores start.
    pub job_starter: OnceLock<JobStarter>,
    /// The tasks that wait for a reply, by the `slot` of their ticket.
    waiting: Mutex<Slab<oneshot::Sender<Reply>>>,
    pub clock: Clock,
    pub access: ArcSwap<Access>,
    pub controls: ArcSwap<Controls>,
    pub homes: ArcSwap<Homes>,
    pub is_draining: AtomicBool,
    /// Whether the ledger answered its last probe.
    pub is_ledger_up: AtomicBool,
    /// Each core adds the latencies that it has measured, at every tick.
    pub latencies: Mutex<Latencies>,
}

/// One core's inbox, and what it publishes about itself.
#[derive(Default)]
#[repr(align(128))]
pub struct Mailbox {
    inbox: Mutex<(Vec<ToCore>, Option<Waker>)>,
    /// When its timer last ran, by the clock's `tick_ms`.
    pub alive_ms: AtomicU64,
    /// The longest queue delay that a request met lately.
    pub delay_ms: AtomicU64,
    /// Whether it has lately had no time to spare.
    pub is_busy: AtomicBool,
    /// Its busiest logs of the last second.
    pub hot: ArcSwap<Vec<HotSpot>>,
}

impl Work {
    /// The envelope or sale whose home daemon should do this.
    pub fn home(&self) -> Option<Id> {
        match self {
            Self::Log(request) => Some(request.log.id()),
            Self::Ledger(_) => None,
            Self::Task { home, .. } => *home,
        }
    }
}

impl Bus {
    pub fn new(
        cores: usize,
        access: Access,
        now: Time,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<ToTasks>) {
        let (tasks, inbox) = mpsc::unbounded_channel();
        let bus = Self {
            cores: (0..cores).map(|_| Mailbox::default()).collect(),
            tasks,
            job_starter: OnceLock::new(),
            waiting: Mutex::default(),
            clock: Clock::new(now),
            access: ArcSwap::from_pointee(access),
            controls: ArcSwap::default(),
            homes: ArcSwap::default(),
            is_draining: false.into(),
            is_ledger_up: true.into(),
            latencies: Mutex::default(),
        };
        (Arc::new(bus), inbox)
    }

    /// The longest queue delay of any core.
    pub fn delay_ms(&self) -> u64 {
        self.cores.iter().map(|core| core.delay_ms.load(Relaxed)).max().unwrap_or(0)
    }

    pub fn are_cores_live(&self) -> bool {
        let now_ms = self.clock.now().tick_ms;
        self.cores.iter().all(|core| now_ms < core.alive_ms.load(Relaxed) + STUCK_MS)
    }

    pub fn start_job(&self, core: usize, job: Job) {
        self.job_starter.get().expect("the tasks start before the cores")(core, job);
    }

    pub fn to_tasks(&self, message: ToTasks) {
        // The receiver is gone only while the process exits.
        let _ = self.tasks.send(message);
    }

    /// Sends a task's requests to their logs' cores. Each receiver gets one request's reply.
    pub fn send_from_task(&self, requests: Vec<LogRequest>) -> Vec<oneshot::Receiver<Reply>> {
        let register = |request| {
            let (ticket, receiver) = self.task_ticket();
            ((ticket, request), receiver)
        };
        let (requests, receivers): (Vec<_>, _) = requests.into_iter().map(register).unzip();
        self.scatter(requests, |(_, it)| it.log.owner(self.cores.len()), ToCore::Requests);
        receivers
    }

    /// Puts a task's request in the ledger's queue.
    pub async fn ask_ledger(&self, request: LedgerRequest) -> Reply {
        let (ticket, reply) = self.task_ticket();
        self.to_tasks(ToTasks::Ledger(vec![(ticket, request)]));
        reply.await.unwrap_or(Code::Unknown.into())
    }

    /// Sends a task's call to another daemon.
    pub async fn ask_peer(&self, peer: usize, call: &Call<'_>) -> Reply {
        let mut frames = BytesMut::new();
        if let Err(refusal) = frame::put_call(&mut frames, 0, call) {
            return refusal.into();
        }
        let (ticket, reply) = self.task_ticket();
        self.to_tasks(ToTasks::Forward { peer, tickets: vec![ticket], frames: frames.freeze() });
        reply.await.unwrap_or(Code::Unknown.into())
    }

    fn task_ticket(&self) -> (Ticket, oneshot::Receiver<Reply>) {
        let (sender, receiver) = oneshot::channel();
        let slot = self.waiting.lock().expect("no holder panics").insert(sender) as u32;
        (Ticket { origin: TASKS, slot, ..Ticket::default() }, receiver)
    }

    pub fn reply_to_tasks(&self, replies: Vec<(Ticket, Reply)>) {
        let mut waiting = self.waiting.lock().expect("no holder panics");
        for (ticket, reply) in replies {
            // The task may have stopped waiting.
            let _ = waiting.remove(ticket.slot as usize).send(reply);
        }
    }

    /// Sends each core its replies in one message.
    pub fn reply(&self, replies: impl IntoIterator<Item = (Ticket, Reply)>) {
        let for_cores = replies.into_iter().filter_map(|(ticket, reply)| match ticket.origin {
            TASKS => {
                self.reply_to_tasks(vec![(ticket, reply)]);
                None
            }
            _ => Some((ticket, reply)),
        });
        self.scatter(for_cores, |(ticket, _)| ticket.origin.into(), ToCore::Replies);
    }

    /// Sorts items by their core, and sends one message to each core that has any.
    pub fn scatter<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        core_of: impl Fn(&T) -> usize,
        message: impl Fn(Vec<T>) -> ToCore,
    ) {
        let mut batches: Vec<Vec<T>> = self.cores.iter().map(|_| Vec::new()).collect();
        items.into_iter().for_each(|item| batches[core_of(&item)].push(item));
        for (core, batch) in self.cores.iter().zip(batches).filter(|(_, batch)| !batch.is_empty()) {
            core.send(message(batch));
        }
    }
}

impl Mailbox {
    /// Wakes the core only if it has not been woken since it last looked.
    pub fn send(&self, message: ToCore) {
        let mut inbox = self.inbox.lock().expect("no holder panics");
        inbox.0.push(message);
        let waker = inbox.1.take();
        drop(inbox);
        waker.into_iter().for_each(Waker::wake);
    }

    /// Takes all the messages, and leaves a waker for the next.
    pub fn take(&self, waker: &Waker) -> Vec<ToCore> {
        let mut inbox = self.inbox.lock().expect("no holder panics");
        inbox.1.get_or_insert_with(|| waker.clone());
        mem::take(&mut inbox.0)
    }
}
