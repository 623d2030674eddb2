//! Coupons: winning, spending, refunding and expiring them.

use crate::support::*;

#[test]
fn a_checkout_spends_the_soonest_to_expire_first_and_the_last_in_part() {
    let daemon = Daemon::start();
    let win = |terms, each| daemon.win_coupons("bob", &daemon.template(terms), each, 1).remove(0);
    let late = win(json!({"valid_secs": 9_000}), 500);
    let soon = win(json!({"valid_secs": 5_000, "merchants": ["shop"], "min_spend": 400}), 300);
    win(json!({"valid_secs": 1_000, "merchants": ["cafe"]}), 70);
    win(json!({"valid_secs": 2_000, "min_spend": 401}), 90);
    daemon.await_coupons("bob", &[70, 90, 300, 500]);
    assert_eq!(daemon.list("/v1/users/bob/coupons?limit=1"), daemon.coupons("bob"));
    assert_eq!(daemon.balance("bob"), 0);
    assert!(
        daemon.entries("bob").iter().all(|it| it["kind"] == "claim" && it["coupon"] == it["id"])
    );

    let body = json!({"user": "bob", "merchant": "shop", "amount": 400});
    let quote = daemon.post("/v1/redemptions?dry_run=true", body.clone()).expect(200);
    assert_eq!(quote["coupons"], json!([{"id": soon, "amount": 300}, {"id": late, "amount": 100}]));
    daemon.await_coupon_books([960, 0, 0]);

    let paid = daemon.post_keyed("/v1/redemptions", "cart", body.clone()).expect(201);
    assert_eq!((paid.int("covered"), paid.int("due"), paid.with(quote)), (400, 0, paid.clone()));
    assert_eq!(daemon.post_keyed("/v1/redemptions", "cart", body).expect(201), paid);
    assert_eq!(daemon.get(&format!("/v1/redemptions/{}", paid.text("id"))).expect(200), paid);
    assert_eq!(movements(&daemon.entries("shop")), [("redemption", 400)]);
    daemon.await_coupons("bob", &[70, 90, 400]);

    assert_eq!(daemon.redeem(json!({"amount": 9, "coupons": []})).expect(201)["due"], 9);
    assert_eq!(daemon.redeem(json!({"amount": 1_000})).expect(201)["due"], 510);
    assert_eq!(daemon.redeem(json!({"amount": 1_000})).expect(201)["covered"], 0);
    assert_eq!(daemon.balance("shop"), 890);
    daemon.await_coupon_books([70, 890, 0]);
}

#[test]
fn bad_input_names_its_cause_and_moves_nothing() {
    let daemon = Daemon::start();
    let templates = "/v1/coupon-templates";
    daemon.create(templates, json!({"valid_secs": 0})).invalid("valid_secs");
    daemon.create(templates, json!({"valid_secs": 1, "merchants": []})).invalid("merchants");
    let template = daemon.template(json!({"min_spend": 50, "merchants": ["shop"]}));
    let shown = daemon.get(&format!("{templates}/{}", template.as_str().unwrap())).expect(200);
    assert_eq!(shown["min_spend"], 50);

    let coupon = daemon.win_coupons("bob", &template, 100, 1).remove(0);
    let cash = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    let share = daemon.claim(&cash, "bob").ok();
    let deposit = daemon.deposit("alice", 10);
    daemon
        .send(json!({"total": 10, "count": 1, "coupon_template": deposit["id"]}))
        .invalid("coupon_template");
    let unwon = coupon.as_str().unwrap().replace("-1", "-2");
    for (fields, cause) in [
        (json!({"user": "eve"}), "another `user`"),
        (json!({"merchant": "cafe"}), "`merchant`"),
        (json!({"amount": 49}), "`min_spend`"),
        (json!({"amount": 0}), "amount"),
        (json!({"coupons": [coupon, coupon]}), "twice"),
        (json!({"coupons": [coupon, unwon]}), "no coupon"),
        (json!({"coupons": [coupon, share["id"]]}), "no coupon"),
        (json!({"coupons": ["64-0"]}), "coupons"),
        (json!({"coupons": ["ten percent off"]}), "coupons"),
    ] {
        daemon.redeem(json!({"amount": 50, "coupons": [coupon]}).with(fields)).invalid(cause);
    }
    daemon.refund(&deposit, 1).refused(404, "not_found");
    daemon.get(&format!("/v1/redemptions/{}", deposit.text("id"))).refused(404, "not_found");
    assert_eq!((daemon.balance("alice"), daemon.balance("shop")), (10, 0));
    daemon.await_coupon_books([100, 0, 0]);
}

