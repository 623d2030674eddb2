//! Deposits, withdrawals, entries and idempotency keys.

use crate::support::*;

const AMOUNT_MAX: i64 = 1_000_000_000_000_000;

#[test]
fn a_wallet_keeps_its_balance_totals_and_entries() {
    let daemon = Daemon::start();
    let nothing = json!({"count": 0, "amount": 0});
    let new = daemon.user("alice");
    assert_eq!(new, new.with(json!({"balance": 0, "sent": nothing, "received": nothing})));
    assert_eq!(
        daemon.get("/v1/users/alice/entries").expect(200),
        json!({"items": [], "next": null})
    );

    let deposit = daemon
        .create("/v1/users/alice/deposits", json!({"amount": 500, "reference": "bank 1"}))
        .expect(201);
    assert_eq!(deposit["balance"], 500);
    let withdraw = |amount| daemon.create("/v1/users/alice/withdrawals", json!({"amount": amount}));
    withdraw(501).refused(409, "insufficient_funds");
    assert_eq!(withdraw(200).expect(201)["balance"], 300);
    let envelope = daemon.send(json!({"total": 100, "count": 2, "split": "equal"})).expect(201);
    daemon.claim(&envelope, "alice").ok();
    daemon.await_balance("alice", 250);

    let user = daemon.user("alice");
    assert_eq!(user["sent"], json!({"count": 1, "amount": 100}));
    assert_eq!(user["received"], json!({"count": 1, "amount": 50}));
    let entries = daemon.entries("alice");
    assert_eq!(
        movements(&entries),
        [("claim", 50), ("send", -100), ("withdrawal", -200), ("deposit", 500)]
    );
    assert_eq!(
        entries[3],
        entries[3].with(json!({"id": deposit["id"], "user": "alice", "reference": "bank 1"}))
    );
    entries[3].text("at").parse::<jiff::Timestamp>().unwrap();

    assert_eq!(daemon.list("/v1/users/alice/entries?limit=1"), entries);
    assert_eq!(daemon.list("/v1/users/alice/entries?kind=send&limit=1"), entries[1..2]);
    daemon.get("/v1/users/alice/entries?kind=gift").invalid("kind");
    daemon.db().await_folded();
    assert_eq!(daemon.db().int("SELECT balance FROM wallets WHERE user = 'alice'"), 250);
}

#[test]
fn paging_neither_repeats_nor_skips_while_entries_arrive() {
    let daemon = Daemon::start();
    at_once(20, |n| daemon.deposit("alice", n as i64 + 1));
    let first = daemon.get("/v1/users/alice/entries?limit=7").expect(200);
    daemon.deposit("alice", 999);
    let rest = daemon
        .get(&format!("/v1/users/alice/entries?cursor={}", encode(first.text("next"))))
        .expect(200);
    let mut seen = [amounts(first.array("items")), amounts(rest.array("items"))].concat();
    seen.sort_unstable();
    assert_eq!((seen, &rest["next"]), ((1..=20).collect(), &Value::Null));
}

#[test]
fn users_are_compared_byte_for_byte() {
    let daemon = Daemon::start();
    let users = ["aB", "Ab", "aB ", "é", "e\u{301}", "e", "a+b", "a b", "100%"];
    let envelope = daemon.fund_and_send(json!({"total": users.len(), "count": users.len()}));
    for (user, amount) in users.into_iter().zip(1..) {
        assert_eq!(daemon.deposit(user, amount)["balance"], amount);
        assert_eq!(daemon.claim(&envelope, user).ok()["position"], amount);
    }
    for (user, amount) in users.into_iter().zip(1..) {
        daemon.await_balance(user, amount + 1);
    }
    assert_eq!(
        daemon.get("/v1/users/a+b").expect(200),
        daemon.user("a+b"),
        "a plus in a path is not a space"
    );
    assert_eq!(daemon.db().int("SELECT COUNT(*) FROM claims WHERE user = 'aB'"), 1);
}

#[test]
fn a_key_gives_its_first_answer_for_ever() {
    let mut daemon = Daemon::start();
    let terms = json!({"sender": "alice", "total": 100, "count": 2});
    let refusal = daemon
        .post_keyed("/v1/envelopes", "early", terms.clone())
        .refused(409, "insufficient_funds");
    let deposit = daemon.post_keyed("/v1/users/alice/deposits", "k", json!({"amount": 300}));
    assert_eq!((deposit.status, deposit.header("Idempotent-Replayed")), (201, None));
    let envelope = daemon.post_keyed("/v1/envelopes", "sent", terms.clone()).expect(201);
    daemon.claim(&envelope, "bob").ok();
    daemon.restart();

    let replay = |path, key, body| {
        let reply = daemon.post_keyed(path, key, body);
        assert_eq!(reply.header("Idempotent-Replayed"), Some("true"), "{reply:?}");
        (reply.status, reply.body)
    };
    assert_eq!(replay("/v1/envelopes", "early", terms.clone()), (409, refusal));
    assert_eq!(
        replay("/v1/envelopes", "sent", terms.with(json!({"greeting": null}))),
        (201, envelope)
    );
    assert_eq!(
        replay("/v1/users/alice/deposits", "k", json!({"amount": 300})),
        (201, deposit.body)
    );
    assert_eq!(daemon.balance("alice"), 200);
}

