//! All that one seed makes, and the network between its callers and its daemons.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::RangeInclusive,
    rc::Rc,
};

use hongbao_rules::{engine::Command, format::Keyring, ledger::LedgerRequest};
use hongbao_types::{
    Code, Document, Id, IdempotencyKey, LogId, NewAmendment, Refusal, Reply, Time,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    callers,
    clock::Clock,
    daemon::Daemon,
    database::Database,
    faults::Faults,
    ledger::{Bug, Holders},
    model::Model,
};

/// How often each situation came up.
pub type Tally = BTreeMap<&'static str, u64>;

/// Three seconds before a month ends in UTC, so that ids come from two days.
const START: Time = Time(1_801_439_997_000);

pub struct World {
    pub clock: Clock,
    pub keys: Keyring,
    pub sets: u8,
    pub faults: Cell<Faults>,
    pub daemons: RefCell<Vec<Rc<Daemon>>>,
    pub database: RefCell<Database>,
    pub locks: RefCell<Holders>,
    pub bug: Option<Bug>,
    pub model: RefCell<Model>,
    rng: RefCell<StdRng>,
    serial: Cell<u32>,
    tally: RefCell<Tally>,
}

impl World {
    /// Panics if a rule is broken. Otherwise gives what came up, and a digest of what was stored.
    pub fn run(seed: u64, bug: Option<Bug>) -> (Tally, blake3::Hash) {
        let mut rng = StdRng::seed_from_u64(seed);
        let world = Rc::new(Self {
            clock: Clock::default(),
            keys: Keyring::new("the secret of a simulated deployment", []),
            sets: rng.random_range(1..=3),
            faults: Cell::new(Faults::draw(&mut rng)),
            daemons: RefCell::default(),
            database: RefCell::default(),
            locks: RefCell::default(),
            bug,
            model: RefCell::default(),
            rng: RefCell::new(rng),
            serial: Cell::new(0),
            tally: RefCell::default(),
        });
        world.daemons.replace((0..world.draw(1..=3)).map(|_| Daemon::start(&world)).collect());
        world.clock.run(callers::play(&world));
        world.daemons.take();
        let database = world.database.take();
        world.model.borrow().check_end(&database.ledger);
        (world.tally.take(), database.digest())
    }

    /// The true time, which is also the databases'.
    pub fn now(&self) -> Time {
        Time(START.0 + self.clock.now_ms().cast_signed())
    }

    pub fn draw(&self, range: RangeInclusive<u64>) -> u64 {
        self.rng.borrow_mut().random_range(range)
    }

    pub fn chance(&self, percent: u64) -> bool {
        self.draw(0..=99) < percent
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.draw(0..=choices.len() as u64 - 1) as usize].clone()
    }

    pub fn fork_rng(&self) -> StdRng {
        StdRng::from_rng(&mut *self.rng.borrow_mut())
    }

    /// A number that is larger than all before it.
    pub fn serial(&self) -> u32 {
        self.serial.replace(self.serial.get() + 1)
    }

    pub fn note(&self, situation: &'static str) {
        *self.tally.borrow_mut().entry(situation).or_default() += 1;
    }

    pub async fn pause(&self, range_ms: RangeInclusive<u64>) {
        self.clock.sleep(self.draw(range_ms)).await;
    }

    /// One way across the network. Messages overtake each other.
    pub async fn travel(&self) {
        self.pause(if self.chance(self.faults.get().slow) { 10..=1_200 } else { 1..=3 }).await;
    }

    pub fn any_daemon(&self) -> Rc<Daemon> {
        self.pick(&self.daemons.borrow())
    }

    pub fn owner(&self, log: LogId) -> Rc<Daemon> {
        let daemons = self.daemons.borrow();
        daemons[log.owner(daemons.len())].clone()
    }

    /// A log's owner or, while routing is bad, any daemon.
    pub fn route(&self, log: LogId) -> Rc<Daemon> {
        if self.chance(self.faults.get().astray) { self.any_daemon() } else { self.owner(log) }
    }

    pub async fn ask(&self, log: LogId, command: Command) -> Reply {
        self.travel().await;
        let reply = self.route(log).ask(log, command).await;
        self.travel().await;
        reply.filter(|_| !self.chance(self.faults.get().lost)).unwrap_or(Code::Unknown.into())
    }

    pub async fn submit(&self, request: LedgerRequest) -> Document {
        self.travel().await;
        let reply = self.any_daemon().submit(request).await;
        self.bring_back(reply).await
    }

    pub async fn amend(&self, id: Id, key: IdempotencyKey, changes: NewAmendment) -> Document {
        self.travel().await;
        let reply = self.any_daemon().amend(id, Some(key.clone()), changes.clone()).await;
        let answer = self.bring_back(reply).await;
        self.model.borrow().books.check_amendment_answer(id, &key, &changes, &answer);
        answer
    }

    async fn bring_back(&self, reply: Option<Reply>) -> Document {
        self.travel().await;
        match reply {
            Some(Reply::Document(answer)) => *answer,
            Some(Reply::Refused(refusal)) => refusal.into(),
            _ => Refusal::from(Code::Unknown).into(),
        }
    }
}
