//! What callers see after a purge.

use super::*;

#[test]
fn the_books_stay_right_through_two_purges() {
    let (deployment, history) = Deployment::with_history();
    let (daemon, books) = (&deployment.daemon, deployment.books(MAY_2));
    assert!(
        deployment
            .purge("2031-05-02", "--assume-paid --dry-run")
            .success()
            .contains("can be purged")
    );
    assert!(!deployment.files().exists());
    daemon.show(&history.campaign);

    let Finished { stderr: progress, code, .. } = deployment.purge("2031-05-02", "--assume-paid");
    assert!(
        code == Some(0) && progress.contains("verifying") && progress.contains("removing"),
        "{progress}"
    );
    assert_eq!(deployment.books(MAY_2), books);
    assert_eq!(deployment.int("SELECT COUNT(DISTINCT id) FROM pages"), 1);
    deployment.passes_every_audit();
    assert!(deployment.purge("2031-05-02", "").success().contains("Nothing is left"));

    // The redemption that is kept still finds the coupons of the purged day, and their sponsor.
    let [purged, kept] = &history.redemptions;
    let before = daemon.balance("alice");
    daemon.refund(kept, 15).expect(201);
    assert_eq!(daemon.balance("alice"), before + 15);
    daemon.refund(purged, 1).refused(404, "not_found");
    daemon.deposit("li", 1);
    deployment.passes_every_audit();

    let mut deployment = deployment;
    deployment.go_to("2031-05-08T08:00:00Z");
    deployment.await_rest();
    let lifetimes = |daemon: &Daemon| {
        let summary = |user| daemon.get(&format!("/v1/users/{user}/summary")).expect(200);
        USERS.map(|user| (daemon.user(user), summary(user)))
    };
    let before = lifetimes(&deployment.daemon);
    deployment.daemon.run(&["archive", "--before", "2031-05-04"]).success();
    deployment.purge("2031-05-08", "--assume-paid").success();
    assert_eq!(lifetimes(&deployment.daemon), before);
    assert_eq!(deployment.tables_with_history(), [""; 0]);
    assert_eq!(deployment.folders(), ["before-2031-05-02", "before-2031-05-08"]);
    deployment.passes_every_audit();

    // A balance that only purged entries paid for can be spent.
    let daemon = &deployment.daemon;
    let envelope = daemon.send(json!({"sender": "early", "total": 30, "count": 1})).expect(201);
    daemon.claim(&envelope, "late").ok();
    daemon.await_balance("late", 60);
    deployment.passes_every_audit();
}

#[test]
fn nothing_purged_applies_again_and_no_read_of_it_looks_empty() {
    let (deployment, history) = Deployment::with_history();
    let (daemon, History { campaign, external, straddler, sale, order, .. }) =
        (&deployment.daemon, &history);
    // This daemon has them in memory when they go. The copy stands for a SET's old backup.
    daemon.show(campaign);
    daemon.show(straddler);
    daemon.stock(sale);
    daemon.db().execute("CREATE TABLE old_pages AS SELECT * FROM pages");
    deployment.purge("2031-05-02", "--assume-paid").success();
    let books = deployment.books(MAY_2);

    let deposit =
        daemon.post_keyed("/v1/users/alice/deposits", "deposit", json!({"amount": 5_000}));
    assert!(deposit.refused(422, "idempotency_conflict").text("detail").contains("purged"));
    let withdrawal = daemon.post_keyed("/v1/users/li/withdrawals", "refused", json!({"amount": 1}));
    assert!(withdrawal.refused(422, "idempotency_conflict").text("detail").contains("refused"));
    // None of these may get an answer after which the caller refunds the payment.
    for (key, changes) in [
        ("send", json!({})),
        ("other", json!({})),
        ("of a top-up", json!({"payment_id": "pay-2"})),
        ("impossible", json!({"count": 0})),
    ] {
        let answer = daemon.post_keyed("/v1/envelopes", key, external_send().with(changes));
        assert_eq!(answer.refused(409, "payment_used")["envelope"], external["id"], "{key}");
    }
    let top_up = json!({"add_total": 300, "add_count": 1, "payment_id": "pay-2"});
    daemon.post_keyed(&amendments(external), "top-up", top_up).refused(404, "not_found");
    let top_up = json!({"add_total": 30, "add_count": 1, "payment_id": "pay-3"});
    daemon.create(&amendments(straddler), top_up).refused(404, "not_found");

    assert!(daemon.claim(straddler, "newcomer").status >= 400);
    assert!(
        daemon.amend(order, "cancel").refused(404, "not_found").text("detail").contains("purged")
    );
    daemon
        .get(&format!("/v1/envelopes/{}/claims/u7", campaign.text("id")))
        .refused(404, "not_found");
    let sibling = daemon.sibling();
    for envelope in [campaign, external, straddler] {
        assert!(
            sibling
                .claim(envelope, "u7")
                .refused(404, "not_found")
                .text("detail")
                .contains("purged")
        );
    }
    assert_eq!(daemon.list("/v1/users/bob/orders"), [] as [Value; 0]);
    assert_eq!(daemon.list("/v1/envelopes?reference=r"), [] as [Value; 0]);
    assert!(!daemon.log().contains("frozen"), "{}", daemon.log());

    let first = deployment.int("SELECT MIN(first) FROM commits") - 1;
    for path in ["/v1/events".into(), format!("/v1/events?cursor={}", first - 1)] {
        daemon.get(&path).invalid(&format!("the lowest cursor is {first}"));
    }
    let kept = daemon.get(&format!("/v1/events?cursor={first}")).expect(200);
    let late = kept.array("items").iter().find(|event| event["user"] == "late").unwrap();
    assert_eq!((&late["envelope"], late.text("sender")), (&straddler["id"], "alice"));
    daemon.post("/v1/admin/webhook", json!({"cursor": "0"})).invalid("purged");
    assert_eq!(daemon.get("/v1/admin/webhook").expect(200)["cursor"], first.to_string());
    daemon.get("/v1/entries").invalid("is purged");
    for path in ["statement", "entries", "users/li/entries", "users/li/summary"] {
        for end in ["from", "to"] {
            daemon.get(&format!("/v1/{path}?{end}=2031-05-01T12:00:00Z")).invalid("is purged");
        }
    }

    daemon.db().execute("INSERT IGNORE INTO pages SELECT * FROM old_pages");
    daemon.db().execute(SETTLE_EVERY_PAGE_AGAIN);
    deployment.await_rest();
    assert_eq!(deployment.books(MAY_2), books);
    deployment.passes_every_audit();
}

