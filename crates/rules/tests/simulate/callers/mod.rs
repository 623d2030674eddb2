//! The traffic: callers that act during the storm, and finish their business once it is over.

mod amendments;
mod coupons;
mod envelopes;
mod sales;
mod terms;

use std::rc::Rc;

use futures_util::future::{join_all, join5};
use hongbao_rules::{
    engine::Command,
    ledger::{Action, LedgerRequest},
};
use hongbao_types::{Amount, Document, Id, IdempotencyKey, LogId, Reply, Transfer, UserId};

use crate::{faults::LINGER_MS_MAX, world::World};

const STORM_MS: u64 = 8_000;
/// From here nothing is wrong any more, and no queue holds a request from the storm.
const CALM_MS: u64 = STORM_MS + LINGER_MS_MAX + 5_000;
/// By here every caller must have its answer, and every log be closed and settled.
const END_MS: u64 = 120_000;

pub async fn play(world: &Rc<World>) {
    let envelopes = join_all((0..world.draw(0..=4)).map(|_| envelopes::play(world)));
    let transfers = join_all((0..world.draw(0..=world.pick(&[6, 30]))).map(|_| transfer(world)));
    let sales = join_all((0..world.draw(0..=1)).map(|_| sales::play(world)));
    let chats = join_all(world.chance(40).then(|| envelopes::play_chat(world)));
    join5(world.storm(STORM_MS), envelopes, chats, sales, transfers).await;
    let is_idle = || world.daemons.borrow().iter().all(|daemon| daemon.is_idle());
    while !(world.database.borrow().is_at_rest() && is_idle()) {
        wait(world, "closing and settling").await;
    }
}

async fn wait(world: &World, what: &str) {
    assert!(world.clock.now_ms() < END_MS, "long after the last fault, still waiting for {what}");
    world.pause(1..=500).await;
}

async fn calm(world: &World) {
    world.clock.sleep(CALM_MS.saturating_sub(world.clock.now_ms())).await;
}

fn user(number: u64) -> UserId {
    format!("u{number}").parse().unwrap()
}

/// The id of what a ledger request made.
pub fn id_in(answer: &[u8]) -> Id {
    let answer: serde_json::Value = serde_json::from_slice(answer).unwrap();
    answer["id"].as_str().unwrap().parse().unwrap()
}

fn is_transient(reply: &Reply) -> bool {
    matches!(reply, Reply::Refused(refusal) if refusal.code.is_transient())
}

/// Asks like an impatient caller, who may leave a `busy` or an `unknown` as the last word.
async fn ask(world: &World, log: LogId, command: Command) -> Reply {
    loop {
        let reply = world.ask(log, command.clone()).await;
        if !is_transient(&reply) || world.chance(40) {
            return reply;
        }
        wait(world, "an answer").await;
    }
}

/// Once all is calm, the first answer is the real one.
async fn ask_calmly(world: &World, log: LogId, command: Command) -> Reply {
    let reply = world.ask(log, command.clone()).await;
    assert!(!is_transient(&reply), "with no fault left, {command:?} to {log} got {reply:?}");
    reply
}

/// Now and then an operator freezes a log for a while.
async fn freeze(world: &World, id: Id) {
    if world.chance(20) {
        for is_frozen in [true, false] {
            world.pause(0..=2_500).await;
            join_all(id.logs().map(|log| ask(world, log, Command::Freeze(is_frozen)))).await;
        }
    }
}

/// Now and then it is one that another request has used.
fn key(world: &World) -> IdempotencyKey {
    let key = if world.chance(8) { 0 } else { 1 + world.serial() };
    IdempotencyKey::new(&key.to_le_bytes()).unwrap()
}

async fn submit(world: &World, action: Action) -> Document {
    let request = LedgerRequest { key: Some(key(world)), action };
    persist(world, || world.submit(request.clone())).await
}

/// Sends a request from several places at once, each until it is answered.
async fn persist<F: Future<Output = Document>>(world: &World, send: impl Fn() -> F) -> Document {
    let copies = (0..world.draw(1..=3)).map(async |_| {
        loop {
            let answer = send().await;
            if answer.status < 500 {
                return answer;
            }
            wait(world, &format!("the ledger: {answer:?}")).await;
        }
    });
    join_all(copies).await.swap_remove(0)
}

async fn deposit(world: &World, user: UserId, amount: Amount) {
    submit(world, Action::Deposit(user, Transfer { amount, reference: None })).await;
}

/// Races the sends and the settlements for the same few wallets.
async fn transfer(world: &World) {
    world.pause(0..=STORM_MS).await;
    let (user, amount) = (user(world.draw(0..=2)), Amount::of(world.draw(1..=300)));
    if world.chance(40) {
        deposit(world, user, amount).await;
    } else {
        submit(world, Action::Withdraw(user, Transfer { amount, reference: None })).await;
    }
}
