//! A ledger that goes back to an earlier state, with or without its SETs.

use std::collections::BTreeSet;

use crate::support::*;

const REUSED_IDS: &str = r#"hongbao_alarms_total{kind="reused_id"}"#;

/// A copy of every table, from which a database can be put back while its daemons run.
struct Snapshot<'a> {
    of: &'a Database,
    copy: &'a Database,
    tables: Vec<String>,
}

impl<'a> Snapshot<'a> {
    fn take(of: &'a Database, copy: &'a Database) -> Self {
        // The tables are copied one by one, so no fold may be on its way.
        of.await_folded();
        let tables: Vec<String> = of.rows(
            "SELECT table_name FROM information_schema.tables \
             WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'",
        );
        for table in &tables {
            of.execute(&format!("CREATE TABLE {}.{table} AS SELECT * FROM {table}", copy.name));
        }
        Self { of, copy, tables }
    }

    fn restore(&self) {
        let copy = &self.copy.name;
        let put_back = |table| {
            format!("DELETE FROM {table}; INSERT INTO {table} SELECT * FROM {copy}.{table};")
        };
        let tables: String = self.tables.iter().map(put_back).collect();
        let script = format!("BEGIN; SELECT id FROM writers FOR UPDATE; {tables} COMMIT");
        eventually("the restore", || self.of.session().try_rows::<u8>(&script).is_ok());
    }
}

fn await_placed(daemon: &Daemon) {
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM placements"), 0);
}

/// The audit reports what the ledger lost, and nothing about what was made afterwards.
#[track_caller]
fn assert_audit_blames_only(daemon: &Daemon, lost: &[Value]) {
    let report = daemon.run(&["audit", "--json"]).stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    for found in report.array("discrepancies") {
        let is_lost = lost.iter().any(|it| found.to_string().contains(it.text("id")));
        assert!(is_lost, "{found}");
    }
}

#[test]
fn what_is_made_under_an_id_that_a_set_has_gets_a_fresh_one() {
    let (set, copy) = (Database::without_tables(), Database::without_tables());
    let mut daemon = Setup::fresh().env("HONGBAO_SETS", set.url()).start();
    daemon.deposit("bob", 100);
    let template = daemon.template(json!({}));
    let ledger = daemon.setup.db.clone();
    let snapshot = Snapshot::take(&ledger, &copy);
    let old = json!({"total": 7, "count": 1, "payment_id": "old"});

    for (parts, terms, is_restarted) in [
        (1, json!({}), false),
        (1, json!({"payment_id": "new", "coupon_template": template}), true),
        (1, json!({}), true),
        (2, json!({}), true),
    ] {
        // Each round begins with serials that no earlier one has used.
        copy.execute(
            "UPDATE counters SET serial = serial + 1000, campaign_serial = campaign_serial + 1000",
        );
        snapshot.restore();
        let old = old.with(json!({"parts": parts, "count": parts}));
        let lost =
            [daemon.send(old.clone()), daemon.send(old.with(json!({"payment_id": "older"})))]
                .map(|reply| reply.expect(201));
        await_placed(&daemon);
        snapshot.restore();
        if is_restarted {
            daemon.restart();
        }

        let alarms = daemon.metric(REUSED_IDS);
        let terms = terms.with(
            json!({"sender": "bob", "total": 60, "count": 2, "split": "equal", "parts": parts}),
        );
        let send = || daemon.post_keyed("/v1/envelopes", "new", terms.clone()).expect(201);
        let sent = send();
        assert!(lost.iter().all(|old| old["id"] != sent["id"]), "{sent}");
        assert_eq!(send(), sent);
        assert_eq!(daemon.metric(REUSED_IDS), alarms + 1.0);
        assert_eq!(daemon.show(&sent)["total"], 60);
        assert_eq!(daemon.show(&lost[0])["total"], 7);
        assert_eq!(daemon.entries("bob")[0]["envelope"], sent["id"]);
        assert_eq!(daemon.list("/v1/events")[1]["envelope"], sent["id"]);

        assert_eq!(daemon.claim(&sent, "carol").ok()["amount"], 30);
        if terms["payment_id"].is_string() {
            assert_eq!(daemon.send(terms).refused(409, "payment_used")["envelope"], sent["id"]);
            daemon.await_coupons("carol", &[30]);
            assert_eq!(daemon.db().int("SELECT envelope FROM sponsors").to_string(), sent["id"]);
        } else {
            daemon.cancel(&sent).expect(200);
            daemon.await_balance("carol", 30);
            daemon.await_balance("bob", 70);
        }
        eventually_eq(|| set.int("SELECT COUNT(*) FROM outbox"), 0);
        await_placed(&daemon);
    }
}

#[test]
fn a_new_envelope_is_not_taken_for_one_that_only_memory_still_has() {
    let (daemon, copy) = (Daemon::start(), Database::without_tables());
    let snapshot = Snapshot::take(daemon.db(), &copy);
    let send = |total| daemon.send(json!({"total": total, "count": 1, "payment_id": "paid"}));
    daemon.claim(&send(7).expect(201), "bob").ok();
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    snapshot.restore();
    assert_eq!(daemon.claim(&send(9).expect(201), "bob").ok()["amount"], 9);
    assert_eq!(daemon.metric(REUSED_IDS), 1.0);
}

