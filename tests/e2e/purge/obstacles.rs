//! What a purge refuses.

use super::*;

impl Deployment {
    /// Asserts that the days before 5 May are refused for this cause, and which day would work.
    #[track_caller]
    fn refuses(&self, more: &str, cause: &str, latest: &str) {
        let said = self.purge("2031-05-05", more).failure(cause);
        assert!(said.contains(&format!("works now is --before 2031-05-{latest}")), "{said}");
        assert_eq!(self.int("SELECT sealed_below + purged_below FROM retention"), 0);
    }
}

#[test]
fn what_is_open_is_named_with_the_latest_day_that_works() {
    let mut deployment = Deployment::start();
    let daemon = &deployment.daemon;
    let finished = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    daemon.claim(&finished, "li").ok();
    deployment.await_rest();

    deployment.go_to("2031-05-02T08:00:00Z");
    let daemon = &deployment.daemon;
    let open = daemon.fund_and_send(json!({"total": 50, "count": 5, "ttl_secs": 864_000}));
    let sale = daemon.open_sale(json!({"stock": 1, "ttl_secs": 864_000}));

    deployment.go_to("2031-05-03T08:00:00Z");
    let daemon = &deployment.daemon;
    let coupons =
        daemon.win_coupons("bob", &daemon.template(json!({"valid_secs": 400_000})), 100, 1);
    daemon.await_coupons("bob", &[100]);
    let hold = daemon.redeem(json!({"amount": 100, "hold_secs": 60})).expect(201);
    daemon.db().await_folded();
    deployment.refuses("", "2031-05-03 stays, because it is not over", "02");
    deployment.refuses("", &format!("redemption {} still holds", hold.text("id")), "02");
    daemon.post(&format!("/v1/redemptions/{}/confirm", hold.text("id")), Value::Null).expect(200);

    deployment.go_to("2031-05-05T08:00:00Z");
    let daemon = &deployment.daemon;
    deployment.refuses(
        "",
        &format!("2031-05-02 stays, because {} is still open", open.text("id")),
        "02",
    );
    daemon.cancel(&open).expect(200);
    deployment.refuses("", &format!("{} is still open", sale.text("id")), "02");
    daemon.post(&sale_path(&sale, "/cancel"), Value::Null).expect(200);
    deployment.await_rest();
    // It is spent, and a refund could still give it its value back.
    deployment.refuses("", &format!("coupon {} is still live", coupons[0].as_str().unwrap()), "03");

    // No daemon may finish these while the purge looks.
    deployment.daemon.kill();
    let (db, id) = (deployment.daemon.db(), finished.text("id"));
    for (table, row, cause) in [
        (
            "set_aside",
            format!("(id, part, version) VALUES ({id}, 0, 1)"),
            "a page that is not settled",
        ),
        (
            "outbox",
            format!("(at, entries, pages) VALUES (0, 1, '[[{id},0,1]]')"),
            "a page that is not settled",
        ),
        (
            "placements",
            "(id, at, pages) VALUES (1, 1935388800000, '')".into(),
            "has not reached its SET",
        ),
        (
            "amendments",
            format!(
                "(envelope, number, sender, total, body, due_at) VALUES ({id}, 1, 'alice', 5, '', 1)"
            ),
            "is not finished",
        ),
    ] {
        db.execute(&format!("INSERT INTO {table} {row}"));
        deployment.refuses("", cause, "01");
        db.execute(&format!("DELETE FROM {table}"));
    }
    deployment.purge("2031-05-03", "").success();
    deployment.passes_every_audit();
}

