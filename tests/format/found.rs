//! Support and finance find what an earlier release stored. `calls` are the maker's, with answers.

use std::collections::BTreeSet;

use crate::support::*;

const ALL_TIME: &str = "from=2025-01-01T00:00:00Z&to=2025-02-01T00:00:00Z";

fn ids<'a>(items: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    items.into_iter().map(|it| it.text("id").to_owned()).collect()
}

/// What the calls to this path made, as they were answered.
fn made<'a>(calls: &'a [Value], path: &'a str) -> impl Iterator<Item = &'a Value> + Clone {
    let calls = calls.iter().filter(move |it| it["path"] == path && it["status"] == 201);
    calls.map(|call| &call["answer"])
}

fn as_they_are_now(daemon: &Daemon, calls: &[Value], path: &str) -> Vec<Value> {
    let show = |it: &Value| daemon.get(&format!("{path}/{}", it.text("id"))).expect(200);
    made(calls, path).map(show).collect()
}

pub fn by_payment_and_reference(daemon: &Daemon, calls: &[Value]) {
    for (path, field, value, count) in [
        ("/v1/envelopes", "payment_id", "pay-1", 1),
        ("/v1/envelopes", "payment_id", "pay-2", 1),
        ("/v1/envelopes", "payment_id", "pay-3", 1),
        ("/v1/envelopes", "payment_id", "pay-4", 1),
        ("/v1/envelopes", "reference", "order-1", 2),
        ("/v1/sales", "reference", "sku", 1),
        ("/v1/redemptions", "reference", "cart", 2),
    ] {
        let found = daemon.list(&format!("{path}?{field}={value}"));
        assert_eq!(found.len(), count, "{value}");
        assert_eq!(ids(&found), ids(made(calls, path).filter(|it| it[field] == value)));
    }
}

pub fn by_state(daemon: &Daemon, calls: &[Value]) {
    for (path, states) in
        [("/v1/envelopes", &["scheduled", "open", "frozen"][..]), ("/v1/sales", &["open"])]
    {
        let all = as_they_are_now(daemon, calls, path);
        for state in states {
            let found = ids(&daemon.list(&format!("{path}?state={state}")));
            assert!(!found.is_empty(), "nothing in {path} is {state}");
            assert_eq!(found, ids(all.iter().filter(|it| it["state"] == *state)), "{state}");
        }
    }
}

pub fn in_a_users_orders(daemon: &Daemon, sale: &Value) {
    for (user, state) in
        [("bob", "confirmed"), ("carol", "cancelled"), ("dora", "expired"), ("emil", "held")]
    {
        let orders = daemon.list(&format!("/v1/users/{user}/orders"));
        let found: Vec<_> = orders.iter().map(|it| (&it["sale"], it.text("state"))).collect();
        assert_eq!(found, [(&sale["id"], state)], "{user}");
    }
}

/// Summaries agree with the users' entries and the envelopes, and each claim names its sender.
pub fn in_histories(daemon: &Daemon, calls: &[Value], is_converted: bool) {
    let envelopes = as_they_are_now(daemon, calls, "/v1/envelopes");
    let luckiest = envelopes.iter().filter_map(|it| it["luckiest"]["user"].as_str());
    let users = ["alice", "bob", "carol", "dora", "emil", "小明", "patient"];
    for user in BTreeSet::from_iter(luckiest.clone().chain(users)) {
        let entries = daemon.entries(user);
        let claims = entries.iter().filter(|it| it["kind"] == "claim");
        for claim in claims.clone() {
            let envelope = envelopes.iter().find(|it| it["id"] == claim["envelope"]).unwrap();
            assert_eq!(claim["sender"], "alice", "{claim}");
            assert_eq!(claim["envelope_reference"], envelope["reference"], "{claim}");
        }
        let won = |are_coupons: bool| {
            let won = claims.clone().filter(|it| (it["money"] == "coupons") == are_coupons);
            json!({"count": won.clone().count(), "amount": won.map(|it| it.int("amount")).sum::<i64>()})
        };
        let summary =
            daemon.get(&format!("/v1/users/{}/summary?{ALL_TIME}", encode(user))).expect(200);
        assert_eq!(
            (&summary["received"], &summary["coupons"]),
            (&won(false), &won(true)),
            "{user}"
        );
        // A known limit: release 0.1.0 gave out this user's shares and had not posted them. So the
        // conversion did not see their envelopes finish, and their pages do not say so either.
        let is_missed = is_converted && user == "patient";
        let times = luckiest.clone().filter(|name| *name == user && !is_missed).count();
        assert_eq!(summary["luckiest_count"], times, "{user}");
    }
}

pub fn in_the_statement_of_each_money(daemon: &Daemon) {
    let entries = daemon.list(&format!("/v1/entries?{ALL_TIME}&limit=1000"));
    for money in ["wallet", "external", "coupons"] {
        let statement = daemon.get(&format!("/v1/statement?{ALL_TIME}&money={money}")).expect(200);
        let sum = |kind: &str| {
            let rows = entries.iter().filter(|it| it["money"] == money && it["kind"] == kind);
            rows.map(|it| it.int("amount")).sum::<i64>()
        };
        assert!(sum("claim") > 0, "{money}");
        assert_eq!(
            ["funded", "claimed", "refunded"].map(|name| statement.int(name)),
            [-sum("send"), sum("claim"), sum("refund")],
            "{money}"
        );
    }
}

/// Every entry that the caller pays out takes a report, and is listed from `failed` until `paid`.
pub fn by_payout_reports(daemon: &Daemon) {
    let is_owed = |it: &Value| {
        let is_coupon = it["kind"] == "claim" && !it["coupon"].is_null();
        it["external"] == true && it.int("amount") > 0 && !is_coupon && it["payout"] != "paid"
    };
    let mut owed = ["alice", "bob", "shop", "gus"].map(|user| daemon.entries(user)).concat();
    owed.retain(is_owed);
    let kinds = BTreeSet::from_iter(owed.iter().map(|it| it.text("kind")));
    assert_eq!(kinds, ["claim", "coupon_expiry", "redemption", "refund"].into());
    for (state, listed) in [("failed", ids(&owed)), ("paid", BTreeSet::new())] {
        let items: Vec<_> = owed.iter().map(|it| json!({"id": it["id"], "state": state})).collect();
        let reported = daemon.post("/v1/payouts", json!({"items": items})).expect(200);
        assert_eq!(reported.array("results"), items);
        assert_eq!(ids(&daemon.list("/v1/payouts?state=failed")), listed);
    }
}
