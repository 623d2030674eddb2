//! What must hold for a deployment that `maker.rs` left, whichever release made it. `told` is the
//! maker's lines of JSON.

#[path = "found.rs"]
mod found;

use crate::support::*;

/// A daemon on the deployment, and the things that were left unfinished, by name.
fn open(setup: Setup, told: &str) -> (Daemon, Value) {
    let (head, answers) = parse(told);
    let [secret, older] = [0, 1].map(|n| head["secrets"][n].as_str().unwrap());
    let setup = setup.env("HONGBAO_SECRET", secret).env("HONGBAO_OTHER_SECRETS", older);
    setup.run(&["migrate"]).success();
    let daemon = setup.serve();

    assert_kept(&head["settings"], &daemon.get("/v1/admin/settings").expect(200), "settings");
    daemon.post("/v1/admin/classes/lists/resume", Value::Null).expect(200);
    assert_eq!(daemon.get("/v1/admin/webhook").expect(200)["cursor"], "7");
    // One page was set aside and one unsettled, and a send had not reached its SET.
    daemon.await_balance("patient", 11 + 13);
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM placements"), 0);
    repeat(&daemon, &answers);
    (daemon, head["open"].clone())
}

/// The facts about the deployment, and then each call with its answer.
fn parse(told: &str) -> (Value, Vec<Value>) {
    let mut lines = told.lines().map(|line| serde_json::from_str(line).unwrap());
    (lines.next().unwrap(), lines.collect())
}

fn repeat(daemon: &Daemon, calls: &[Value]) {
    for call in calls {
        let (path, key) = (call.text("path"), [("Idempotency-Key", call.text("key"))]);
        let body = call["body"].to_string();
        let reply = daemon.request(call.text("method"), path, &key, body.as_bytes());
        assert_eq!(call["status"], reply.status, "{path}: {reply:?}");
        assert_kept(&call["answer"], &reply.body, path);
    }
}

