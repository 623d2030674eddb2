//! `hongbao bench`: every scenario, briefly and with a small load.

use std::sync::Arc;

use hongbao::cli::bench::DaemonStorage;
use hongbao_loadgen::{
    driver::Pace,
    hongbao::Hongbao,
    op::Offer,
    scenarios::{Crowd, Trial},
    shape::{Flags, Scenario},
};

use crate::support::{API_KEY, Daemon, Fields, Value, json};

/// Runs a scenario, and asserts that it did something and that all of it was verified.
#[track_caller]
fn bench(daemon: &Daemon, line: &str) -> Value {
    let args: Vec<_> = ["bench", "--json"].into_iter().chain(line.split(' ')).collect();
    let report = daemon.run(&args).json();
    assert_eq!(report["verified"], true, "{report}");
    assert!(report.int("ops") > 0 && report["p99_ms"].as_f64() > Some(0.0), "{report}");
    let seconds = report["timeline"].as_array().unwrap().iter();
    assert_eq!(seconds.map(|second| second.int("ops")).sum::<i64>(), report.int("ops"));
    report
}

fn stored(daemon: &Daemon, table: &str) -> i64 {
    daemon.db().int(&format!("SELECT COUNT(*) FROM {table}"))
}

#[test]
fn hot_counts_the_shares_of_the_envelopes_that_it_names() {
    let daemon = Daemon::start();
    let report = bench(&daemon, "hot --seconds 1 --connections 2 --depth 64 --shares 50");
    let claimed = |id: &Value| {
        let path = format!("/v1/envelopes/{}", id.as_str().unwrap());
        daemon.get(&path).expect(200).int("claimed_count")
    };
    let counts: Vec<_> = report["envelopes"].as_array().unwrap().iter().map(claimed).collect();
    assert_eq!(counts.iter().sum::<i64>(), report.int("ops"));
    assert!(counts.len() > 1 && counts[..counts.len() - 1].iter().all(|&count| count == 50));
}

#[test]
fn amended_tops_up_the_envelopes_that_the_crowd_claims_from() {
    let daemon = Daemon::start();
    let report = bench(&daemon, "amended --seconds 2 --connections 2 --depth 64 --shares 500");
    let mut top_ups = 0;
    for id in report["envelopes"].as_array().unwrap() {
        let path = format!("/v1/envelopes/{}", id.as_str().unwrap());
        let envelope = daemon.get(&path).expect(200);
        let added = envelope["top_ups"].as_i64().unwrap_or(0);
        assert_eq!(envelope.int("count"), 501 + added);
        assert_eq!(envelope.int("ttl_secs") > 86_400, added > 0);
        top_ups += added;
    }
    assert!(top_ups > 0 && report["amendments"] == top_ups as f64, "{report}");
    let [median, slowest] = ["amend_p50_ms", "amend_max_ms"].map(|name| report[name].as_f64());
    assert!(median > Some(0.0) && slowest >= median, "{report}");
}

#[test]
fn groups_counts_claims_and_replaces_the_envelopes_that_finish() {
    let daemon = Daemon::start();
    let line = "groups --seconds 1 --connections 2 --depth 64 --open 20 --senders 5 --shares 3";
    let report = bench(&daemon, line);
    assert_eq!(stored(&daemon, "claims"), report.int("ops"));
    assert!(stored(&daemon, "envelopes") > report.int("ops") / 3);
}

#[test]
fn send_counts_envelopes_from_many_senders_and_from_one() {
    let daemon = Daemon::start();
    let sends =
        |senders| format!("send --seconds 1 --connections 2 --depth 16 --senders {senders}");
    let ops: i64 = [20, 1].map(|senders| bench(&daemon, &sends(senders)).int("ops")).iter().sum();
    assert_eq!(stored(&daemon, "envelopes"), ops);
}

#[test]
fn sold_out_counts_only_the_latecomers() {
    let daemon = Daemon::start();
    bench(&daemon, "sold-out --seconds 1 --connections 2 --depth 16 --open 7");
    assert_eq!(stored(&daemon, "claims"), 70);
}

#[test]
fn settle_ends_when_every_balance_is_posted() {
    let daemon = Daemon::start();
    for runs in 1..=2 {
        assert_eq!(bench(&daemon, "settle --users 600 --shares 200 --depth 8").int("ops"), 600);
        let wallets = "wallets WHERE balance > 0 AND user NOT LIKE 'bench-sender-%'";
        assert_eq!(stored(&daemon, wallets), 600);
        assert_eq!(stored(&daemon, "claims"), 600 * runs);
    }
}

#[test]
fn the_light_loads_are_verified() {
    let daemon = Daemon::start();
    bench(&daemon, "unpipelined --seconds 1 --connections 32");
    bench(&daemon, "single --seconds 1");
    assert!(bench(&daemon, "hot --seconds 1 --rate 200").int("ops") <= 200);
}

