//! Holds and sale events through restarts, lost replies and late commits.

use std::{collections::HashSet, thread};

use crate::support::*;

/// Waits until the feed has these steps of the sale, and nothing is left to settle.
#[track_caller]
fn await_steps(daemon: &Daemon, sale: &Value, steps: &[&str]) -> Vec<Value> {
    eventually("the steps", || daemon.sale_events(sale).len() >= steps.len());
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    let events = daemon.sale_events(sale);
    let kinds = events.iter().map(|event| event.text("kind").trim_start_matches("order_"));
    assert_eq!(kinds.collect::<Vec<_>>(), steps);
    assert!((1..).zip(&events).all(|(sequence, event)| event.int("sequence") == sequence));
    let ids: HashSet<_> = events.iter().map(|event| event.text("id")).collect();
    assert_eq!(ids.len(), steps.len());
    events
}

#[test]
fn a_hold_lapses_after_a_restart_with_nobody_asking() {
    let mut daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 2, "per_user_limit": 2, "hold_secs": 2}));
    let fields = json!({"user": "ann", "quantity": 2, "reference": "cart 7"});
    let order = daemon.order_with(&sale, "k", fields.clone()).expect(201);
    daemon.restart();

    let events = await_steps(&daemon, &sale, &["held", "expired"]);
    assert_eq!(events[0]["expires_at"], order["expires_at"]);
    assert_eq!(events[1], events[1].with(fields.clone()).with(json!({"order": order["id"]})));
    assert!(events[1].text("at") >= order.text("expires_at"));
    assert_eq!(daemon.stock(&sale), [2, 0, 0]);
    daemon.amend(&order, "confirm").refused(409, "expired");
    assert_eq!(daemon.order_with(&sale, "k", fields.clone()).expect(201), order);
    assert_ne!(daemon.order_with(&sale, "k2", fields).expect(201)["id"], order["id"]);
}

#[test]
fn every_step_cut_at_its_commit_is_taken_once() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    for fault in [CommitFault::CutBefore, CommitFault::CutAfter] {
        let cut = |step: &dyn Fn() -> Reply| {
            let trap = proxy.at_commit(PAGE_COMMIT, fault);
            let answer = step().ok();
            assert!(trap.is_sprung());
            answer
        };
        let sale = daemon.open_sale(json!({"stock": 3, "per_user_limit": 3}));
        let order = cut(&|| daemon.order(&sale, "ann"));
        // A client that has to ask again extends from a later moment, so this one asks once.
        let trap = proxy.at_commit(PAGE_COMMIT, fault);
        let extend =
            daemon.once().post(&order_path(&order, "/extend"), json!({"hold_secs": 9_000}));
        assert!(extend.status == 200 || extend.is_transient(), "{extend:?}");
        drop(trap);
        let confirmed = cut(&|| daemon.amend(&order, "confirm"));
        assert_eq!(daemon.stock(&sale), [2, 0, 1]);
        cut(&|| daemon.amend(&order, "cancel"));
        assert_eq!(daemon.stock(&sale), [3, 0, 0]);

        let was_extended = confirmed["expires_at"] != order["expires_at"];
        assert!(was_extended || extend.is_transient());
        let mut steps = vec!["held", "extended", "confirmed", "cancelled"];
        steps.retain(|step| was_extended || *step != "extended");
        await_steps(&daemon, &sale, &steps);
    }
}

#[test]
fn settlement_cut_at_its_commit_publishes_each_event_once() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    let sale = daemon.open_sale(json!({"stock": 2}));
    for (n, fault) in [CommitFault::CutBefore, CommitFault::CutAfter].into_iter().enumerate() {
        let trap = proxy.at_commit("INTO feed", fault);
        daemon.order(&sale, &format!("u{n}")).expect(201);
        trap.await_sprung();
        await_steps(&daemon, &sale, &["held"; 2][..=n]);
    }
}

#[test]
fn a_confirm_stalled_across_the_lapse_loses_to_the_next_buyer() {
    let other = Daemon::start();
    let (setup, proxy) = other.setup.clone().without_addresses().proxied();
    let stalled = setup.serve();
    // On a slow machine the hold may lapse first, which is not the race that is wanted.
    eventually("a confirm that is decided while its order is held", || {
        let sale = other.open_sale(json!({"stock": 1, "hold_secs": 2}));
        let order = other.order(&sale, "ann").expect(201);
        let trap = proxy.at_commit("order_confirmed", CommitFault::Hold);
        let raced = thread::scope(|scope| {
            let confirm = scope.spawn(|| stalled.amend(&order, "confirm"));
            eventually("the confirm's commit", || trap.is_sprung() || confirm.is_finished());
            let raced = trap.is_sprung();
            // The confirm arrived in time, so it would win if its daemon could try again.
            proxy.set_stalled(true);
            eventually("the next buyer's order", || other.order(&sale, "bob").status == 201);
            proxy.set_stalled(false);
            drop(trap);
            confirm.join().unwrap().refused(409, "expired");
            raced
        });
        assert_eq!(other.stock(&sale)[2], 0);
        raced
    });
}

#[test]
fn confirms_that_race_their_lapse_are_confirmed_or_released_and_never_both() {
    const BUYERS: usize = 40;
    let first = Daemon::start();
    let daemons = [&first, &first.sibling()];
    let sale = first.open_sale(json!({"stock": BUYERS, "hold_secs": 1}));
    let outcomes = at_once(BUYERS, |n| {
        let order = daemons[n % 2].order(&sale, &format!("u{n}")).expect(201);
        thread::sleep(std::time::Duration::from_millis(800 + 8 * n as u64));
        let reply = daemons[n / 2 % 2].amend(&order, "confirm");
        assert!(reply.status == 200 || reply.code() == "expired", "{reply:?}");
        (order, if reply.status == 200 { "order_confirmed" } else { "order_expired" })
    });
    eventually_eq(|| first.sale_events(&sale).len(), 2 * BUYERS);
    let events = first.sale_events(&sale);
    assert!((1..).zip(&events).all(|(sequence, event)| event.int("sequence") == sequence));
    for (order, outcome) in &outcomes {
        let steps = events.iter().filter(|event| event["order"] == order["id"]);
        assert_eq!(
            steps.map(|event| event.text("kind")).collect::<Vec<_>>(),
            ["order_held", outcome]
        );
    }
    let sold = outcomes.iter().filter(|(_, outcome)| *outcome == "order_confirmed").count() as i64;
    eventually_eq(|| first.stock(&sale), [BUYERS as i64 - sold, 0, sold]);
}
