//! The audit passes sound books, also under traffic, and names each kind of tampering.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::support::*;

/// The report, whichever way it came out.
#[track_caller]
fn audit(setup: &Setup) -> Value {
    let finished = setup.run(&["audit", "--json"]);
    let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    assert_eq!(finished.code, Some(i32::from(report["ok"] != true)), "{report}");
    report
}

#[track_caller]
fn assert_sound(setup: &Setup) -> Value {
    let report = audit(setup);
    assert_eq!(report["discrepancies"], json!([]));
    report["checked"].clone()
}

fn await_settled(set: &Database) {
    eventually_eq(|| set.int("SELECT COUNT(*) FROM outbox"), 0);
}

/// Runs each script, which changes one table, and undoes it again. Some discrepancy must have the
/// field and value that follow it.
#[track_caller]
pub fn tamper(setup: &Setup, db: &Database, cases: &[(&str, String, &str, &str)]) {
    assert_sound(setup);
    for (table, script, field, named) in cases {
        db.execute(&format!("CREATE TABLE kept AS SELECT * FROM {table}; {script}"));
        let report = audit(setup);
        let names = |found: &Value| found[field].as_str().is_some_and(|text| text.contains(named));
        assert!(report.array("discrepancies").iter().any(names), "{script}: {report:#}");
        db.execute(&format!(
            "DELETE FROM {table}; INSERT INTO {table} SELECT * FROM kept; DROP TABLE kept"
        ));
    }
    assert_sound(setup);
}

/// Settled books with a little of everything, and a daemon that has stopped.
struct Books {
    setup: Setup,
    envelope: String,
    sale: String,
}

impl Books {
    fn new() -> Self {
        let mut daemon = Daemon::start();
        let books = Self::write(&daemon);
        daemon.db().await_folded();
        daemon.terminate();
        books
    }

    /// The same, with every entry still in the inbox.
    fn unfolded() -> Self {
        let mut daemon = Daemon::start();
        daemon.db().stop_folds();
        let books = Self::write(&daemon);
        daemon.terminate();
        books
    }

    fn write(daemon: &Daemon) -> Self {
        daemon.deposit("dora", 77);
        daemon.create("/v1/users/dora/withdrawals", json!({"amount": 7})).expect(201);
        daemon.send(json!({"sender": "nobody", "total": 5, "count": 1})).expect(409);
        let envelope = daemon.fund_and_send(json!({"total": 500, "count": 5, "split": "equal"}));
        for user in ["bob", "carol", "dan"] {
            daemon.claim(&envelope, user).ok();
        }
        daemon.cancel(&envelope).expect(200);
        let paid = daemon.send(json!({"total": 9, "count": 2, "payment_id": "pay-1"})).expect(201);
        daemon.claim_many(&paid, 0..2);
        let sale = daemon.open_sale(json!({"stock": 3}));
        daemon.amend(&daemon.order(&sale, "erin").ok(), "confirm").expect(200);
        await_settled(daemon.db());
        eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM placements"), 0);
        let [envelope, sale] = [envelope, sale].map(|made| made.text("id").to_owned());
        Self { setup: daemon.setup.clone(), envelope, sale }
    }

    #[track_caller]
    fn tamper(&self, cases: &[(&str, String, &str, &str)]) {
        tamper(&self.setup, &self.setup.db, cases);
    }
}

#[test]
fn sound_books_pass_and_are_counted() {
    let Books { setup, .. } = Books::new();
    let checked = assert_sound(&setup);
    let counts = ["envelopes", "sales", "claims", "entries", "events", "unsettled"];
    assert_eq!(counts.map(|name| checked.int(name)), [2, 1, 5, 11, 14, 0]);
    assert!(setup.run(&["audit"]).success().contains("The money rules hold"));

    let wrong = setup.env("HONGBAO_SECRET", "x".repeat(32)).run(&["audit"]);
    assert_eq!(wrong.code, Some(2));
    wrong.failure("another secret");
}