#[test]
fn what_is_unpaid_undelivered_or_unfolded_stays() {
    let mut deployment = Deployment::start();
    let daemon = &deployment.daemon;
    daemon.db().stop_folds();
    let terms = json!({"total": 5, "count": 1, "payment_id": "pay-1"});
    let share = daemon.claim(&daemon.send(terms).expect(201), "li").ok();
    let id = share.text("id");
    eventually_eq(|| daemon.list("/v1/events").len(), 3);

    deployment.go_to("2031-05-05T08:00:00Z");
    let report = |deployment: &Deployment, state: &str| {
        let results =
            deployment.daemon.post("/v1/payouts", json!({"items": [{"id": id, "state": state}]}));
        assert_eq!(results.expect(200)["results"][0]["state"], state);
    };
    deployment.refuses("--assume-paid", "the inbox is not folded", "01");
    deployment.daemon.db().resume_folds();
    deployment.await_rest();
    deployment.refuses("", &format!("payout {id} is not reported as paid"), "01");
    deployment.purge("2031-05-05", "--assume-paid --dry-run").success();

    // The receiver is a port of this test that never answers.
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let plain = deployment.daemon.setup.clone();
    deployment.daemon.setup = (plain.clone())
        .env("HONGBAO_WEBHOOK_URL", format!("http://{}/", receiver.local_addr().unwrap()))
        .env("HONGBAO_WEBHOOK_SECRET", "whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD");
    deployment.refuses("--assume-paid", "event 1 is not delivered", "01");
    deployment.purge("2031-05-05", "--webhook-retired").failure("is still set");
    deployment.daemon.restart();
    eventually("the webhook to be tried", || deployment.int("SELECT held_until FROM webhook") > 0);
    // The ledger knows of the webhook, even if the purge's own settings do not.
    deployment.daemon.setup = plain;
    deployment.daemon.restart();
    deployment.refuses("--assume-paid", "event 1 is not delivered", "01");
    deployment.purge("2031-05-05", "--assume-paid --webhook-retired --dry-run").success();

    deployment.daemon.post("/v1/admin/webhook", json!({"cursor": "3"})).expect(200);
    deployment.refuses("--assume-paid", &format!("payout {id} was skipped"), "01");
    report(&deployment, "failed");
    deployment.refuses("--assume-paid", &format!("payout {id} has failed"), "01");
    report(&deployment, "paid");
    deployment.purge("2031-05-05", "").success();
    assert_eq!(deployment.tables_with_history(), [""; 0]);
    deployment.passes_every_audit();

    // The daemon still has the envelope in memory, and an old report comes again.
    let old_report = json!({"items": [{"id": id, "state": "failed"}]});
    let answer = deployment.daemon.post("/v1/payouts", old_report).expect(200);
    assert_eq!(answer["results"][0]["code"], "not_found");
    assert!(deployment.daemon.list("/v1/payouts?state=failed").is_empty());
}

#[test]
fn a_late_payout_that_fails_after_one_purge_stops_the_next() {
    let mut deployment = Deployment::start();
    let terms = json!({"total": 5, "count": 1, "payment_id": "pay-1"});
    deployment.daemon.send(terms).expect(201);
    deployment.go_to("2031-05-03T08:00:00Z");
    deployment.await_rest();
    let events = deployment.daemon.list("/v1/events");
    let refund = events.iter().find(|event| event["kind"] == "refund").unwrap().text("id");
    deployment.go_to("2031-05-05T08:00:00Z");
    deployment.purge("2031-05-02", "--assume-paid").success();

    let report = |state| json!({"items": [{"id": refund, "state": state}]});
    deployment.daemon.post("/v1/payouts", report("failed")).expect(200);
    deployment.purge("2031-05-05", "--assume-paid").failure(&format!("payout {refund} has failed"));
    deployment.daemon.post("/v1/payouts", report("paid")).expect(200);
    deployment.purge("2031-05-05", "").success();
}

#[test]
fn a_sale_that_is_frozen_just_before_its_seal_does_not_stop_purges() {
    let mut deployment = Deployment::start();
    let sale = deployment.daemon.open_sale(json!({"stock": 1, "ttl_secs": 60}));
    deployment.go_to("2031-05-05T08:00:00Z");
    deployment.await_rest();

    let daemon = &deployment.daemon;
    daemon.post(&format!("/v1/admin/sales/{}/freeze", sale.text("id")), Value::Null).expect(200);
    deployment.refuses("", sale.text("id"), "01");
    // What a purge leaves if it had looked before the freeze.
    daemon.db().execute(&format!("UPDATE envelopes SET remaining_amount = {}", -1_i64 << 62));
    deployment.purge("2031-05-05", "").success();
    assert_eq!(deployment.tables_with_history(), [""; 0]);
    deployment.passes_every_audit();
}