#[test]
fn a_coupon_is_spent_before_settlement_and_issued_once() {
    let daemon = Daemon::start();
    let other = daemon.sibling();
    let template = daemon.template(json!({}));
    let terms = json!({"total": 900, "count": 9, "split": "equal", "parts": 3});
    let envelope = daemon.fund_and_send(terms.with(json!({"coupon_template": template})));
    let mut settler = daemon.db().session();
    settler.execute("BEGIN; SELECT * FROM beacons WHERE id = 2 FOR UPDATE");

    // Named too early, which must not be remembered; and the other daemon now has the logs cached.
    let log =
        envelope.text("id").parse::<hongbao::domain::Id>().unwrap().log_of(&"bob".parse().unwrap());
    let body =
        json!({"user": "bob", "merchant": "shop", "amount": 60, "coupons": [format!("{log}-1")]});
    other.post_keyed("/v1/redemptions", "cart", body.clone()).invalid("no coupon");
    assert_eq!(daemon.claim(&envelope, "bob").ok()["coupon"], body["coupons"][0]);
    assert_eq!(other.post_keyed("/v1/redemptions", "cart", body).expect(201)["covered"], 60);

    at_once(8, |n| {
        let share = daemon.claim(&envelope, &format!("u{n}")).ok();
        let checkout = json!({"user": share["user"], "amount": 60, "coupons": [share["coupon"]]});
        assert_eq!([&daemon, &other][n % 2].redeem(checkout).expect(201)["covered"], 60);
    });
    assert!(daemon.db().int("SELECT COUNT(*) FROM outbox") > 0);
    settler.execute("COMMIT");
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.await_coupon_books([360, 540, 0]);
    assert_eq!(daemon.user("bob")["received"], json!({"count": 1, "amount": 100}));
}

#[test]
fn racing_checkouts_spend_a_coupon_once_and_racing_refunds_stop_at_what_was_paid() {
    let daemon = Daemon::start();
    let both = [&daemon, &daemon.sibling()];
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 1);
    let split = |replies: Vec<Reply>| {
        let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(|it| it.status == 201);
        lost.into_iter().for_each(|reply| _ = reply.refused(409, "limit_reached"));
        won
    };
    let won =
        split(at_once(12, |n| both[n % 2].redeem(json!({"amount": 100, "coupons": coupons}))));
    assert_eq!((won.len(), daemon.balance("shop")), (1, 100));

    assert_eq!(split(at_once(12, |n| both[n % 2].refund(&won[0].body, 30))).len(), 3);
    daemon.await_coupon_books([90, 10, 0]);
    let unnamed = at_once(12, |n| both[n % 2].redeem(json!({"amount": 20})).expect(201));
    assert_eq!(unnamed.iter().map(|paid| paid.int("covered")).sum::<i64>(), 90);
    daemon.await_coupon_books([0, 100, 0]);
}

#[test]
fn a_refund_is_shared_between_cash_and_coupons_and_needs_the_merchants_balance() {
    let daemon = Daemon::start();
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 2);
    let paid = daemon.redeem(json!({"amount": 600, "coupons": coupons})).expect(201);
    let first = daemon.refund(&paid, 100).expect(201);
    assert_eq!(first["cash"], 67);
    assert_eq!(first["coupons"], json!([{"id": coupons[1], "amount": 33}]));
    daemon.refund(&paid, 501).refused(409, "limit_reached");

    daemon.create("/v1/users/shop/withdrawals", json!({"amount": 1})).expect(201);
    let short = daemon.refund(&paid, 500).refused(409, "insufficient_funds");
    assert!(short.text("detail").starts_with("merchant"));
    daemon.await_coupon_books([33, 167, 0]);

    daemon.deposit("shop", 1);
    let rest = daemon.refund(&paid, 500).expect(201);
    assert_eq!((rest.int("cash"), amounts(rest.array("coupons"))), (333, vec![67, 100]));
    assert_eq!(daemon.get(&format!("/v1/redemptions/{}", paid.text("id"))).body["refunded"], 600);
    assert_eq!((daemon.balance("shop"), daemon.balance("bob")), (0, 0));
    daemon.await_coupons("bob", &[100, 100]);
    daemon.await_coupon_books([200, 0, 0]);
}