#[test]
fn pages_and_rows_that_were_tampered_with_are_named() {
    let books = Books::new();
    let (id, sale) = (books.envelope.as_str(), books.sale.as_str());
    let of = |table, script: &str| (table, format!("{script} id = {id}"), "envelope", id);
    let of_sale = |table, script: &str| (table, format!("{script} id = {sale}"), "sale", sale);
    books.tamper(&[
        of("pages", "UPDATE pages SET body = REPLACE(body, 'bob', 'eve') WHERE"),
        of("pages", "DELETE FROM pages WHERE version = 2 AND"),
        of("pages", "DELETE FROM pages WHERE version = 4 AND"),
        of("pages", "DELETE FROM pages WHERE"),
        of(
            "pages",
            "INSERT INTO pages SELECT id, part, 5, format, key_id, previous, mac, body FROM kept \
             WHERE version = 1 AND",
        ),
        of("envelopes", "UPDATE envelopes SET remaining_amount = 1 WHERE"),
        of("envelopes", "UPDATE envelopes SET state = 0 WHERE"),
        of("envelopes", "UPDATE envelopes SET version = version - 1 WHERE"),
        of("envelopes", "UPDATE envelopes SET part = 1 WHERE"),
        of("envelopes", "DELETE FROM envelopes WHERE"),
        of_sale("envelopes", "UPDATE envelopes SET remaining_count = 3 WHERE"),
        of_sale("pages", "DELETE FROM pages WHERE version = 1 AND"),
    ]);

    let db = &books.setup.db;
    db.execute("DELETE FROM pages; DELETE FROM envelopes");
    let output = books.setup.run(&["audit"]).failure(&format!("envelope {id}: "));
    assert!(output.contains(&format!("sale {sale}: ")), "{output}");
}

#[test]
fn entries_and_balances_that_were_tampered_with_are_named() {
    let books = Books::new();
    let id = books.envelope.as_str();
    let of = |table, script: &str, user| (table, format!("{script} user = '{user}'"), "user", user);
    books.tamper(&[
        of("entry_rows", "UPDATE entry_rows SET amount = amount + 1 WHERE", "bob"),
        of("entry_rows", "UPDATE entry_rows SET at = at + 1 WHERE", "bob"),
        of("entry_rows", "UPDATE entry_rows SET kind = 99 WHERE", "bob"),
        of("entry_rows", "UPDATE entry_rows SET slot = 5000 WHERE", "bob"),
        of("entry_rows", "UPDATE entry_rows SET event = 1000000 WHERE", "bob"),
        of("entry_rows", "UPDATE entry_rows SET reference = 'x' WHERE", "dora"),
        of("entry_rows", "DELETE FROM entry_rows WHERE", "dan"),
        of("entry_rows", "DELETE FROM entry_rows WHERE kind = 5 AND", "alice"),
        of("entry_rows", "DELETE FROM entry_rows WHERE kind = 1 AND", "dora"),
        of(
            "entry_rows",
            "UPDATE entry_rows SET event = 1 WHERE user = 'bob'; \
             INSERT INTO entry_rows SELECT * FROM kept WHERE",
            "bob",
        ),
        ("entry_rows", "DELETE FROM entry_rows WHERE kind = 3".into(), "envelope", id),
        of("wallet_rows", "UPDATE wallet_rows SET balance = balance + 1 WHERE", "carol"),
        of("wallet_rows", "UPDATE wallet_rows SET received_count = 2 WHERE", "carol"),
        of("wallet_rows", "UPDATE wallet_rows SET slot = slot + 1 WHERE", "carol"),
        of("wallet_rows", "DELETE FROM wallet_rows WHERE", "carol"),
        (
            "wallet_rows",
            "INSERT INTO wallet_rows VALUES (1, 'zed', 5, 0, 0, 0, 0)".into(),
            "user",
            "zed",
        ),
        ("posted", format!("DELETE FROM posted WHERE log = {id}"), "user", "carol"),
        // One range, of seat 0, from the refund to the second claim.
        (
            "posted",
            format!("UPDATE posted SET ranges = x'01000002' WHERE log = {id}"),
            "user",
            "dan",
        ),
        (
            "flow_rows",
            "UPDATE flow_rows SET claimed = 0 WHERE size_ms = 1".into(),
            "problem",
            "statement",
        ),
    ]);
}

