//! No statement examines more rows as the tables fill. The server counts them, so this is not timed.

use crate::support::*;

/// In each table.
const ROWS: i64 = 30_000;
/// A checkout looks through a thousand coupons, and a server may count a row twice.
const EXAMINED_MAX: i64 = 2_100;
/// A summary reads up to two thousand rows of a kind, and the user has three times as many.
const SUMMED_MAX: i64 = 4_100;

/// Rows that the calls have no need of. `n` counts from 1, and `id` is of a day long past.
const FILLINGS: [(&str, &str); 18] = [
    ("envelopes", "id, 0, 0, '', '', 0, 0, n % 3 = 0, IF(n % 2, NULL, 1 << 50)"),
    ("pages", "id, 0, 0, 1, 0, '', '', '[]'"),
    ("orders", "n, '', 400, '{}', NULL, n, NULL, NULL, n"),
    (
        "entry_rows",
        "CRC32('bob') % 1024, 'bob', n % 5 + 1, n, id, 0, 0, 1, 1, n * 1000, NULL, NULL, NULL",
    ),
    // Notes of orders.
    ("entry_rows", "CRC32('bob') % 1024, 'bob', 100, n, id, 0, 1, 0, 0, n, NULL, NULL, NULL"),
    ("wallet_rows", "CRC32(n) % 1024, n, 0, 0, 0, 0, 0"),
    ("posted", "id, 0, x'01000101'"),
    ("blocks", "n, FALSE, NULL, n"),
    ("daily_sends", "n, 0, 1, 1"),
    ("flow_rows", "IF(n % 2, 1, 1000), IF(n % 2, n, n * 1000), 0, 0, 0, 0, n - 1, n"),
    ("senders", "id, 'alice', NULL"),
    // In the order of ids, the paid ones come before any real payout, and the failed ones after.
    ("payouts", "CONCAT(IF(n % 3 = 1, 'x', '0'), n), n % 3, NULL, NULL, n"),
    ("commits", "n, n, n, n, n"),
    // A deposit of 1 to the user `u`.
    ("feed", "n, 0, 1, x'028001020001750101020000000000'"),
    ("coupon_templates", r#"id, '{"valid_secs":1}'"#),
    ("sponsors", "id, 'alice', 64, NULL, NULL"),
    // A third are spent, and all expire in the same millisecond.
    (
        "coupons",
        "64, 0, n, 'bob', 64, 2, n % 3, 0, 1 << 42, FALSE, IF(n % 3, 1 << 42, NULL), 0, NULL",
    ),
    ("redemptions", "id, 'bob', 'shop', 1, 0, 0, '[]', NULL, n, 1, NULL, NULL, NULL"),
];

#[test]
fn every_statement_seeks_to_what_it_needs() {
    let server = PrivateMysql::start(&[
        "--slow-query-log=1",
        "--long-query-time=0",
        "--log-output=TABLE",
        // Rows that InnoDB itself passes over would not be counted.
        "--optimizer-switch=index_condition_pushdown=off",
    ]);
    let setup = Setup::on(Database::on(&server)).config("audit_interval_secs = 0");
    setup.run(&["migrate"]).success();
    fill(&setup.db);
    let mut daemon = setup.serve();
    // A daemon reads the whole block list once.
    daemon.deposit("alice", 1);
    server.execute("TRUNCATE mysql.slow_log").unwrap();

    write(&mut daemon);
    read(&daemon);
    read_spans(&daemon);
    search(&daemon);
    assert_few_were_examined(&setup.db);
}

fn fill(db: &Database) {
    let digits = "SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 \
        UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9";
    db.execute(&format!(
        "CREATE TABLE numbers (n INT PRIMARY KEY, id BIGINT); \
         INSERT INTO numbers WITH t AS ({digits}) SELECT n, n * 64 FROM (SELECT \
         1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d n FROM t a, t b, t c, t e, t f) s \
         WHERE n <= {ROWS} ORDER BY n; \
         UPDATE counters SET events = {ROWS}, batch = {ROWS}; UPDATE controls SET version = {ROWS}; \
         UPDATE webhook SET delivered = {ROWS}"
    ));
    for (table, columns) in FILLINGS {
        db.execute(&format!("INSERT INTO {table} SELECT {columns} FROM numbers"));
        db.execute(&format!("ANALYZE TABLE {table}"));
    }
}

fn write(daemon: &mut Daemon) {
    daemon.post("/v1/admin/caps", json!({"daily_count": 100})).expect(200);
    daemon.post("/v1/admin/users/mallory/block", Value::Null).expect(200);
    let envelope = daemon.send(json!({"total": 9, "count": 9, "payment_id": "pay"})).expect(201);
    daemon.claim(&envelope, "bob").ok();
    daemon.order(&daemon.open_sale(json!({"stock": 1})), "bob").expect(201);

    let coupons = daemon.win_coupons("carol", &daemon.template(json!({})), 5, 2);
    let paid = daemon.redeem(json!({"user": "carol", "amount": 7, "coupons": coupons})).expect(201);
    daemon.refund(&paid, 7).expect(201);
    assert_eq!(daemon.redeem(json!({"amount": 3})).expect(201)["covered"], 3);
    daemon.win_coupons("dave", &daemon.template(json!({"valid_secs": 1})), 5, 1);
    daemon.await_balance("alice", 6);

    // The envelope is no longer in memory when it is cancelled.
    daemon.restart();
    daemon.cancel(&envelope).expect(200);
    daemon.get(&format!("/v1/envelopes/{}/claims/bob", envelope.text("id"))).expect(200);
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.db().await_folded();
}

fn read(daemon: &Daemon) {
    let late_coupon = format!("{}-64-{}", 1_i64 << 42, ROWS - 100);
    let lists = [
        ("users/bob/entries?", ["100", "15000"]),
        ("users/bob/entries?kind=claim&", ["100", "15000"]),
        ("users/bob/coupons?", ["1-64-1", &late_coupon]),
        ("events?", ["100", "29000"]),
    ];
    for (list, [early, late]) in lists {
        for cursor in ["".into(), format!("&cursor={early}"), format!("&cursor={late}")] {
            let page = daemon.get(&format!("/v1/{list}limit=10{cursor}")).expect(200);
            assert_eq!(page.array("items").len(), 10, "{list}{cursor}");
        }
    }
    for path in [
        "users/bob",
        "statement?from=1970-01-01T00:00:20.100Z&to=1970-01-01T08:00:00Z",
        "admin/blocks",
        "admin/blocks?cursor=1",
        "admin/users/mallory",
        "admin/webhook",
    ] {
        daemon.get(&format!("/v1/{path}")).expect(200);
    }
}

fn read_spans(daemon: &Daemon) {
    let get = |path: &str| daemon.get(&format!("/v1/{path}")).expect(200);
    // From second 15,000 to second 15,100, in which bob has 20 entries of each kind.
    let span = "from=1970-01-01T04:10:00Z&to=1970-01-01T04:11:40Z";
    for kind in ["", "&kind=claim"] {
        let page = get(&format!("users/bob/entries?{span}{kind}&limit=10"));
        assert_eq!(page.array("items").len(), 10, "{kind}");
    }
    // The first summary sums the user's rows in runs, and the second uses those sums.
    for _ in 0..2 {
        assert_eq!(get(&format!("users/bob/summary?{span}"))["received"]["count"], 20);
    }
    for money in ["wallet", "external", "coupons"] {
        get(&format!("statement?{span}&money={money}"));
        get(&format!("entries?{span}&money={money}"));
    }
    assert_eq!(get("entries?from=2020-01-01T00:00:00Z&limit=5").array("items").len(), 5);
    assert_eq!(get("envelopes?payment_id=pay").array("items").len(), 1);
    get("users/bob/pending-shares");
}

/// Each list has five real items between many made-up ones, which its two pages must not read.
fn search(daemon: &Daemon) {
    let (db, newest) = (daemon.db(), make_things_to_find(daemon));
    let add_marks = |id: &str| {
        db.execute(&format!(
            "INSERT INTO marks SELECT mark, {id} FROM (SELECT DISTINCT mark FROM marks) m, numbers \
             WHERE n <= {ROWS} / 5; ANALYZE TABLE marks"
        ));
    };
    let next_of = |list: &str, cursor: &str| {
        let page = daemon.get(&format!("/v1/{list}limit=2{cursor}")).expect(200);
        assert_eq!(page.array("items").len(), 2, "{list}{cursor}");
        serde_urlencoded::to_string([("cursor", page.text("next"))]).unwrap()
    };
    let lists = [
        "envelopes?reference=ref&",
        "envelopes?state=open&",
        "envelopes?state=open&count_min=100&",
        "envelopes?state=scheduled&",
        "envelopes?state=frozen&",
        "sales?reference=ref&",
        "sales?state=open&",
        "sales?state=scheduled&",
        "redemptions?reference=ref&",
        "users/bob/orders?",
        "payouts?state=failed&",
    ];
    add_marks("id");
    let cursors = lists.map(|list| next_of(list, ""));
    daemon.get("/v1/sales?state=frozen").expect(200);

    // These come before the cursors. Half of the envelopes are open, and half are frozen.
    add_marks(&format!("({newest} | 3 << 40) + id"));
    db.execute(&format!(
        "INSERT INTO envelopes SELECT ({newest} | 1 << 40) + id, 0, 0, '', '', 0, 0, n % 2 * 4, NULL FROM numbers; \
         INSERT INTO envelopes SELECT {newest} + id, 0, 0, '', '', 0, 0, n % 2 * 4, NULL FROM numbers; \
         INSERT INTO entry_rows SELECT slot, user, kind, event + (1 << 40), source, 0, 1, 0, 0, at, NULL, NULL, NULL \
           FROM entry_rows WHERE kind = 100; \
         INSERT INTO payouts SELECT CONCAT('00', n), 1, NULL, NULL, n FROM numbers; \
         ANALYZE TABLE envelopes, entry_rows, payouts"
    ));
    for (list, cursor) in lists.iter().zip(cursors) {
        next_of(list, &format!("&{cursor}"));
    }
}

/// Returns the id of the last one, which is an envelope.
fn make_things_to_find(daemon: &Daemon) -> u64 {
    let later = format!("{:.3}", jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1));
    daemon.win_coupons("erin", &daemon.template(json!({})), 5, 1);
    let mut newest = 0;
    for n in 0..5 {
        let send = |terms| daemon.fund_and_send(terms);
        send(json!({"total": 1, "count": 1, "starts_at": later}));
        let frozen = send(json!({"total": 1, "count": 1}));
        daemon
            .post(&format!("/v1/admin/envelopes/{}/freeze", frozen.text("id")), json!({}))
            .expect(200);
        daemon.redeem(json!({"user": "erin", "amount": 1, "reference": "ref"})).expect(201);
        daemon.open_sale(json!({"stock": 1, "starts_at": later}));
        daemon.order(&daemon.open_sale(json!({"stock": 2, "reference": "ref"})), "bob").expect(201);

        let terms = json!({"total": 100, "count": 100, "reference": "ref", "payment_id": format!("pay-{n}")});
        let large = daemon.send(terms).expect(201);
        let report =
            json!({"id": daemon.claim(&large, "frank").expect(201)["id"], "state": "failed"});
        let answer = daemon.post("/v1/payouts", json!({"items": [report]})).expect(200);
        assert_eq!(answer["results"][0]["state"], "failed");
        newest = large.text("id").parse().unwrap();
    }
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.db().await_folded();
    newest
}

#[track_caller]
fn assert_few_were_examined(db: &Database) {
    let statements: Vec<(i64, Vec<u8>)> = db.rows(&format!(
        "SELECT rows_examined, LEFT(sql_text, 400) FROM mysql.slow_log \
         WHERE user_host LIKE '{}[%' ORDER BY rows_examined DESC",
        db.name
    ));
    assert!(statements[0].0 >= 1_000, "the log lacks the checkout");
    let most = |sql: &[u8]| {
        if sql.starts_with(b"SELECT COUNT(*), COALESCE(SUM(") { SUMMED_MAX } else { EXAMINED_MAX }
    };
    let beyond = statements.iter().filter(|(rows, sql)| *rows > most(sql)).take(20);
    let beyond: Vec<_> =
        beyond.map(|(rows, sql)| format!("{rows}: {}", String::from_utf8_lossy(sql))).collect();
    assert!(beyond.is_empty(), "too many rows were examined:\n{}", beyond.join("\n"));
}
