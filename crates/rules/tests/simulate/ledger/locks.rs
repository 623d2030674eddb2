//! Row locks. A transaction holds its locks until it is dropped, even if its daemon has given up.

use std::{collections::BTreeMap, rc::Rc};

use hongbao_rules::{
    ledger::{InboxKey, Writer},
    workflows::Failure,
};
use hongbao_types::{Id, ShareId, UserId};

use super::rejected;
use crate::world::World;

/// The sessions' `innodb_lock_wait_timeout`. Here it also ends deadlocks.
const WAIT_MS_MAX: u64 = 1_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lock {
    Writer(Writer),
    Wallet(UserId),
    Coupon(ShareId),
    Redemption(Id),
    Inbox(InboxKey),
}

/// The number of the transaction that holds each lock.
pub type Holders = BTreeMap<Lock, u32>;

pub struct Transaction {
    pub world: Rc<World>,
    number: u32,
}

impl Transaction {
    pub fn begin(world: &Rc<World>) -> Self {
        Self { world: world.clone(), number: world.serial() }
    }

    /// `SKIP LOCKED`: `false` if another transaction has the lock.
    pub fn try_lock(&self, lock: Lock) -> bool {
        *self.world.locks.borrow_mut().entry(lock).or_insert(self.number) == self.number
    }

    pub async fn lock(&self, lock: Lock) -> Result<(), Failure> {
        let since_ms = self.world.clock.now_ms();
        while !self.try_lock(lock) {
            wait(&self.world, since_ms).await?;
        }
        Ok(())
    }

    pub fn unlock(&self, lock: Lock) {
        assert_eq!(self.world.locks.borrow_mut().remove(&lock), Some(self.number));
    }

    pub fn holds(&self, lock: Lock) -> bool {
        self.world.locks.borrow().get(&lock) == Some(&self.number)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.world.locks.borrow_mut().retain(|_, holder| *holder != self.number);
    }
}

/// Waits for the present holder of each writer of requests, one writer at a time.
pub async fn await_writers(world: &World) -> Result<(), Failure> {
    for writer in (0..Writer::FOR_REQUESTS).map(Writer) {
        let holder = || world.locks.borrow().get(&Lock::Writer(writer)).copied();
        let (Some(first), since_ms) = (holder(), world.clock.now_ms()) else { continue };
        world.note("wait for a writer");
        while holder() == Some(first) {
            wait(world, since_ms).await?;
        }
    }
    Ok(())
}

/// The pause grows with the wait, so that a long wait costs few wake-ups.
async fn wait(world: &World, since_ms: u64) -> Result<(), Failure> {
    let waited_ms = world.clock.now_ms() - since_ms;
    if waited_ms >= WAIT_MS_MAX {
        world.note("lock wait timeout");
        return Err(rejected(false));
    }
    world.pause(1..=2 + waited_ms / 4).await;
    Ok(())
}
