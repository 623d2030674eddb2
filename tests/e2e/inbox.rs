//! Money counts from the moment that it is posted, whether or not it has been folded into rows.

use crate::support::*;

fn withdraw(daemon: &Api, user: &str, amount: i64) -> Reply {
    daemon.create(&format!("/v1/users/{}/withdrawals", encode(user)), json!({"amount": amount}))
}

fn win(daemon: &Api, user: &str, amount: i64) -> Value {
    let (before, terms) = (daemon.balance(user), json!({"total": amount, "count": 1}));
    let envelope = daemon.fund_and_send(terms);
    daemon.claim(&envelope, user).ok();
    daemon.await_balance(user, before + amount);
    envelope
}

#[test]
fn every_answer_is_the_same_before_and_after_a_fold() {
    let daemon = Daemon::start();
    win(&daemon, "bob", 1);
    daemon.db().stop_folds();
    win(&daemon, "bob", 20);
    assert_eq!(daemon.deposit("bob", 300)["balance"], 321);
    let envelope = win(&daemon, "bob", 4_000);
    let read = || {
        let shares = daemon.get(&format!("/v1/envelopes/{}/claims/bob", envelope.text("id")));
        let pages = ["limit=1", "limit=3", "kind=claim&limit=2"];
        let history = pages.map(|page| daemon.list(&format!("/v1/users/bob/entries?{page}")));
        (daemon.user("bob"), history, shares.expect(200)["items"][0]["payout"].clone())
    };
    let before = read();
    assert_eq!(before.0["received"], json!({"count": 3, "amount": 4_021}));
    assert_eq!(
        before.1.each_ref().map(|entries| amounts(entries)),
        [&[4_000, 300, 20, 1][..], &[4_000, 300, 20, 1], &[4_000, 20, 1]]
    );
    assert_eq!(before.2, "posted");
    let in_sql =
        || daemon.db().rows::<i64>("SELECT amount FROM entries WHERE user = 'bob' ORDER BY event");
    assert_eq!(in_sql(), [1]);

    daemon.db().resume_folds();
    daemon.db().await_folded();
    assert_eq!(read(), before);
    assert_eq!(in_sql(), [1, 20, 300, 4_000]);
    assert_eq!(daemon.db().int("SELECT balance FROM wallets WHERE user = 'bob'"), 4_321);
}

#[test]
fn credits_in_the_inbox_can_be_spent_once() {
    let daemon = Daemon::start();
    daemon.db().stop_folds();
    for user in ["bob", "b\\'\"ob", "小明", &"x".repeat(64)] {
        win(&daemon, user, 100);
        let short = withdraw(&daemon, user, 101).refused(409, "insufficient_funds");
        assert!(short.text("detail").contains("the balance is 100"), "{short}");
        daemon.send(json!({"sender": user, "total": 60, "count": 1})).expect(201);
        daemon
            .send(json!({"sender": user, "total": 41, "count": 1}))
            .refused(409, "insufficient_funds");
        assert_eq!(withdraw(&daemon, user, 30).expect(201)["balance"], 10);
    }
    assert_eq!(daemon.db().int("SELECT MIN(balance) FROM wallets"), 0);
    daemon.run(&["audit"]).success();

    daemon.db().resume_folds();
    daemon.db().await_folded();
    assert_eq!(
        (daemon.balance("bob"), daemon.db().int("SELECT SUM(balance) FROM wallets")),
        (10, 40)
    );
    daemon.run(&["audit"]).success();
}

#[test]
fn a_merchant_refunds_from_takings_that_are_in_the_inbox() {
    let daemon = Daemon::start();
    daemon.db().stop_folds();
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 1);
    let paid =
        daemon.redeem(json!({"merchant": "shop", "amount": 100, "coupons": coupons})).expect(201);
    withdraw(&daemon, "shop", 50).expect(201);
    daemon.refund(&paid, 51).refused(409, "insufficient_funds");
    daemon.refund(&paid, 50).expect(201);
    assert_eq!(daemon.balance("shop"), 0);
}

#[test]
fn a_fold_cut_at_its_commit_adds_each_credit_once() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    let envelope = daemon.fund_and_send(json!({"total": 200, "count": 2, "split": "equal"}));
    for (fault, user) in [(CommitFault::CutBefore, "u1"), (CommitFault::CutAfter, "u2")] {
        setup.db.await_folded();
        let trap = proxy.at_commit("INTO entry_rows", fault);
        daemon.claim(&envelope, user).ok();
        trap.await_sprung();
        setup.db.await_folded();
        assert_eq!((daemon.balance(user), daemon.entries(user).len()), (100, 1));
    }
}

