//! What goes wrong, and how often. Each seed has its own mix, with some faults left out, since one
//! fault at full strength can hide the effects of another.

use std::rc::Rc;

use hongbao_rules::workflows::Failure;
use rand::{RngExt, rngs::StdRng};
use tokio::sync::oneshot;

use crate::{daemon::Daemon, database::Database, world::World};

/// How far a daemon's clock can be from the true time.
pub const SKEW_MS_MAX: i64 = 1_500;
/// How long a fault's effects can last after it has struck.
pub const LINGER_MS_MAX: u64 = 6_000;

/// Each is a chance in percent: for each message or, for the last three, each tenth of a second.
#[derive(Clone, Copy, Default)]
pub struct Faults {
    pub slow: u64,
    pub lost: u64,
    pub late: u64,
    pub refused: u64,
    pub astray: u64,
    outage: u64,
    crash: u64,
    stall: u64,
    skew: u64,
}

impl Faults {
    pub fn draw(rng: &mut StdRng) -> Self {
        let [slow, lost, late, refused, astray, outage, crash, stall, skew] =
            [10, 15, 40, 10, 100, 4, 5, 2, 100]
                .map(|most| if rng.random_bool(0.6) { rng.random_range(1..=most) } else { 0 });
        Self { slow, lost, late, refused, astray, outage, crash, stall, skew }
    }
}

impl World {
    /// Strikes for a while, then sets everything right and waits for the last effects.
    pub async fn storm(self: &Rc<Self>, length_ms: u64) {
        let faults = self.faults.get();
        while self.clock.now_ms() < length_ms {
            self.pause(1..=200).await;
            if self.chance(faults.crash) {
                self.note("crash");
                let place = self.draw(0..=self.daemons.borrow().len() as u64 - 1) as usize;
                let successor = Daemon::start(self);
                std::mem::replace(&mut self.daemons.borrow_mut()[place], successor).kill();
            }
            if self.chance(faults.stall) {
                self.note("stall");
                self.any_daemon().stalled_until_ms.set(self.clock.now_ms() + self.draw(1..=5_000));
            }
            if self.chance(faults.skew) {
                self.note("clock jump");
                let skew_ms = self.draw(0..=2 * SKEW_MS_MAX as u64).cast_signed() - SKEW_MS_MAX;
                self.any_daemon().skew_ms.set(skew_ms);
            }
        }
        self.faults.take();
        self.daemons.borrow().iter().for_each(|daemon| daemon.skew_ms.set(0));
        self.clock.sleep(LINGER_MS_MAX).await;
    }

    fn cut_off(&self) {
        self.note("outage");
        self.database.borrow_mut().down_until_ms = self.clock.now_ms() + self.pick(&[200, 4_500]);
    }

    pub fn is_database_down(&self) -> bool {
        self.clock.now_ms() < self.database.borrow().down_until_ms
    }

    /// A transaction that only reads.
    pub async fn query<T: 'static>(
        self: &Rc<Self>,
        query: impl FnOnce(&Database) -> T + 'static,
    ) -> Result<T, Failure> {
        self.transact(|world| query(&world.database.borrow())).await
    }

    /// One transaction. Once sent it runs by itself, whatever becomes of the daemon that sent it.
    pub async fn transact<T: 'static>(
        self: &Rc<Self>,
        transaction: impl FnOnce(&Self) -> T + 'static,
    ) -> Result<T, Failure> {
        self.transact_with_locks(async |world| transaction(world)).await
    }

    /// The same for a transaction that may wait for locks.
    pub async fn transact_with_locks<T: 'static>(
        self: &Rc<Self>,
        transaction: impl AsyncFnOnce(&Rc<Self>) -> T + 'static,
    ) -> Result<T, Failure> {
        let faults = self.faults.get();
        if self.chance(faults.refused) || self.is_database_down() {
            self.travel().await;
            return Err(Failure::Unavailable("not sent".into()));
        }
        let [is_late, is_lost] = [faults.late, faults.lost].map(|percent| self.chance(percent));
        let (world, (done, result)) = (self.clone(), oneshot::channel());
        if !is_lost || self.chance(50) {
            self.clock.spawn(async move {
                if is_late {
                    world.pause(1..=world.pick(&[20, 300, 1_000, 4_500])).await;
                }
                world.travel().await;
                _ = done.send(transaction(&world).await);
            });
        }
        if is_late || is_lost {
            // A connection is often lost because its database is going away.
            if self.chance(faults.outage) {
                self.cut_off();
            }
            self.pause(1..=self.pick(&[10, 300])).await;
            // The transaction never runs, or has run, or has yet to run.
            return Err(Failure::InDoubt("no reply".into()));
        }
        let result = result.await.expect("a transaction that was not lost runs");
        self.travel().await;
        Ok(result)
    }
}
