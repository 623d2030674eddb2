//! Ledger requests of different users commit side by side, and those that clash still take turns.

use std::{collections::BTreeSet, thread};

use crate::support::*;

#[test]
fn a_stalled_commit_holds_up_no_other_user() {
    let other = Daemon::start();
    let (setup, proxy) = other.setup.clone().without_addresses().proxied();
    let stalled = setup.serve();
    let envelope = other.fund_and_send(json!({"total": 5, "count": 1}));
    let trap = proxy.at_commit("INTO orders", CommitFault::Hold);
    thread::scope(|scope| {
        scope.spawn(|| stalled.deposit("alice", 1));
        trap.await_sprung();
        other.once().deposit("bob", 2);
        other.claim(&envelope, "carol").ok();
        other.await_balance("carol", 5);
        assert!(!other.log().contains("did not take"), "{}", other.log());
        drop(trap);
    });
    let mut events = other.list("/v1/events");
    assert_eq!(events.remove(4)["kind"], "envelope_finished");
    assert_eq!(amounts(&events), [5, -5, 2, 5, 1]);
}

#[test]
fn many_daemons_give_different_ids_and_one_feed_without_gaps() {
    let first = Daemon::start();
    let daemons = [&first.sibling(), &first.sibling(), &first];
    let made = at_once(9, |n| {
        let (daemon, user) = (daemons[n % 3], format!("u{}", n % 4));
        let pair = |_| {
            [
                daemon.deposit(&user, 3),
                daemon.send(json!({"sender": user, "total": 2, "count": 1})).expect(201),
            ]
        };
        (0..15).flat_map(pair).collect::<Vec<_>>()
    });
    let ids: BTreeSet<_> = made.iter().flatten().map(|it| it.text("id")).collect();
    let events = first.list("/v1/events?limit=7");
    assert_eq!((ids.len(), events.len()), (270, 270));
    assert_eq!(events.iter().map(|it| it.text("id")).collect::<BTreeSet<_>>(), ids);
    assert_eq!([0, 1, 2, 3].map(|n| first.balance(&format!("u{n}"))), [45, 30, 30, 30]);
    assert_eq!(first.metric(r#"hongbao_alarms_total{kind="reused_id"}"#), 0.0);
    first.run(&["audit"]).success();
}

#[test]
fn a_key_a_payment_a_coupon_and_a_daily_cap_hold_across_daemons() {
    let first = Daemon::start();
    let daemons = [&first.sibling(), &first];
    first.post("/v1/admin/caps", json!({"daily_count": 1})).expect(200);
    eventually_eq(
        || daemons[0].get("/v1/admin/settings").expect(200)["caps"]["daily_count"].clone(),
        1,
    );
    let accepted = |call: &(dyn Fn(&Api, usize) -> Reply + Sync)| {
        let replies = at_once(2, |n| call(daemons[n], n));
        let made = replies
            .iter()
            .filter(|reply| reply.status == 201)
            .map(|reply| reply.body["id"].to_string());
        made.collect::<BTreeSet<_>>().len()
    };
    let template = first.template(json!({}));
    for round in 0..8 {
        let paid = |sender: String, payment: String| json!({"sender": sender, "total": 9, "count": 1, "payment_id": payment});
        let deposits = format!("/v1/users/k{round}/deposits");
        assert_eq!(
            accepted(&|api, _| api.post_keyed(&deposits, &deposits, json!({"amount": 1}))),
            1
        );
        assert_eq!(
            accepted(&|api, n| api.send(paid(format!("p{round}-{n}"), format!("p{round}")))),
            1
        );
        assert_eq!(
            accepted(&|api, n| api.send(paid(format!("d{round}"), format!("d{round}-{n}")))),
            1
        );

        let terms = paid(format!("c{round}"), format!("c{round}"))
            .with(json!({"coupon_template": template}));
        let coupon = first.claim(&first.send(terms).expect(201), "bob").ok()["coupon"].clone();
        assert_eq!(accepted(&|api, _| api.redeem(json!({"amount": 9, "coupons": [coupon]}))), 1);
    }
    first.run(&["audit"]).success();
}

#[test]
fn a_payment_is_not_called_free_while_another_daemon_is_spending_it() {
    let other = Daemon::start();
    let (setup, proxy) = other.setup.clone().without_addresses().proxied();
    let stalled = setup.serve();
    let terms = json!({"total": 5, "count": 1, "payment_id": "pay"});
    let trap = proxy.at_commit("INTO orders", CommitFault::Hold);
    let (sent, again) = thread::scope(|scope| {
        let sent = scope.spawn(|| stalled.send(terms.clone()));
        trap.await_sprung();
        let again = scope.spawn(|| other.send(terms.with(json!({"count": 6}))));
        eventually("the second send to wait", || other.log().contains("did not take a batch"));
        drop(trap);
        (sent.join().unwrap().expect(201), again.join().unwrap())
    });
    assert_eq!(again.refused(409, "payment_used")["envelope"], sent["id"]);
}

#[test]
fn a_period_is_not_complete_while_a_send_from_it_is_on_its_way() {
    let other = Daemon::start();
    let (setup, proxy) = other.setup.clone().without_addresses().proxied();
    let stalled = setup.serve();
    let trap = proxy.at_commit("INTO orders", CommitFault::Hold);
    let (path, first) = thread::scope(|scope| {
        scope.spawn(|| {
            stalled.send(json!({"total": 5, "count": 1, "payment_id": "pay"})).expect(201)
        });
        trap.await_sprung();
        let path = format!("/v1/statement?to={:.3}", jiff::Timestamp::now());
        // The database ends the stalled transaction after a few seconds, and the send is then decided again.
        let complete = || Some(other.get(&path).expect(200)).filter(|it| it["complete"] == true);
        let first = eventually_some("a complete statement", complete);
        drop(trap);
        (path, first)
    });
    assert_eq!(other.get(&path).expect(200), first);
}