/// Equal, except that an answer may have gained fields.
#[track_caller]
fn assert_kept(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(fields), _) => {
            fields
                .iter()
                .for_each(|(name, it)| assert_kept(it, &now[name], &format!("{place} {name}")));
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_kept(then, now, place));
        }
        // Since format 1, a cursor has gained its list's filter, after a dot.
        (Value::String(then), Value::String(now))
            if place.ends_with(" next") && !then.contains('.') =>
        {
            assert_eq!(Some(then.as_str()), now.split('.').next(), "{place}");
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

fn is_of_format_1(open: &Value) -> bool {
    open["amended"].is_null()
}

fn thaw(daemon: &Daemon, envelope: &Value) {
    let path = format!("/v1/admin/envelopes/{}/thaw", envelope.text("id"));
    daemon.post(&path, Value::Null).expect(200);
}

pub fn await_settled_and_audit(daemon: &Daemon) {
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.run(&["audit"]).success();
}

pub fn goes_on_from_where_it_stopped(server: &PrivateMysql, setup: Setup, told: &str) {
    let made_at: hongbao::domain::Time = parse(told).0.text("made_at").parse().unwrap();
    server.stop_clock_at(&made_at.plus_secs(1_800).to_string());
    let (daemon, open) = open(setup, told);
    await_settled_and_audit(&daemon);
    let (calls, is_converted) = (parse(told).1, is_of_format_1(&open));
    found::by_payment_and_reference(&daemon, &calls);
    found::by_state(&daemon, &calls);
    found::in_a_users_orders(&daemon, &open["sale"]);
    found::in_histories(&daemon, &calls, is_converted);
    found::in_the_statement_of_each_money(&daemon);
    found::by_payout_reports(&daemon);
    if !is_converted {
        what_came_after_format_1_goes_on(&daemon, &open);
    }

    for (name, users) in [
        ("lucky", &["x", "y"][..]),
        ("fair", &["carol", "小明"]),
        ("equal", &["x", "y"]),
        ("prizes", &["x", "y"]),
        ("campaign", &["x", "y"]),
        ("bundled", &["x"]),
        ("unplaced", &["x"]),
    ] {
        for user in users {
            eventually(name, || daemon.claim(&open[name], user).status < 300);
        }
        let shown = daemon.show(&open[name]);
        assert_eq!((shown.text("state"), &shown["claimed_amount"]), ("finished", &shown["total"]));
    }
    let in_family = json!({"user": "x", "group": "family"});
    daemon.claim_with(&open["locked"], in_family.clone()).refused(403, "wrong_passphrase");
    daemon.claim_with(&open["locked"], in_family.with(json!({"passphrase": "恭喜"}))).ok();
    daemon.claim(&open["scheduled"], "x").refused(409, "not_started");
    assert_eq!(daemon.cancel(&open["scheduled"]).expect(200)["refunded"], 10);
    daemon.claim(&open["frozen"], "x").refused(409, "frozen");
    thaw(&daemon, &open["frozen"]);
    daemon.claim(&open["frozen"], "mallory").refused(403, "blocked");
    daemon.claim(&open["frozen"], "trent").ok();
    let attempt = |n: i64| daemon.claim_with(&open["rain"], json!({"user": "bob", "attempt": n}));
    let missed: Vec<_> = (1..=20).filter(|&n| attempt(n).code() == "missed").collect();
    assert_eq!(json!(missed), open["rain"]["missed"]);
    daemon
        .send(json!({"total": 1, "count": 1, "payment_id": "pay-1"}))
        .refused(409, "payment_used");

    assert_eq!(daemon.stock(&open["sale"]), [3, 1, 1]);
    daemon.order(&open["sale"], "bob").refused(409, "limit_reached");
    daemon.order(&open["sale"], "carol").ok();
    daemon.amend(&open["hold"], "confirm").expect(200);
    assert_eq!(daemon.stock(&open["sale"]), [2, 1, 2]);

    daemon.await_coupons("dora", &[20, 100, 100]);
    daemon.refund(&open["dora's redemption"], 180).expect(201);
    assert_eq!(daemon.redeem(json!({"user": "dora", "amount": 500})).expect(201)["covered"], 400);
    assert_eq!(daemon.refund(&open["emil's redemption"], 180).expect(201)["expired"], 180);
    await_settled_and_audit(&daemon);
    // Now with the envelopes that one release began and another finished.
    found::in_histories(&daemon, &calls, is_converted);
}

fn what_came_after_format_1_goes_on(daemon: &Daemon, open: &Value) {
    let skipped = &daemon.entries("hana")[0];
    assert_eq!((&skipped["id"], skipped.text("payout")), (&open["skipped"], "skipped"));
    for payment in ["pay-6", "pay-7"] {
        let found = daemon.list(&format!("/v1/envelopes?payment_id={payment}"));
        assert_eq!(found[0]["payment_id"], "pay-5");
    }
    // The last top-up was paid for and abandoned.
    eventually_eq(|| daemon.show(&open["amended"]).int("total"), 40 + 20 + 10);

    daemon.claim_with(&open["rounds"], json!({"user": "fay", "attempt": 2})).ok();
    daemon.claim(&open["rounds"], "gus").ok();
    daemon.claim(&open["rounds"], "hana").refused(409, "all_held");
    assert_eq!(daemon.stock(&open["amended sale"]), [5, 0, 2]);

    let confirm = format!("/v1/redemptions/{}/confirm", open["held redemption"].text("id"));
    assert_eq!(daemon.post(&confirm, Value::Null).expect(200)["state"], "confirmed");
    daemon.await_balance("stall", 2 * 60);
    daemon.await_coupons("gus", &[100, 100]);
}

pub fn is_wound_up_years_later(setup: Setup, told: &str) {
    let (daemon, open) = open(setup, told);
    thaw(&daemon, &open["frozen"]);
    eventually_eq(|| daemon.get("/v1/statement").expect(200).int("closing"), 0);
    for name in ["lucky", "campaign", "bundled", "scheduled", "frozen", "unplaced"] {
        daemon.claim(&open[name], "late").refused(409, "expired");
    }
    eventually_eq(|| daemon.stock(&open["sale"]), [4, 0, 1]);
    eventually_eq(|| daemon.db().int("SELECT SUM(remaining) FROM coupons"), 0);

    let new = daemon.send(json!({"total": 9, "count": 1})).expect(201);
    daemon.claim(&new, "newcomer").ok();
    daemon.await_balance("newcomer", 9);
    eventually("the dump's last day to be archived", || {
        daemon.run(&["archive", "--before", "2025-01-29"]).success().contains("2025-01-28 archived")
    });
    let (sibling, calls) = (daemon.sibling(), parse(told).1);
    repeat(&sibling, &calls);
    found::by_payment_and_reference(&sibling, &calls);
    found::in_histories(&sibling, &calls, is_of_format_1(&open));
    found::in_the_statement_of_each_money(&sibling);
    await_settled_and_audit(&daemon);
    is_purged(&daemon, &calls);
}

/// All that the dump has goes to files, and none of its calls can move money again.
fn is_purged(daemon: &Daemon, calls: &[Value]) {
    for failed in daemon.list("/v1/payouts?state=failed") {
        let paid = json!({"items": [{"id": failed["id"], "state": "paid"}]});
        daemon.post("/v1/payouts", paid).expect(200);
    }
    daemon.db().execute("DELETE FROM skips");
    daemon.db().await_folded();
    let books = || {
        let wallets: Vec<(String, i64, i64)> =
            daemon.db().rows("SELECT user, balance, received_amount FROM wallets ORDER BY user");
        let statement = daemon.get("/v1/statement").expect(200);
        let events = daemon.db().int("SELECT events FROM counters");
        (wallets, ["funded", "claimed", "refunded"].map(|sum| statement.int(sum)), events)
    };
    let before = books();
    let purge = "purge --before 2025-01-29 --dir purged --assume-paid --webhook-retired --duty 100";
    daemon.run(&Vec::from_iter(purge.split(' '))).success();
    assert_eq!(daemon.db().int("SELECT COUNT(DISTINCT id) FROM pages"), 1);
    assert_eq!(daemon.db().int("SELECT COUNT(*) FROM entry_rows WHERE at < 1738108800000"), 0);
    for call in calls {
        let (key, body) = ([("Idempotency-Key", call.text("key"))], call["body"].to_string());
        daemon.request(call.text("method"), call.text("path"), &key, body.as_bytes());
    }
    assert_eq!(books(), before);
    for audit in ["audit", "audit --purged purged", "audit --purged purged --files-only"] {
        daemon.run(&Vec::from_iter(audit.split(' '))).success();
    }
}
