//! No statement examines more rows as the tables fill. The server counts them, so this is not timed.

use crate::support::*;

/// In each table.
const ROWS: i64 = 30_000;
/// A checkout looks through a thousand coupons, and a server may count a row twice.
const EXAMINED_MAX: i64 = 2_100;

/// Rows that the calls have no need of. `n` counts from 1, and `id` is of a day long past.
const FILLINGS: [(&str, &str); 15] = [
    ("envelopes", "id, 0, 0, '', '', 0, 0, 1, IF(n % 2, NULL, 1 << 50)"),
    ("pages", "id, 0, 0, 1, 0, '', '', '[]'"),
    ("orders", "n, '', 400, '{}', NULL, n, NULL, NULL, n"),
    ("entry_rows", "CRC32('bob') % 1024, 'bob', n % 5 + 1, n, id, 0, 0, 1, 1, n, NULL, NULL, NULL"),
    ("wallet_rows", "CRC32(n) % 1024, n, 0, 0, 0, 0, 0"),
    ("posted", "id, 0, x'01000101'"),
    ("blocks", "n, FALSE, NULL, n"),
    ("daily_sends", "n, 0, 1, 1"),
    ("flows", "IF(n % 2, 1, 1000), IF(n % 2, n, n * 1000), 0, 0, 0"),
    ("commits", "n, n, n, n, n"),
    // A deposit of 1 to the user `u`.
    ("feed", "n, 0, 1, x'028001020001750101020000000000'"),
    ("coupon_templates", r#"id, '{"valid_secs":1}'"#),
    ("sponsors", "id, 'alice', 64, NULL, NULL"),
    // A third are spent, and all expire in the same millisecond.
    ("coupons", "64, 0, n, 'bob', 64, 2, n % 3, 0, 1 << 42, FALSE, IF(n % 3, 1 << 42, NULL)"),
    ("redemptions", "id, 'bob', 'shop', 1, 0, 0, '[]', NULL, n"),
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

#[track_caller]
fn assert_few_were_examined(db: &Database) {
    let statements: Vec<(i64, Vec<u8>)> = db.rows(&format!(
        "SELECT rows_examined, LEFT(sql_text, 400) FROM mysql.slow_log \
         WHERE user_host LIKE '{}[%' ORDER BY rows_examined DESC",
        db.name
    ));
    assert!(statements[0].0 >= 1_000, "the log lacks the checkout");
    let beyond = statements.iter().take_while(|(rows, _)| *rows > EXAMINED_MAX).take(20);
    let beyond: Vec<_> =
        beyond.map(|(rows, sql)| format!("{rows}: {}", String::from_utf8_lossy(sql))).collect();
    assert!(beyond.is_empty(), "too many rows were examined:\n{}", beyond.join("\n"));
}