#[test]
fn a_changed_missing_or_doubled_credit_in_the_inbox_is_named() {
    let books = Books::unfolded();
    assert_eq!(assert_sound(&books.setup).int("unfolded"), 11);
    let of_bob = "WHERE slot = CRC32('bob') % 1024";
    // In a block, a cash claim of 100 follows its user's name as these three bytes.
    let changed =
        "UPDATE inbox SET body = REPLACE(body, CONCAT('bob', x'00c801'), CONCAT('bob', x'00ca01'))";
    let doubled = format!(
        "INSERT INTO commits SELECT batch + 1000000, version, first, NULL, at FROM commits \
           WHERE batch = (SELECT batch FROM kept {of_bob}); \
         INSERT INTO inbox SELECT slot, is_applied, batch + 1000000, start, count, body FROM kept {of_bob}"
    );
    for (script, problem) in [
        (changed.into(), "was changed"),
        (format!("DELETE FROM inbox {of_bob}"), "is missing"),
        (doubled, "is doubled"),
    ] {
        let line = format!("envelope {}, user \"bob\": an entry {problem}", books.envelope);
        books.setup.db.execute(&format!("CREATE TABLE kept AS SELECT * FROM inbox; {script}"));
        books.setup.run(&["audit"]).failure(&line);
        books
            .setup
            .db
            .execute("DELETE FROM inbox; INSERT INTO inbox SELECT * FROM kept; DROP TABLE kept");
    }
    books.tamper(&[
        ("inbox", format!("UPDATE inbox SET is_applied = 1 {of_bob}"), "user", "bob"),
        ("inbox", format!("UPDATE inbox SET slot = slot + 1 {of_bob}"), "user", "bob"),
        ("inbox", format!("UPDATE inbox SET body = 'x' {of_bob}"), "problem", "is malformed"),
    ]);
}

#[test]
fn an_inbox_row_that_comes_back_after_its_fold_is_named_and_holds_up_no_other() {
    let Books { setup, .. } = Books::unfolded();
    setup.db.execute("CREATE TABLE kept AS SELECT * FROM inbox WHERE slot = CRC32('bob') % 1024");
    setup.db.resume_folds();
    let daemon = setup.serve();
    setup.db.await_folded();
    setup.db.execute("INSERT INTO inbox SELECT * FROM kept");
    setup.run(&["audit"]).failure("user \"bob\": an entry is doubled");

    daemon.claim_many(&daemon.fund_and_send(json!({"total": 50, "count": 50})), 0..50);
    eventually_eq(|| setup.db.int("SELECT SUM(balance) FROM wallets WHERE user LIKE 'u%'"), 50);
    assert!(daemon.metric(r#"hongbao_alarms_total{kind="bad_inbox_row"}"#) > 0.0);
    assert_eq!(setup.db.int("SELECT balance FROM wallets WHERE user = 'bob'"), 100);
}

#[test]
fn orders_and_events_that_were_tampered_with_are_named() {
    let books = Books::new();
    let (id, sale) = (books.envelope.as_str(), books.sale.as_str());
    let of = |table, script: &str| (table, format!("{script} id = {id}"), "envelope", id);
    let doubled = "INSERT INTO orders SELECT CONCAT(idempotency_key, '!'), fingerprint, status, \
        answer, id, NULL, placement, NULL, batch FROM kept WHERE";
    let rewrite = |from, to| format!("UPDATE feed SET body = REPLACE(body, {from}, {to})");
    books.tamper(&[
        of("orders", "UPDATE orders SET answer = REPLACE(answer, ':500,', ':501,') WHERE"),
        of("orders", "UPDATE orders SET payment_id = 'pay-2' WHERE"),
        of("orders", "DELETE FROM orders WHERE"),
        of("orders", doubled),
        ("orders", format!("{doubled} answer LIKE '%:77}}'"), "user", "dora"),
        ("orders", "DELETE FROM orders WHERE answer LIKE '%:70}'".into(), "user", "dora"),
        ("orders", format!("DELETE FROM orders WHERE id = {sale}"), "sale", sale),
        ("feed", rewrite("'bob'", "'eve'"), "envelope", id),
        // Dora's deposit of 77 becomes 78, and Erin's confirmation becomes a cancellation.
        ("feed", rewrite("x'01019a01'", "x'01019c01'"), "user", "dora"),
        ("feed", rewrite("CONCAT('erin', x'0202')", "CONCAT('erin', x'0203')"), "sale", sale),
        ("feed", "DELETE FROM feed WHERE INSTR(body, 'carol')".into(), "envelope", id),
        ("commits", "DELETE FROM commits WHERE last = 14".into(), "problem", "lacks events"),
        (
            "commits",
            "INSERT INTO commits VALUES (1, 1, 15, 15, 1)".into(),
            "problem",
            "never posted",
        ),
    ]);
}

#[test]
fn an_archived_day_is_checked_at_each_step_of_its_move() {
    let Books { setup, envelope, .. } = Books::new();
    let checked = assert_sound(&setup);
    setup.db.execute(&format!(
        "CREATE TABLE envelopes_d1 LIKE envelopes; CREATE TABLE pages_d1 LIKE pages; \
         INSERT INTO archives VALUES (1, {envelope}, {envelope})"
    ));
    for table in ["envelopes", "pages"] {
        assert_eq!(assert_sound(&setup), checked);
        let its = format!("FROM {table} WHERE id = {envelope}");
        setup.db.execute(&format!("INSERT INTO {table}_d1 SELECT * {its}; DELETE {its}"));
    }
    assert_eq!(assert_sound(&setup), checked);
    setup.db.execute("DELETE FROM pages_d1 WHERE version = 1");
    setup.run(&["audit"]).failure(&format!("envelope {envelope}: at version 1"));
}

#[test]
fn a_claim_that_settlement_lost_is_not_taken_for_one_on_its_way() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 10, "count": 2}));
    let mut settler = daemon.db().session();
    settler.execute("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE");
    daemon.claim(&envelope, "bob").ok();
    assert_eq!(assert_sound(&daemon.setup).int("unsettled"), 1);

    daemon.db().execute("DELETE FROM outbox");
    let output = daemon.run(&["audit"]).failure("none is on its way");
    assert!(output.contains(&format!("envelope {}, user \"bob\"", envelope.text("id"))));
}