#[test]
fn debits_at_two_daemons_race_each_other_and_the_folds() {
    let first = Daemon::start();
    let daemons = [&first.sibling(), &first];
    for round in 0..4 {
        let envelope = first.fund_and_send(json!({"total": 120, "count": 12, "split": "equal"}));
        // Half of the users have no wallet yet.
        let users = 6 * round..6 * round + 12;
        first.claim_many(&envelope, users.clone());
        first.await_balance(&format!("u{}", users.end - 1), 10);
        let statuses = at_once(24, |n| {
            std::thread::sleep(std::time::Duration::from_millis(40 * (n / 2) as u64));
            withdraw(daemons[n % 2], &format!("u{}", users.start + n / 2), 10).status
        });
        assert!(
            statuses.chunks(2).all(|pair| pair == [201, 409] || pair == [409, 201]),
            "{statuses:?}"
        );
    }
    first.run(&["audit"]).success();
}

#[test]
fn a_malformed_row_stops_only_its_own_user() {
    let daemon = Daemon::start();
    daemon.db().stop_folds();
    ["bob", "carol"].into_iter().for_each(|user| _ = win(&daemon, user, 5));
    let of_bob = "WHERE slot = CRC32('bob') % 1024";
    daemon.db().execute(&format!("UPDATE inbox SET count = count + 1 {of_bob}"));
    let take = |api: &Api, user: &str| {
        api.post_keyed(&format!("/v1/users/{user}/withdrawals"), user, json!({"amount": 5}))
    };
    let replies = at_once(2, |n| take(&daemon.once(), ["bob", "carol"][n]));
    assert_eq!((replies[0].code(), replies[1].status), ("busy", 201));

    daemon.db().execute(&format!("UPDATE inbox SET count = count - 1 {of_bob}"));
    take(&daemon, "bob").expect(201);
}

#[test]
fn coupons_that_are_posted_ahead_leave_one_range_and_are_still_found() {
    let daemon = Daemon::start();
    let terms = json!({"total": 9, "count": 9, "coupon_template": daemon.template(json!({}))});
    let envelope = daemon.fund_and_send(terms);
    let mut settler = daemon.db().session();
    settler.execute("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE");
    let won = daemon.claim_many(&envelope, 0..9);
    for n in [6, 2, 4] {
        let checkout = json!({"user": format!("u{n}"), "amount": 1, "coupons": [won[n]["coupon"]]});
        daemon.redeem(checkout).expect(201);
    }
    // The number of ranges, and then the seat and the first and last position of each.
    let ranges = || daemon.db().one::<Vec<u8>>("SELECT ranges FROM posted");
    assert_eq!(ranges()[0], 3);
    drop(settler);
    // The envelope's finish has the position after its last claim.
    eventually_eq(ranges, [1, 0, 1, 10]);
    daemon.await_coupon_books([6, 3, 0]);
    let shares = daemon.get(&format!("/v1/envelopes/{}/claims/u6", envelope.text("id")));
    assert_eq!(shares.expect(200)["items"][0]["payout"], "posted");
}

/// Claims through each daemon until it has made a commit wait.
fn await_throttled(daemons: [&Daemon; 2]) {
    let envelope = daemons[0].fund_and_send(json!({"total": 900_000, "count": 900_000}));
    let mut claimed = 0;
    for daemon in daemons {
        eventually("a commit to wait for its turn", || {
            at_once(4, |n| {
                daemon.claim_many(&envelope, claimed + 500 * n..claimed + 500 * (n + 1))
            });
            claimed += 2_000;
            daemon.metric("hongbao_throttled_commits_total") > 0.0
        });
    }
}

#[test]
fn a_full_inbox_slows_the_claims_of_every_daemon_until_it_is_folded() {
    let first = Setup::fresh().config("backlog_entries_max = 100").start();
    let daemons = [&first, &first.sibling()];
    first.db().stop_folds();
    await_throttled(daemons);
    first.db().resume_folds();
    eventually_eq(|| daemons.map(|daemon| daemon.metric("hongbao_inbox_entries")), [0.0; 2]);
}

#[test]
fn settlement_that_is_behind_slows_the_claims_of_every_daemon() {
    let first = Daemon::start();
    let mut settler = first.db().session();
    settler.execute("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE");
    await_throttled([&first, &first.sibling()]);
}