#[test]
fn sales_and_bundles_get_fresh_ids_too() {
    let (set, copy) = (Database::without_tables(), Database::without_tables());
    let setup = Setup::fresh().env("HONGBAO_SETS", set.url());
    let mut daemon = setup.start();
    let snapshot = Snapshot::take(&setup.db, &copy);
    let mut lost = vec![daemon.open_sale(json!({"stock": 1}))];
    await_placed(&daemon);
    snapshot.restore();
    daemon.restart();
    let sale = daemon.open_sale(json!({"stock": 9}));
    assert_eq!(daemon.stock(&sale), [9, 0, 0]);
    daemon.order(&sale, "bob").ok();
    eventually_eq(|| daemon.sale_events(&sale).len(), 1);
    await_placed(&daemon);

    let copy = Database::without_tables();
    let snapshot = Snapshot::take(&setup.db, &copy);
    let send =
        |api: &Api, total| api.send(json!({"total": total, "count": 1, "payment_id": fresh_key()}));
    lost.extend((0..8).map(|_| send(&daemon, 1).expect(201)));
    await_placed(&daemon);
    snapshot.restore();
    daemon.restart();
    // While the ledger is locked, the sends gather into one batch.
    let mut lock = daemon.db().session();
    lock.execute("BEGIN; SELECT id FROM counters FOR UPDATE");
    let sent = std::thread::scope(|scope| {
        let sends = scope.spawn(|| at_once(32, |_| send(&daemon, 5).expect(201)));
        eventually("a batch to wait", || daemon.log().contains("did not take a batch"));
        lock.execute("ROLLBACK");
        sends.join().unwrap()
    });
    let ids: BTreeSet<_> = sent.iter().chain(&lost).map(|it| it.text("id")).collect();
    assert_eq!(ids.len(), sent.len() + lost.len());
    assert!(set.int("SELECT COUNT(*) FROM envelopes WHERE state = 5") > 0);
    sent.iter().for_each(|envelope| assert_eq!(daemon.claim(envelope, "bob").ok()["amount"], 5));
    assert_audit_blames_only(&daemon, &lost);
}

#[test]
fn another_daemon_renumbers_a_campaign_of_which_only_the_second_set_has_the_old_parts() {
    let (second, copy) = (Database::without_tables(), Database::without_tables());
    let (setup, proxy) = (Setup::fresh(), Proxy::to(second.port));
    let sets = |url| format!("{},{url}", setup.db.url());
    let mut daemon = setup.clone().env("HONGBAO_SETS", sets(second.url_at(proxy.port()))).start();
    let terms = json!({"sender": "bob", "total": 8, "count": 8, "parts": 2, "payment_id": "paid"});
    let snapshot = Snapshot::take(&setup.db, &copy);
    let lost = eventually_some("a campaign on both SETs", || {
        snapshot.restore();
        second.execute("DELETE FROM pages; DELETE FROM envelopes");
        daemon.restart();
        let sent = daemon.send(terms.clone()).expect(201);
        await_placed(&daemon);
        (setup.db.int("SELECT COUNT(*) FROM envelopes") == 1).then_some(sent)
    });

    // The second SET does not answer, so the send stops after the ledger's commit.
    let terms = terms.with(json!({"total": 80, "split": "equal"}));
    eventually("a send under the same id", || {
        snapshot.restore();
        proxy.set_down(false);
        daemon.restart();
        proxy.set_down(true);
        daemon.once().post_keyed("/v1/envelopes", "new", terms.clone());
        daemon.kill();
        setup.db.int(&format!("SELECT COUNT(*) FROM orders WHERE id = {}", lost.text("id"))) == 1
    });

    let other = setup.clone().env("HONGBAO_SETS", sets(second.url())).serve();
    await_placed(&other);
    assert_eq!(other.metric(REUSED_IDS), 1.0);
    let sent = other.post_keyed("/v1/envelopes", "new", terms).expect(201);
    assert_eq!(amounts(&other.claim_many(&sent, 0..8)), [10; 8]);
    assert_eq!(setup.db.rows::<u64>("SELECT id FROM envelopes").len(), 1);
    assert_audit_blames_only(&other, &[lost]);
}

#[test]
fn an_id_of_an_archived_day_is_not_used_again() {
    let server = PrivateMysql::start(&[]);
    let [ledger, set, copy] = [(); 3].map(|()| Database::on(&server));
    server.stop_clock_at("2031-05-01T08:00:00Z");
    let setup = Setup::on(ledger).env("HONGBAO_SETS", set.url());
    let mut daemon = setup.start();
    let snapshot = Snapshot::take(&setup.db, &copy);
    let terms = json!({"total": 7, "count": 1, "payment_id": "paid"});
    let lost = daemon.send(terms.clone()).expect(201);
    daemon.claim(&lost, "bob").ok();
    server.stop_clock_at("2031-05-02T08:00:00Z");
    daemon.restart();
    eventually("the day to be archived", || {
        daemon.run(&["archive", "--before", "2031-05-02"]).success().contains("05-01 archived")
    });

    daemon.kill();
    snapshot.restore();
    server.stop_clock_at("2031-05-01T08:00:00Z");
    daemon.restart();
    let sent = daemon.send(terms.with(json!({"total": 9}))).expect(201);
    assert_eq!(daemon.claim(&sent, "bob").ok()["amount"], 9);
    assert_eq!(daemon.show(&lost)["total"], 7);
}
