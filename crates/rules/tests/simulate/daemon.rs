//! One life of one daemon: a real shard, its own clock, and tasks that die with it.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::poll_fn,
    mem,
    pin::pin,
    rc::Rc,
    task::Poll,
};

use hongbao_rules::{
    engine::{CacheBudget, Command, LogRequest, Now, Output, Report, Shard, Ticket},
    format::Keyring,
    ledger::LedgerRequest,
};
use hongbao_types::{LogId, Reply, Time};
use tokio::sync::{
    mpsc,
    oneshot::{self, Sender},
};

use crate::{model::Asked, tasks::Queued, world::World};

pub struct Daemon {
    pub world: Rc<World>,
    pub skew_ms: Cell<i64>,
    pub stalled_until_ms: Cell<u64>,
    pub queue: mpsc::UnboundedSender<Queued>,
    /// The ledger requests that are being committed, for the model to check their answers.
    pub batch: RefCell<Vec<LedgerRequest>>,
    life: u32,
    is_dead: Cell<bool>,
    is_poll_due: Cell<bool>,
    shard: RefCell<Shard>,
    unanswered: RefCell<BTreeMap<u32, (Asked, Sender<Reply>)>>,
}

impl Daemon {
    pub fn start(world: &Rc<World>) -> Rc<Self> {
        let cache_bytes = world.pick(&[0, 4_000, 1 << 30, 1 << 30]);
        let (queue, queued) = mpsc::unbounded_channel();
        let daemon = Rc::new(Self {
            world: world.clone(),
            skew_ms: Cell::new(0),
            stalled_until_ms: Cell::new(0),
            queue,
            batch: RefCell::default(),
            life: world.serial(),
            is_dead: Cell::new(false),
            is_poll_due: Cell::new(false),
            shard: RefCell::new(Shard::new(
                CacheBudget::new(cache_bytes, 1).into(),
                world.fork_rng(),
            )),
            unanswered: RefCell::default(),
        });
        daemon.every(100, async |daemon| {
            daemon.feed(|shard, now, keys| _ = shard.handle_tick(now, keys)).await;
        });
        daemon.start_tasks(queued);
        daemon
    }

    pub fn kill(&self) {
        self.is_dead.set(true);
        self.unanswered.take();
    }

    pub fn now(&self) -> Now {
        let at = Time(self.world.now().0 + self.skew_ms.get());
        Now { at, tick_ms: self.world.clock.now_ms() }
    }

    pub fn is_idle(&self) -> bool {
        self.unanswered.borrow().is_empty() && self.shard.borrow().backlog().next().is_none()
    }

    pub fn spawn(self: &Rc<Self>, task: impl AsyncFnOnce(&Rc<Self>) + 'static) {
        let daemon = self.clone();
        self.world.clock.spawn(async move {
            let mut task = pin!(task(&daemon));
            let is_dead = &daemon.is_dead;
            poll_fn(|cx| if is_dead.get() { Poll::Ready(()) } else { task.as_mut().poll(cx) }).await
        });
    }

    pub fn every(self: &Rc<Self>, period_ms: u64, task: impl AsyncFn(&Rc<Self>) + 'static) {
        self.spawn(async move |daemon| {
            loop {
                daemon.world.pause(period_ms / 2..=period_ms * 3 / 2).await;
                daemon.awake().await;
                task(daemon).await;
            }
        });
    }

    /// Waits for the end of a stall.
    pub async fn awake(&self) {
        let clock = &self.world.clock;
        while clock.now_ms() < self.stalled_until_ms.get() {
            clock.sleep(self.stalled_until_ms.get() - clock.now_ms()).await;
        }
    }

    /// `None` if the daemon dies first.
    pub async fn ask(self: &Rc<Self>, log: LogId, command: Command) -> Option<Reply> {
        let (answer, reply) = oneshot::channel();
        self.spawn(async move |daemon| {
            let hand_in = |shard: &mut Shard, now, keys: &Keyring| {
                let (world, request) = (&daemon.world, LogRequest { log, command });
                let (life, turn) = (daemon.life, world.serial());
                let asked = Asked { request: request.clone(), life, turn, at: world.now() };
                world.model.borrow_mut().asked(&asked);
                daemon.unanswered.borrow_mut().insert(turn, (asked, answer));
                shard.handle_request(Ticket { id: turn, ..Ticket::default() }, request, now, keys);
            };
            daemon.feed(hand_in).await;
        });
        reply.await.ok()
    }

    /// `None` if the daemon dies first.
    pub async fn submit(&self, request: LedgerRequest) -> Option<Reply> {
        let (answer, reply) = oneshot::channel();
        _ = self.queue.send((answer, request));
        reply.await.ok()
    }

    pub async fn report(self: &Rc<Self>, report: Report) {
        self.feed(|shard, now, keys| shard.handle_report(report, now, keys)).await;
    }

    /// Like a real core, it takes in several messages before it polls.
    async fn feed(self: &Rc<Self>, input: impl FnOnce(&mut Shard, Now, &Keyring)) {
        self.awake().await;
        input(&mut self.shard.borrow_mut(), self.now(), &self.world.keys);
        if !self.is_poll_due.replace(true) {
            self.spawn(async |daemon| {
                daemon.world.pause(0..=1).await;
                daemon.is_poll_due.set(false);
                daemon.poll();
            });
        }
    }

    fn poll(self: &Rc<Self>) {
        let world = &self.world;
        let Output { replies, jobs } =
            mem::take(self.shard.borrow_mut().poll(self.now(), &world.keys));
        for (ticket, reply) in replies {
            let waiting = self.unanswered.borrow_mut().remove(&ticket.id);
            let (asked, answer) = waiting.expect("a request is answered once");
            world.model.borrow_mut().answered(&asked, &reply, world.now());
            world.note(match &reply {
                Reply::Share { replayed: false, .. } => "share",
                Reply::Share { replayed: true, .. } => "repeat",
                Reply::Hold { .. } => "hold",
                Reply::Released { holds: 1.., .. } => "holds released",
                Reply::Refused(refusal) => refusal.code.name(),
                _ => "other answer",
            });
            _ = answer.send(reply);
        }
        for job in jobs {
            self.spawn(async |daemon| daemon.work(job).await);
        }
    }
}
