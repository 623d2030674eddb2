//! The counter in memcached that caps how many daemons have a transaction out for one envelope.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use crate::support::*;

const DAEMONS: usize = 4;
const PERMITS: usize = 2;

/// Daemons that each have the envelope in memory, behind one proxy.
fn crowd_of_daemons(count: usize) -> (Vec<Daemon>, Proxy, Value) {
    let (setup, proxy) = Setup::fresh().proxied();
    let mut daemons = vec![setup.start()];
    daemons.extend((1..count).map(|_| setup.serve()));
    let envelope = daemons[0].fund_and_send(json!({"total": 1_000, "count": 1_000}));
    daemons.iter().for_each(|daemon| _ = daemon.peek(&envelope, "nobody"));
    (daemons, proxy, envelope)
}

/// Sends a claim to every daemon, and counts the transactions that leave while none may finish. Every other daemon
/// must have been told to wait.
fn transactions_at_once(
    daemons: &[Daemon],
    proxy: &Proxy,
    envelope: &Value,
    round: usize,
) -> usize {
    let user = |n| format!("round{round}daemon{n}");
    let waits = |n: usize| daemons[n].metric("hongbao_permit_waits_total");
    let waits_before: Vec<_> = (0..DAEMONS).map(waits).collect();
    let traps: Vec<_> =
        (0..DAEMONS).map(|n| proxy.at_commit(&user(n), CommitFault::Hold)).collect();
    thread::scope(|scope| {
        for (n, daemon) in daemons.iter().enumerate() {
            scope.spawn(move || daemon.claim(envelope, &user(n)).ok());
        }
        let has_asked = |n: usize| traps[n].is_sprung() || waits(n) > waits_before[n];
        eventually("each daemon to commit or wait", || (0..DAEMONS).all(has_asked));
        let count = traps.iter().filter(|trap| trap.is_sprung()).count();
        drop(traps);
        count
    })
}

#[test]
fn permits_cap_the_transactions_on_one_envelope_and_claims_go_on_without_them() {
    let (daemons, proxy, envelope) = crowd_of_daemons(DAEMONS);
    let mut rounds = 0;
    let mut play = || {
        rounds += 1;
        transactions_at_once(&daemons, &proxy, &envelope, rounds)
    };
    // On a starved machine memcached may seem down for a round, which rightly lifts the cap.
    eventually("a round within the cap", || (1..=PERMITS).contains(&play()));

    daemons[0].setup.memcached().kill();
    assert_eq!(play(), DAEMONS);
    daemons[0].setup.memcached().restart().unwrap();
    eventually("the cap to return", || (1..=PERMITS).contains(&play()));
    assert_eq!(
        daemons[0].db().int("SELECT COUNT(DISTINCT user) FROM claims") as usize,
        rounds * DAEMONS
    );
}

#[test]
fn the_permits_of_killed_daemons_lapse_while_traffic_goes_on() {
    let (mut daemons, proxy, envelope) = crowd_of_daemons(PERMITS + 1);
    let survivor = daemons.pop().unwrap();
    let mut traps = Vec::new();
    for holder in &mut daemons {
        let (trap, api, is_killed) = (
            proxy.at_commit("doomed", CommitFault::Hold),
            holder.api.clone(),
            AtomicBool::new(false),
        );
        let path = format!("/v1/envelopes/{}/claims", envelope.text("id"));
        let body = json!({"user": "doomed", "token": envelope["token"]}).to_string();
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_killed.load(SeqCst) {
                    api.try_request("POST", &path, &[], body.as_bytes()).ok();
                }
            });
            trap.await_sprung();
            holder.kill();
            is_killed.store(true, SeqCst);
        });
        traps.push(trap);
    }

    // Each of these keeps the counter alive in memcached until it is served.
    let shares = at_once(8, |n| survivor.claim(&envelope, &format!("u{n}")).ok());
    drop(traps);
    assert_eq!(survivor.shares(&envelope).len(), shares.len());
    survivor.await_balance("u0", 1);
    assert_eq!(survivor.balance("doomed"), 0, "a dead daemon's late commit meets the fence");
}
