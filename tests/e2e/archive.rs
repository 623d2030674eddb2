//! Cold storage. The days pass on the database's clock.

use hongbao_devdb::Flavor;

use crate::support::*;

#[test]
fn closed_days_go_cold_and_are_still_found() {
    let server = PrivateMysql::start(&[]);
    let setup = Setup::on(Database::on(&server));
    server.stop_clock_at("2031-05-01T08:00:00Z");
    let mut daemon = setup.start();
    let finished = daemon.fund_and_send(json!({"total": 100, "count": 40, "parts": 2}));
    let won = daemon.claim_many(&finished, 0..40);
    daemon.claim(&finished, "late").refused(409, "sold_out");
    let lapsing = daemon.fund_and_send(json!({"total": 70, "count": 7, "ttl_secs": 3_600}));
    let sale = daemon.open_sale(json!({"stock": 1, "ttl_secs": 3_600}));
    let order = daemon.order(&sale, "bob").ok();
    daemon.amend(&order, "confirm").expect(200);

    server.stop_clock_at("2031-05-02T08:00:00Z");
    daemon.restart();
    let open = daemon.fund_and_send(json!({"total": 50, "count": 5, "ttl_secs": 864_000}));
    server.stop_clock_at("2031-05-03T08:00:00Z");
    daemon.restart();
    daemon.await_balance("alice", 70);
    let shown = daemon.show(&finished);

    let archive = || daemon.run(&["archive", "--before", "2031-05-04"]).success();
    let report = eventually_some("the first day to settle", || {
        Some(archive()).filter(|report| report.contains("2031-05-01 archived"))
    });
    assert!(
        report.contains(&format!("2031-05-02 stays, because {} is still open", open.text("id"))),
        "{report}"
    );
    assert!(report.contains("2031-05-03 stays, because it is not over"), "{report}");
    assert!(!archive().contains("2031-05-01"));
    assert_eq!(daemon.db().int("SELECT COUNT(DISTINCT id) FROM pages"), 1);
    // This daemon still has the sale in memory as a hot one.
    daemon.amend(&order, "cancel").refused(409, "expired");

    let is_found = |daemon: &Daemon| {
        assert_eq!(daemon.show(&finished), shown);
        assert_eq!(daemon.claim(&finished, "u7").expect(200)["id"], won[7]["id"]);
        daemon.claim(&finished, "late").refused(409, "sold_out");
        daemon.claim(&lapsing, "late").refused(409, "expired");
        assert_eq!(daemon.stock(&sale), [0, 0, 1]);
        daemon.run(&["audit"]).success();
    };
    is_found(&daemon.sibling());
    daemon.claim(&open, "bob").ok();

    // As if it had been interrupted between moving the rows and moving the pages.
    let day: i64 = daemon.db().one("SELECT day FROM archives");
    let bound = hongbao::domain::Id::first_of_day(day + 1);
    let later = match daemon.db().flavor {
        Flavor::OceanBase => "PARTITION d99999 VALUES LESS THAN MAXVALUE",
        _ => "PARTITION future VALUES LESS THAN MAXVALUE",
    };
    let (next, next_bound) = (day + 1, hongbao::domain::Id::first_of_day(day + 2));
    daemon.db().execute(&format!(
        "ALTER TABLE pages PARTITION BY RANGE (id) (PARTITION d{day} VALUES LESS THAN ({bound}), \
         PARTITION d{next} VALUES LESS THAN ({next_bound}), {later}); \
         INSERT INTO pages SELECT * FROM pages_d{day}; DELETE FROM pages_d{day}"
    ));
    is_found(&daemon.sibling());
    assert!(archive().contains("2031-05-01 archived"));
    assert_eq!(daemon.db().int("SELECT COUNT(DISTINCT id) FROM pages"), 1);

    daemon.db().execute(&format!(
        "DELETE FROM pages_d{day} WHERE id = {} AND version = 1",
        finished.text("id")
    ));
    assert!(daemon.run(&["audit"]).stdout.contains(finished.text("id")));
}