/// Brings every coupon's expiry into the past, which spares a race with a short `valid_secs`.
fn age_coupons(daemon: &Daemon) {
    daemon.db().execute("UPDATE coupons SET expires_at = 1, due_at = IF(remaining > 0, 1, NULL)");
}

#[test]
fn a_refund_to_an_expired_coupon_goes_to_the_sponsor() {
    let daemon = Daemon::start();
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 2);
    let paid = daemon.redeem(json!({"amount": 130, "coupons": coupons})).expect(201);
    age_coupons(&daemon);
    daemon.await_balance("alice", 70);
    daemon.redeem(json!({"amount": 5, "coupons": [coupons[1]]})).refused(409, "expired");

    assert_eq!(daemon.refund(&paid, 130).expect(201)["expired"], 130);
    assert_eq!(["alice", "bob", "shop"].map(|user| daemon.balance(user)), [200, 0, 0]);
    assert!(daemon.coupons("bob").is_empty());
    daemon.await_coupon_books([0, 0, 200]);
}

#[test]
fn expired_value_returns_once_with_two_daemons_sweeping_after_a_crash() {
    let mut daemon = Daemon::start();
    let template = daemon.template(json!({"valid_secs": 1}));
    let terms = json!({"total": 99_999, "count": 2_500, "parts": 3, "coupon_template": template});
    let envelope = daemon.fund_and_send(terms);
    let shares = daemon.claim_many(&envelope, 0..2_500);
    daemon.restart();
    let _other = daemon.sibling();
    daemon.await_balance("alice", 99_999);
    daemon.await_coupon_books([0, 0, 99_999]);

    let entries = daemon.list("/v1/users/alice/entries?kind=coupon_expiry&limit=1000");
    let by_coupon = |items: &[Value]| {
        let pairs = items.iter().map(|it| (it.text("coupon").to_owned(), it.int("amount")));
        pairs.collect::<std::collections::BTreeMap<_, _>>()
    };
    assert_eq!((entries.len(), by_coupon(&entries)), (2_500, by_coupon(&shares)));
}

#[test]
fn externally_funded_coupons_never_become_built_in_money() {
    let daemon = Daemon::start();
    let template = daemon.template(json!({}));
    let terms = json!({"sender": "bank", "total": 500, "count": 1, "payment_id": "pay-1"});
    let envelope = daemon.send(terms.with(json!({"coupon_template": template}))).expect(201);
    let outside = daemon.claim(&envelope, "bob").ok()["coupon"].clone();
    let inside = daemon.win_coupons("bob", &daemon.template(json!({"valid_secs": 900})), 100, 1);
    let paid = daemon.redeem(json!({"amount": 400, "coupons": [outside, inside[0]]})).expect(201);
    daemon.refund(&paid, 50).expect(201);
    assert_eq!(daemon.balance("shop"), 100);
    let external: Vec<_> =
        daemon.entries("shop").into_iter().filter(|it| it["external"] == true).collect();
    assert_eq!(movements(&external), [("redemption_refund", -50), ("redemption", 300)]);

    age_coupons(&daemon);
    daemon.await_coupon_books([0, 350, 250]);
    daemon.refund(&paid, 350).expect(201);
    assert_eq!(["alice", "bank", "bob", "shop"].map(|user| daemon.balance(user)), [100, 0, 0, 0]);
    let entries = daemon.entries("bank");
    assert_eq!(
        movements(&entries),
        [("coupon_expiry", 250), ("coupon_expiry", 250), ("send", -500)]
    );
    assert!(entries.iter().all(|it| it["external"] == true && it["payment_id"] == "pay-1"));
}

#[test]
fn a_checkout_whose_commit_is_cut_spends_once() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 1);
    for fault in [CommitFault::CutBefore, CommitFault::CutAfter] {
        let trap = proxy.at_commit("INTO redemptions", fault);
        daemon.redeem(json!({"amount": 30, "coupons": coupons})).expect(201);
        assert!(trap.is_sprung());
    }
    daemon.await_coupon_books([40, 60, 0]);
}

