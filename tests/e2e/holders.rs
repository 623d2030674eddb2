//! Checkouts by users with few coupons and with many, whose spent ones are kept differently.

use crate::support::*;

#[test]
fn a_crowd_of_light_and_heavy_holders_each_spend_their_own() {
    let daemon = Daemon::start();
    let (template, counts) = (daemon.template(json!({})), [3, 1_200, 1, 700, 17, 900, 16]);
    for (n, count) in counts.into_iter().enumerate() {
        daemon.win_coupons(&format!("u{n}"), &template, 1, count);
    }
    daemon.await_coupon_books([counts.iter().sum(), 0, 0]);

    // While the ledger is locked, the checkouts gather into one batch.
    let mut lock = daemon.db().session();
    lock.execute("BEGIN; SELECT * FROM counters FOR UPDATE");
    let covered = std::thread::scope(|scope| {
        scope.spawn(move || lock.execute("DO SLEEP(0.3); COMMIT"));
        at_once(counts.len() + 1, |n| {
            let checkout = json!({"user": format!("u{n}"), "amount": 5_000});
            daemon.redeem(checkout).expect(201).int("covered")
        })
    });
    assert_eq!(covered, [3, 1_000, 1, 700, 17, 900, 16, 0]);
    assert!(daemon.coupons("u0").is_empty());
    assert_eq!(daemon.redeem(json!({"user": "u0", "amount": 5})).expect(201)["covered"], 0);
    daemon.run(&["audit"]).success();
}

#[test]
fn few_spent_coupons_stay_in_the_index_and_only_until_they_expire() {
    let daemon = Daemon::start();
    let template = daemon.template(json!({}));
    let listed = || daemon.db().int("SELECT COUNT(due_at) FROM coupons");
    for expected in [6, 12, 12, 12] {
        daemon.win_coupons("bob", &template, 1, 6);
        daemon.await_coupons("bob", &[1; 6]);
        assert_eq!(daemon.redeem(json!({"amount": 10})).expect(201)["covered"], 6);
        assert_eq!(listed(), expected);
    }
    daemon.db().execute("UPDATE coupons SET expires_at = 1, due_at = IF(due_at, 1, NULL)");
    eventually_eq(listed, 0);
    daemon.await_coupon_books([0, 24, 0]);
    daemon.run(&["audit"]).success();
}
