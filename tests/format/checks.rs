//! What must hold for a deployment that `maker.rs` left, whichever release made it. `told` is the
//! maker's lines of JSON.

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
    repeat(&daemon.sibling(), &parse(told).1);
    await_settled_and_audit(&daemon);
}