#[test]
fn a_key_belongs_to_one_request() {
    let daemon = Daemon::start();
    let post = |path: &str, key: &str, amount: i64| {
        daemon.post_keyed(path, key, json!({"amount": amount}))
    };
    post("/v1/users/alice/deposits", "k", 0).invalid("amount");
    post("/v1/users/alice/deposits", "k", 300).expect(201);
    post("/v1/users/alice/deposits", "k", 301).refused(422, "idempotency_conflict");
    post("/v1/users/bob/deposits", "k", 300).refused(422, "idempotency_conflict");
    post("/v1/users/alice/withdrawals", "k", 300).refused(422, "idempotency_conflict");
    assert_eq!(post("/v1/users/alice/deposits", "K", 300).expect(201)["balance"], 600);
    assert_eq!(post("/v1/users/alice/deposits", &"'\\k".repeat(85), 1).expect(201)["balance"], 601);

    let terms = json!({"sender": "alice", "total": 1, "count": 1, "passphrase": "one"});
    daemon.post_keyed("/v1/envelopes", "send", terms.clone()).expect(201);
    for change in [json!({"total": 2}), json!({"passphrase": "two"}), json!({"reference": "r"})] {
        daemon
            .post_keyed("/v1/envelopes", "send", terms.with(change))
            .refused(422, "idempotency_conflict");
    }

    post("/v1/users/alice/deposits", &"k".repeat(256), 1).invalid("Idempotency-Key");
    post("/v1/users/alice/deposits", "", 1).invalid("Idempotency-Key");
    daemon.post("/v1/users/alice/deposits", json!({"amount": 1})).invalid("Idempotency-Key");
    assert_eq!((daemon.balance("alice"), daemon.balance("bob")), (600, 0));
}

#[test]
fn a_full_wallet_refuses_a_deposit_and_holds_up_nobody_elses_credit() {
    let daemon = Daemon::start();
    daemon.deposit("rich", AMOUNT_MAX);
    daemon.create("/v1/users/rich/deposits", json!({"amount": 1})).refused(409, "limit_reached");
    let envelope = daemon.fund_and_send(json!({"total": 2, "count": 2}));
    daemon.claim(&envelope, "rich").ok();
    daemon.claim(&envelope, "bob").ok();
    daemon.await_balance("bob", 1);
    daemon.await_balance("rich", AMOUNT_MAX + 1);
}

#[test]
fn all_the_money_there_is_fits_in_one_wallet() {
    const MAX: i64 = 1_000_000_000_000_000;
    let daemon = Daemon::start();
    // As if bob had won 8,999 envelopes of the largest total.
    let won = 8_999 * MAX;
    daemon.db().execute(&format!(
        "UPDATE counters SET deposited = {won}; \
         INSERT INTO wallet_rows VALUES (CRC32('bob') % 1024, 'bob', {won}, 0, 0, 0, 0)"
    ));
    let envelope = daemon.fund_and_send(json!({"total": MAX, "count": 1}));
    let deposit = || daemon.create("/v1/users/carol/deposits", json!({"amount": 1}));
    deposit().refused(409, "limit_reached");
    daemon.claim(&envelope, "bob").ok();
    daemon.await_balance("bob", 9_000 * MAX);

    daemon.create("/v1/users/bob/withdrawals", json!({"amount": 1})).expect(201);
    deposit().expect(201);
    deposit().refused(409, "limit_reached");
}

#[test]
fn a_payment_that_funds_an_envelope_gets_no_refusal_that_means_refund_it() {
    let daemon = Daemon::start();
    let admin = |path: &str, body| daemon.post(&format!("/v1/admin/{path}"), body).expect(200);
    let terms = json!({"sender": "mei", "total": 50, "count": 5, "payment_id": "paid"});
    let send = |key: &str, changes| daemon.post_keyed("/v1/envelopes", key, terms.with(changes));
    admin("caps", json!({"envelope_total": 100}));
    send("capped", json!({"total": 101})).refused(409, "limit_reached");
    admin("users/mei/block", Value::Null);
    send("blocked", json!({})).refused(403, "blocked");
    admin("users/mei/unblock", Value::Null);
    let sent = send("sent", json!({})).expect(201);

    let is_used = |reply: Reply| {
        assert_eq!(reply.refused(409, "payment_used")["envelope"], sent["id"]);
    };
    is_used(send("capped", json!({"total": 101})));
    is_used(send("blocked", json!({})));
    for is_blocked in [false, true] {
        if is_blocked {
            admin("users/mei/block", Value::Null);
        }
        for changes in [
            json!({}),
            json!({"total": 101}),
            json!({"count": 51}),
            json!({"total": -1}),
            json!({"colour": "red"}),
            json!({"starts_at": "2020-01-01T00:00:00Z"}),
            json!({"coupon_template": sent["id"]}),
        ] {
            is_used(daemon.post("/v1/envelopes?dry_run=true", terms.with(changes.clone())));
            is_used(send(&fresh_key(), changes));
        }
    }
    is_used(daemon.post("/v1/envelopes", terms.clone()));
    send("unread", json!({"payment_id": "unused", "colour": "red"})).invalid("colour");
    assert_eq!(send("sent", json!({})).expect(201), sent);
    send("sent", json!({"count": 4})).refused(422, "idempotency_conflict");
    daemon.run(&["audit"]).success();
}
