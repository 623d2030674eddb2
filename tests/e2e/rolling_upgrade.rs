//! Three daemons are replaced one after another, while the Rust client keeps them busy.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    thread,
};

use futures_util::future::join_all;
use hongbao::{
    client::{Client, NewOrder},
    domain::{Amount, EnvelopeView, NewEnvelope, SaleView, UserId},
};
use hongbao_devdb::free_port;
use tokio::runtime::Runtime;

use crate::support::*;

/// For each daemon, since each has a client that prefers it.
const CALLERS: usize = 4;
const STOCK: u64 = 1_000_000;
const FUNDS: i64 = 10_000_000;

/// What the callers share, and what they were told.
struct Load {
    envelope: EnvelopeView,
    sale: SaleView,
    is_over: AtomicBool,
    rounds: AtomicU64,
    won: AtomicU64,
}

fn user(name: &str) -> UserId {
    name.parse().unwrap()
}

impl Load {
    /// Each round is a claim on the shared envelope, a send with its claim, and a confirmed order.
    async fn call(&self, client: &Client) {
        while !self.is_over.load(SeqCst) {
            let (name, Self { envelope, sale, .. }) = (user(&fresh_key()), self);
            let share = client.claim(envelope.id, &envelope.claim_by(name)).await.unwrap().value;
            let terms = NewEnvelope::new(user("alice"), Amount::ONE, 1);
            let sent = client.send(&terms, None).await.unwrap().value;
            client.claim(sent.id, &sent.claim_by(user("bob"))).await.unwrap();
            let order = NewOrder::by(name, sale.token.unwrap());
            let order = client.place_order(sale.id, &order, None).await.unwrap().value;
            client.confirm_order(order.id).await.unwrap();
            self.won.fetch_add(share.amount.signed().unsigned_abs(), SeqCst);
            self.rounds.fetch_add(1, SeqCst);
        }
    }
}

/// Ends the load even if the test fails, so that its thread can be joined.
struct End<'a>(&'a Load);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

#[test]
fn nothing_is_lost_and_no_error_reaches_a_caller() {
    let addresses = [(); 3].map(|()| format!("127.0.0.1:{}", free_port().unwrap()));
    let setup = Setup::fresh().env("HONGBAO_PEERS", addresses.join(","));
    setup.run(&["migrate"]).success();
    let mut daemons =
        addresses.each_ref().map(|own| setup.clone().env("HONGBAO_BINARY", own).serve());
    let await_peers = |daemons: &[Daemon]| {
        daemons.iter().for_each(|it| eventually_eq(|| it.metric("hongbao_peers_down"), 0.0));
    };
    await_peers(&daemons);
    let envelope = daemons[0].fund_and_send(json!({"total": 10 * STOCK, "count": STOCK}));
    let sale = daemons[0].open_sale(json!({"stock": STOCK}));
    daemons[0].deposit("alice", FUNDS);
    let load = Load {
        envelope: serde_json::from_value(envelope.clone()).unwrap(),
        sale: serde_json::from_value(sale.clone()).unwrap(),
        is_over: false.into(),
        rounds: 0.into(),
        won: 0.into(),
    };

    thread::scope(|scope| {
        let _end = End(&load);
        let callers = scope.spawn(|| {
            let clients = [0, 1, 2]
                .map(|first| Client::new(addresses.iter().cycle().skip(first).take(3), API_KEY));
            let calls = clients.iter().cycle().take(3 * CALLERS).map(|client| load.call(client));
            Runtime::new().unwrap().block_on(join_all(calls));
        });
        let await_progress = || {
            let goal = load.rounds.load(SeqCst) + 6 * CALLERS as u64;
            eventually("more calls", || callers.is_finished() || load.rounds.load(SeqCst) >= goal);
        };
        await_progress();
        setup.run(&["migrate"]).success();
        for index in 0..daemons.len() {
            await_progress();
            assert!(daemons[index].terminate().success());
            await_progress();
            daemons[index].restart();
            await_peers(&daemons);
        }
        await_progress();
    });

    let (rounds, won) = (load.rounds.into_inner() as i64, load.won.into_inner() as i64);
    let daemon = &daemons[0];
    let shares = daemon.shares(&envelope);
    assert_eq!((shares.len() as i64, amounts(&shares).iter().sum()), (rounds, won));
    assert_eq!(daemon.stock(&sale), [STOCK as i64 - rounds, 0, rounds]);
    assert_eq!(daemon.balance("alice"), FUNDS - rounds);
    daemon.await_balance("bob", rounds);
    setup.run(&["audit"]).success();
    for daemon in &daemons {
        assert!(!daemon.log().contains("did not take their answers"), "{}", daemon.log());
    }
}
