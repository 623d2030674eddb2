//! Databases that release 0.1.0 left after a `kill -9`.

use crate::{assert_old_release_refuses, await_empty, checks, maker, old_release, support::*};

const SETTLE_EVERY_PAGE_AGAIN: &str = "INSERT INTO outbox (at, entries, pages) \
    SELECT 0, 1, CONCAT('[[', id, ',', part, ',', version, ']]') FROM pages";
const SHADOW_KEY: &str = "shadow-key-3Hs8Lq1Vz6Xn0Tb4";

#[test]
fn every_kind_of_record_and_every_answer_is_kept() {
    let server = PrivateMysql::start(&[]);
    let (setup, told) = maker::make(&server, old_release());
    // Any page stays in the outbox if the daemon dies just after posting it.
    setup.db.execute(SETTLE_EVERY_PAGE_AGAIN);
    checks::goes_on_from_where_it_stopped(&server, setup.clone(), &told);
    assert_old_release_refuses(&setup);
}

#[test]
fn a_page_in_another_database_that_is_partly_posted_is_paid_once() {
    let set = Database::fresh();
    let mut old = old_release().start(&Setup::fresh().env("HONGBAO_SETS", set.url()));
    let template = old.template(json!({}));
    let mut settler = set.session();
    settler.execute("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE");
    let won = old.win_coupons("bob", &template, 10, 5);
    // A checkout that names a coupon posts it ahead of its page.
    old.redeem(json!({"amount": 14, "coupons": [won[1], won[3]]})).expect(201);
    let posted = old.db().int("SELECT COUNT(*) FROM coupons");
    assert!((2..5).contains(&posted), "{posted} coupons are posted");
    old.kill();
    drop(settler);

    let daemon = old.setup.start();
    await_empty(&set, "outbox");
    daemon.await_coupon_books([36, 14, 0]);
    assert_eq!(daemon.user("bob")["received"], json!({"count": 5, "amount": 50}));
    assert_eq!(daemon.balance("shop"), 14);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_shadow_ledger_is_converted_before_the_real_one_is_locked_out() {
    let shadow_db = Database::fresh();
    let setup = Setup::fresh().config(&format!(
        "shadow_mysql_url = '{}'\n\
         [[api_keys]]\nname = 'rehearsal'\nkey = '{SHADOW_KEY}'\nshadow = true\n\
         scopes = ['read', 'claim', 'send', 'funds']\n",
        shadow_db.url()
    ));
    let mut old = old_release().start(&setup);
    let rehearsed = old.with_key(SHADOW_KEY).fund_and_send(json!({"total": 30, "count": 1}));
    let serial = shadow_db.int("SELECT serial FROM books");

    shadow_db.execute("UPDATE wallets SET balance = balance + 1");
    setup.run(&["migrate"]).failure("the balances in `wallets`");
    old.deposit("bob", 7);
    shadow_db.execute("UPDATE wallets SET balance = balance - 1");
    old.kill();

    let daemon = setup.start();
    assert_eq!(shadow_db.int("SELECT serial FROM counters"), serial);
    let shadow = daemon.with_key(SHADOW_KEY);
    shadow.claim(&rehearsed, "bob").ok();
    shadow.await_balance("bob", 30);
    assert_eq!(daemon.balance("bob"), 7);
}