#[test]
fn a_checkout_takes_as_many_statements_for_one_coupon_as_for_a_thousand() {
    let server = PrivateMysql::start(&["--log-output=TABLE"]);
    let daemon = Setup::on(Database::on(&server)).start();
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 1, 1_300);
    daemon.await_coupon_books([1_300, 0, 0]);

    // A server logs a script whole or a statement at a time, so both are cut at their semicolons.
    let statements = |fields: Value, covered: i64| {
        server.execute("TRUNCATE mysql.general_log; SET GLOBAL general_log = 1").unwrap();
        assert_eq!(daemon.redeem(fields).expect(201)["covered"], covered);
        server.execute("SET GLOBAL general_log = 0").unwrap();
        let log =
            daemon.db().rows::<(u64, Vec<u8>)>("SELECT thread_id, argument FROM mysql.general_log");
        let log: Vec<_> =
            log.iter().map(|(id, text)| (*id, String::from_utf8_lossy(text))).collect();
        let thread = log.iter().find(|(_, text)| text.contains("INTO redemptions")).unwrap().0;
        let texts = log.iter().filter(|(id, _)| *id == thread).flat_map(|(_, it)| it.split(';'));
        // The feed's blocks are binary, and may hold a semicolon too.
        let verbs = ["BEGIN", "SELECT", "INSERT", "UPDATE", "REPLACE", "DELETE", "COMMIT"];
        let is_statement = |text: &&str| verbs.iter().any(|verb| text.starts_with(verb));
        let texts: Vec<_> = texts.map(str::trim).filter(is_statement).collect();
        let write = texts.iter().rposition(|text| text.contains("INTO redemptions")).unwrap();
        let begin = texts[..write].iter().rposition(|text| *text == "BEGIN").unwrap();
        texts[begin..].iter().position(|text| *text == "COMMIT").unwrap()
    };
    let for_one = statements(json!({"amount": 1, "coupons": coupons[..1]}), 1);
    assert_eq!(statements(json!({"amount": 100, "coupons": coupons[1..101]}), 100), for_one);
    assert_eq!(statements(json!({"amount": 5_000}), 1_000), for_one);
    daemon.await_coupon_books([199, 1_101, 0]);
}

#[test]
fn the_min_spends_used_on_one_bill_add_up_to_no_more_than_the_bill() {
    let daemon = Daemon::start();
    let coupons =
        daemon.win_coupons("bob", &daemon.template(json!({"min_spend": 10_000})), 2_000, 5);
    let small = daemon.template(json!({"min_spend": 3_000, "valid_secs": 9_000}));
    daemon.win_coupons("bob", &small, 7, 1);
    daemon.await_coupons("bob", &[2_000, 2_000, 2_000, 2_000, 2_000, 7]);
    let quote = |fields| {
        let body = json!({"user": "bob", "merchant": "shop"}).with(fields);
        daemon.post("/v1/redemptions?dry_run=true", body)
    };
    for (amount, covered) in [(9_999, 7), (10_000, 2_000), (20_000, 4_000), (25_000, 4_007)] {
        assert_eq!(quote(json!({"amount": amount})).expect(200)["covered"], covered, "{amount}");
    }
    let too_many = json!({"amount": 25_000, "coupons": coupons[..3]});
    quote(too_many.clone()).invalid("`min_spend`");
    daemon.redeem(too_many).invalid(coupons[2].as_str().unwrap());

    let named = json!({"amount": 25_000, "coupons": coupons[..2]});
    assert_eq!(daemon.redeem(named).expect(201)["covered"], 4_000);
    assert_eq!(daemon.redeem(json!({"amount": 10_000})).expect(201)["covered"], 2_000);
    daemon.await_coupon_books([4_007, 6_000, 0]);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_checkout_ends_even_if_its_coupon_cannot_be_posted() {
    let daemon = Daemon::start();
    daemon.win_coupons("bob", &daemon.template(json!({})), 100, 1);
    daemon.await_coupons("bob", &[100]);
    let coupon = daemon.coupons("bob")[0]["id"].clone();
    // The claim's entry stays, so posting the claim again does not bring the coupon back.
    daemon.db().execute("DELETE FROM coupons");

    let refusal = daemon.once().redeem(json!({"user": "bob", "amount": 60, "coupons": [coupon]}));
    assert!(refusal.expect(503).text("detail").contains("hongbao audit"));
    assert_eq!(daemon.db().int("SELECT COUNT(*) FROM redemptions"), 0);
}