#[test]
fn coupons_add_up_and_tampering_with_them_is_named() {
    let mut daemon = Daemon::start();
    let lasting = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 2);
    let paid = daemon.redeem(json!({"amount": 150, "coupons": lasting})).expect(201);
    daemon.refund(&paid, 30).expect(201);

    let brief = daemon.win_coupons("bob", &daemon.template(json!({})), 50, 1);
    let late = daemon.redeem(json!({"amount": 20, "coupons": brief})).expect(201);
    daemon.db().execute("UPDATE coupons SET expires_at = 1, due_at = 1 WHERE amount = 50");
    daemon.await_coupon_books([80, 140, 30]);
    assert_eq!(daemon.refund(&late, 5).expect(201).int("expired"), 5);
    await_settled(daemon.db());
    daemon.terminate();

    let id = lasting[0].as_str().unwrap().split('-').next().unwrap();
    let of = |script: &str| ("coupons", format!("{script} position = 2"), "envelope", id);
    let of_redemption = |script: &str| ("redemptions", script.into(), "order", paid.text("id"));
    tamper(
        &daemon.setup,
        daemon.db(),
        &[
            of("UPDATE coupons SET remaining = remaining + 1 WHERE"),
            of("UPDATE coupons SET remaining = remaining - 1, returned = 1 WHERE"),
            of("UPDATE coupons SET user = 'eve' WHERE"),
            of("DELETE FROM coupons WHERE"),
            of_redemption("UPDATE redemptions SET refunded = 0"),
            of_redemption("UPDATE redemptions SET merchant = 'eve'"),
            of_redemption("DELETE FROM redemptions"),
        ],
    );
}

#[test]
fn tables_longer_than_one_read_pass_and_a_fault_deep_in_them_is_named() {
    let mut daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 100_000, "count": 18_000}));
    daemon.claim_many(&envelope, 0..18_000);
    await_settled(daemon.db());
    daemon.db().await_folded();
    daemon.terminate();
    assert_eq!(assert_sound(&daemon.setup).int("claims"), 18_000);
    daemon.db().execute(
        "UPDATE wallet_rows SET balance = 0 WHERE user = 'u17000'; \
         UPDATE entry_rows SET at = 0 WHERE user = 'u9999'",
    );
    let output = daemon.run(&["audit"]).failure("user \"u17000\": the balance is 0");
    let named = format!("envelope {}, user \"u9999\": an entry was changed", envelope.text("id"));
    assert!(output.contains(&named), "{output}");
}

