//! Midnight, the month's end, time zones and jumps. The daemon keeps the database's time, so that is what moves.

use hongbao::domain::Time;

use crate::support::*;

#[test]
fn midnight_at_the_end_of_a_month_is_like_any_other_moment() {
    let server = PrivateMysql::start(&[]);
    server.execute("SET GLOBAL time_zone = '+08:00'").unwrap();
    let (setup, proxy) = Setup::on(Database::on(&server)).env("TZ", "PST8PDT").proxied();
    let stop_clock_at = |time: &str| {
        server.stop_clock_at(time);
        proxy.cut_all();
    };
    // Years past the partitions that the migration makes.
    setup.run(&["migrate"]).success();
    stop_clock_at("2036-02-29T23:59:59Z");
    let mut daemon = setup.serve();

    // Between two readings the daemon's clock runs on, so a send may just miss the day.
    let envelope = eventually_some("a send before midnight", || {
        let envelope = daemon.fund_and_send(
            json!({"sender": fresh_key(), "total": 300, "count": 3, "split": "equal"}),
        );
        envelope.text("starts_at").starts_with("2036-02-29T23:59:59").then_some(envelope)
    });

    stop_clock_at("2036-03-01T00:00:01Z");
    daemon.restart();
    let share = daemon.claim(&envelope, "bob").ok();
    assert!(share.text("claimed_at").starts_with("2036-03-01T00:0"), "{share}");
    let in_sql: String = daemon.db().one("SELECT claimed_at FROM claims");
    assert!(in_sql.starts_with("2036-03-01 00:0"), "{in_sql}");
    let next_day = daemon.fund_and_send(json!({"total": 7, "count": 1}));
    daemon.claim(&next_day, "bob").ok();
    daemon.await_balance("bob", 107);
    assert_eq!(daemon.show(&envelope)["state"], "open");

    stop_clock_at("2036-03-02T00:00:00Z");
    daemon.restart();
    daemon.await_balance(envelope.text("sender"), 200);
    daemon.claim(&envelope, "carol").refused(409, "expired");
    assert_eq!(daemon.claim(&envelope, "bob").expect(200), share);
}

const JUMPS: &str = r#"hongbao_alarms_total{kind="clock_jump"}"#;

/// Sets the clock that new connections read this far from the true time. It stands still for each.
fn shift_clock(server: &PrivateMysql, proxy: &Proxy, secs: i64) {
    let shift = format!("SET timestamp = UNIX_TIMESTAMP(NOW(3)) + {secs}");
    let shift = if secs == 0 { "" } else { &shift };
    server.execute(&format!("SET GLOBAL init_connect = '{shift}'")).unwrap();
    proxy.cut_all();
}

#[test]
fn a_jump_of_the_ledgers_clock_raises_an_alarm_and_ends_nothing_early() {
    let server = PrivateMysql::start(&[]);
    let (setup, proxy) = Setup::on(Database::on(&server)).proxied();
    let daemon = setup.start();
    let envelope = daemon.fund_and_send(json!({"total": 30, "count": 3, "ttl_secs": 3_600}));
    let sale = daemon.open_sale(json!({"stock": 1, "ttl_secs": 3_600}));
    let order = daemon.order(&sale, "bob").ok();
    daemon.win_coupons("bob", &daemon.template(json!({})), 5, 1);
    daemon.await_coupons("bob", &[5]);
    let now = || daemon.get(&sale_path(&sale, "/status")).expect(200).text("now").parse().unwrap();
    let start: Time = now();
    let soon = start.plus_secs(600);
    assert_eq!(daemon.metric(JUMPS), 0.0);

    for (user, secs) in [("ahead", 86_400), ("behind", -86_400)] {
        shift_clock(&server, &proxy, secs);
        let before = daemon.metric(JUMPS);
        eventually("an alarm", || now() > soon || daemon.metric(JUMPS) > before + 1.0);
        assert!((start..soon).contains(&now()), "{user}: {}", now());
        daemon.claim(&envelope, user).ok();
        assert_eq!(daemon.get(&format!("/v1/statement?to={soon}")).expect(200)["complete"], false);
    }

    shift_clock(&server, &proxy, 0);
    eventually("the clocks to agree", || daemon.log().contains("the ledger's clock is back"));
    assert_eq!(daemon.show(&envelope)["state"], "open");
    daemon.amend(&order, "confirm").expect(200);
    assert_eq!(daemon.redeem(json!({"amount": 9})).expect(201)["covered"], 5);
    daemon.run(&["audit"]).success();
}