#[test]
fn a_campaign_runs_to_its_last_share() {
    let daemon = Daemon::start();
    assert_eq!(bench(&daemon, "campaign --shares 3000 --depth 16").int("ops"), 3_000);
    assert_eq!(stored(&daemon, "claims"), 3_000);
}

#[test]
fn rain_counts_misses_too() {
    let daemon = Daemon::start();
    let report = bench(&daemon, "rain --seconds 1 --connections 2 --shares 10000");
    assert!(stored(&daemon, "claims") < report.int("ops") / 10);
}

#[test]
fn sale_counts_holds_and_lapse_sees_them_all_return() {
    let daemon = Daemon::start();
    let report = bench(&daemon, "sale --seconds 1 --connections 2 --depth 64 --shares 500");
    let held =
        |id: &Value| daemon.get(&format!("/v1/sales/{}", id.as_str().unwrap())).ok().int("held");
    assert_eq!(
        report["envelopes"].as_array().unwrap().iter().map(held).sum::<i64>(),
        report.int("ops")
    );

    assert_eq!(bench(&daemon, "lapse --seconds 1 --shares 777").int("ops"), 777);
    assert_eq!(stored(&daemon, "envelopes WHERE remaining_count = 777"), 1);
}

#[test]
fn redeem_spends_every_coupon_of_every_user() {
    let daemon = Daemon::start();
    assert_eq!(bench(&daemon, "redeem --users 200 --senders 3 --depth 4").int("ops"), 200);
    assert_eq!(stored(&daemon, "redemptions"), 200);
    assert_eq!(stored(&daemon, "coupons WHERE remaining = 0"), 600);
}

#[test]
fn the_traffic_scenarios_are_verified() {
    let daemon = Daemon::start();
    let quiet = bench(&daemon, "quiet --seconds 1 --connections 2 --depth 16");
    assert!(quiet["p99_alone_ms"].as_f64() > Some(0.0));
    assert!(bench(&daemon, "overload --seconds 1 --rate 50").int("ops") <= 1_500);
}

#[test]
fn a_share_that_is_stored_for_another_user_is_not_verified() {
    let daemon = Daemon::start();
    let url = daemon.db().url();
    let hongbao = Hongbao {
        binary_address: daemon.binary_address().into(),
        api_key: API_KEY.into(),
        set_urls: vec![url.clone()],
        ledger_url: url,
        tls: None,
        storage: Arc::new(DaemonStorage::default()),
    };
    let (shape, offer) = (Scenario::Single.shape(&Flags::default()), Offer::of(5));
    let trial = Trial::new(&hongbao, shape);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let claims = async {
        let mut driver = trial.start().await?;
        let items = trial.send(&mut driver, offer, 1).await?;
        driver.run(&mut Crowd::new(shape, offer, items, 5)?, &Pace::default()).await
    };
    let timing = runtime.block_on(claims).unwrap();
    let is_verified = || runtime.block_on(trial.report(timing.clone())).unwrap().verified;

    assert!(is_verified());
    daemon.db().execute(r#"UPDATE pages SET body = REPLACE(body, '"bench-0"', '"bench-1"')"#);
    assert!(!is_verified());
}

#[test]
fn a_ledger_with_anyone_elses_money_is_refused() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 100);
    daemon.run(&["bench", "hot", "--seconds", "1"]).failure("other people's wallets");
    assert_eq!((stored(&daemon, "wallets"), stored(&daemon, "envelopes")), (1, 0));

    daemon.db().execute("INSERT INTO meta (name, value) VALUES ('dev', '1')");
    bench(&daemon, "single --seconds 1");
}

#[test]
fn anyone_elses_money_is_found_while_it_is_still_in_the_inbox() {
    let daemon = Daemon::start();
    daemon.db().execute(
        "CREATE TRIGGER no_folding BEFORE DELETE ON inbox FOR EACH ROW SIGNAL SQLSTATE '45000'",
    );
    bench(&daemon, "single --seconds 1");
    let envelope = daemon.fund_and_send(json!({"sender": "bench-host", "total": 5, "count": 1}));
    daemon.claim(&envelope, "alice").expect(201);
    daemon.await_balance("alice", 5);

    assert_eq!(stored(&daemon, "wallets WHERE user = 'alice'"), 0);
    daemon.run(&["bench", "single", "--seconds", "1"]).failure("other people's wallets");
}

#[test]
fn a_daemon_that_keeps_another_ledger_is_refused() {
    let (daemon, other) = (Daemon::start(), Daemon::start());
    let mixed_up = daemon.setup.clone().env("HONGBAO_BINARY", other.binary_address());
    mixed_up.run(&["bench", "single"]).failure("does not keep the ledger");
    assert_eq!((stored(&other, "wallets"), stored(&other, "entries")), (0, 0));
}

#[test]
fn a_wrong_key_and_an_impossible_shape_name_their_cause() {
    let daemon = Daemon::start();
    let stranger = daemon.setup.clone().env("HONGBAO_API_KEY", "x".repeat(40));
    stranger.run(&["bench", "single"]).failure("unauthorized");
    daemon.run(&["bench", "hot", "--users", "5"]).failure("--users");
}
