//! Midnight, the month's end and time zones. The daemon keeps the database's time, so that is what moves.

use crate::support::*;

#[test]
fn midnight_at_the_end_of_a_month_is_like_any_other_moment() {
    let server = PrivateMysql::start(&["--default-time-zone=+08:00"]);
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
    daemon.await_balance(envelope.text("sender"), 200);
    daemon.claim(&envelope, "carol").refused(409, "expired");
    assert_eq!(daemon.claim(&envelope, "bob").expect(200), share);
}