#[test]
fn days_that_share_a_partition_go_row_by_row_from_every_set() {
    let server = PrivateMysql::start(&[]);
    server.stop_clock_at("2031-05-01T08:00:00Z");
    let (ledger, other) = (Database::on(&server), Database::on(&server));
    let sets = format!("{},{}", ledger.url(), other.url());
    let daemon = Setup::on(ledger).env("HONGBAO_SETS", sets).start();
    let mut deployment = Deployment { daemon, dir: scratch_dir(), server };
    // As after a long stop of the daemons, the partition of 3 May takes the days before it too.
    for db in [deployment.daemon.db(), &other] {
        db.execute("ALTER TABLE envelopes DROP PARTITION d22400, d22401");
        db.execute("ALTER TABLE pages DROP PARTITION d22400, d22401");
    }
    // One user has more entries than one transaction removes, and than a summary reads at once.
    for next_day in ["2031-05-02T08:00:00Z", "2031-05-03T08:00:00Z", "2031-05-06T08:00:00Z"] {
        let daemon = &deployment.daemon;
        let terms = json!({"total": 1_500, "count": 1_500, "attempts": 1_500, "max_wins": 1_500});
        let won = daemon.fund_and_send(terms);
        let claim =
            |n| json!({"envelope": won["id"], "token": won["token"], "user": "li", "attempt": n});
        Vec::from_iter((1..=1_500).map(claim))
            .chunks(500)
            .for_each(|batch| _ = daemon.claim_batch(batch));
        // Each campaign may go to any SET.
        eventually("each SET to have a part of this day", || {
            let campaign = daemon.fund_and_send(json!({"total": 80, "count": 8, "parts": 4}));
            daemon.claim_many(&campaign, 0..8);
            let today =
                format!("SELECT COUNT(*) FROM pages WHERE id >> 48 = {} >> 48", won.text("id"));
            daemon.db().int(&today) > 0 && other.int(&today) > 0
        });
        deployment.go_to(next_day);
    }
    eventually_eq(|| deployment.daemon.get("/v1/statement").expect(200).int("closing"), 0);
    eventually_eq(|| other.int("SELECT COUNT(*) FROM envelopes WHERE due_at IS NOT NULL"), 0);
    eventually_eq(|| other.int("SELECT COUNT(*) FROM outbox"), 0);
    deployment.await_rest();
    let summary = || deployment.daemon.get("/v1/users/li/summary").expect(200);
    let before = summary();
    assert_eq!(before["received"], json!({"count": 4_500, "amount": 4_500}));
    let pages_from = |table: &str, day: i64| {
        let id = hongbao::domain::Id::first_of_day(day);
        let count = format!("SELECT COUNT(*) FROM {table} WHERE id >= {id}");
        [deployment.daemon.db(), &other].map(|db| db.int(&count))
    };
    let [from_may_2, from_may_3] = [22_401, 22_402].map(|day| pages_from("pages", day));

    deployment.purge("2031-05-02", "").success();
    assert_eq!((pages_from("pages", 0), summary()), (from_may_2, before.clone()));
    deployment.daemon.run(&["archive", "--before", "2031-05-04"]).success();
    deployment.purge("2031-05-03", "").success();
    assert_eq!((pages_from("pages_d22402", 0), summary()), (from_may_3, before));
    assert_eq!(
        deployment.int("SELECT COUNT(*) FROM entry_rows WHERE user = 'li' AND kind = 4"),
        1_500
    );
    deployment.passes_every_audit();
}

#[test]
fn the_documented_steps_run() {
    let (deployment, _) = Deployment::with_history();
    let script = code_blocks(include_str!("../../../docs/retention.md"), "sh").concat();
    let script = script.replace("/var/lib/hongbao/purged", deployment.files().to_str().unwrap());
    let printed = run(deployment.daemon.setup.shell(&script)).success();
    assert!(
        printed.contains("are purged") && printed.contains("The money rules hold"),
        "{printed}"
    );
}