#[test]
fn traffic_over_several_sets_raises_no_alarm() {
    const AUDITS: usize = 6;
    let sets = [(); 2].map(|()| Database::fresh());
    let setup = Setup::fresh().env("HONGBAO_SETS", format!("{},{}", sets[0].url(), sets[1].url()));
    let daemon = setup.start();
    let (template, is_done) = (daemon.template(json!({"valid_secs": 2})), AtomicBool::new(false));
    let round = |worker: usize| match worker {
        1 => {
            // One part's users take the whole budget, so it keeps moving.
            let campaign = daemon.fund_and_send(json!({"total": 900, "count": 90, "parts": 4}));
            let users = (0..).map(|n| format!("c{n}"));
            let is_first =
                |user: &String| user.parse::<hongbao::domain::UserId>().unwrap().part(4) == 0;
            users
                .filter(is_first)
                .take(60)
                .for_each(|user| _ = daemon.claim(&campaign, &user).ok());
            daemon.cancel(&campaign).expect(200);
        }
        2 => {
            let terms = json!({"sender": "sam", "total": 50, "count": 9, "ttl_secs": 1});
            daemon.claim_many(&daemon.fund_and_send(terms.clone()), 0..5);
            let sale = daemon.open_sale(json!({"stock": 2, "hold_secs": 1}));
            daemon.order(&sale, "erin").ok();
            daemon.deposit("sam", 16 * 50);
            let bundled = at_once(16, |_| daemon.send(terms.clone()).expect(201));
            bundled.iter().for_each(|envelope| _ = daemon.claim_many(envelope, 0..2));
        }
        _ => {
            let terms =
                json!({"sender": "sue", "total": 20, "count": 2, "coupon_template": template});
            let share = daemon.claim(&daemon.fund_and_send(terms), "bob").ok();
            let paid = daemon.redeem(json!({"amount": 2, "coupons": [share["coupon"]]}));
            if paid.status == 201 {
                daemon.refund(&paid.body, 1).expect(201);
            }
        }
    };
    let reports = at_once(4, |worker| {
        if worker > 0 {
            round(worker);
            while !is_done.load(Relaxed) {
                round(worker);
            }
            return Vec::new();
        }
        let reports = (0..AUDITS).map(|_| setup.run(&["audit"])).collect();
        is_done.store(true, Relaxed);
        reports
    });
    reports.into_iter().flatten().for_each(|report| _ = report.success());
    assert!(assert_sound(&setup).int("claims") > 60);

    // Until then the first campaign counts as being on its way, and may lack a part.
    eventually_eq(|| setup.db.int("SELECT COUNT(*) FROM placements"), 0);
    let set = sets.iter().find(|set| set.int("SELECT COUNT(*) FROM pages WHERE part = 1") > 0);
    let id = set.unwrap().int("SELECT MIN(id) FROM pages WHERE part = 1");
    set.unwrap().execute("DELETE FROM pages WHERE part = 1; DELETE FROM envelopes WHERE part = 1");
    setup.run(&["audit"]).failure(&format!("envelope {id}: in part 1"));
}

#[test]
fn an_envelope_on_its_way_to_its_set_raises_no_alarm() {
    let (setup, proxy) = Setup::fresh().proxied();
    let mut daemon = setup.start();
    let trap = proxy.at_commit("INSERT INTO envelopes", CommitFault::Hold);
    let terms = json!({"sender": "alice", "total": 5, "count": 1, "payment_id": "pay-1"});
    let api = daemon.once();
    let sender = std::thread::spawn(move || {
        let headers = [("Idempotency-Key", "send")];
        api.try_request("POST", "/v1/envelopes", &headers, terms.to_string().as_bytes()).ok();
    });
    trap.await_sprung();
    daemon.kill();
    sender.join().unwrap();
    assert_eq!(assert_sound(&setup).int("envelopes"), 1);
}

#[test]
fn the_daemon_audits_itself_and_raises_a_metric() {
    let daemon = Setup::fresh().config("audit_interval_secs = 1").start();
    daemon.deposit("alice", 5);
    eventually("a pass", || daemon.metric("hongbao_audit_passes_total") > 0.0);
    assert_eq!(daemon.metric("hongbao_audit_discrepancies"), 0.0);

    daemon.db().execute("UPDATE wallet_rows SET balance = 6");
    eventually_eq(|| daemon.metric("hongbao_audit_discrepancies"), 1.0);
    eventually("its cause in the log", || daemon.log().contains("the balance is 6"));
    daemon.db().execute("UPDATE wallet_rows SET balance = 5");
    eventually_eq(|| daemon.metric("hongbao_audit_discrepancies"), 0.0);
}
