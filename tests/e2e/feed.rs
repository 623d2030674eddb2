//! Funding from the caller's own system, the feed, payouts and the statement.

use hongbao::domain::Time;

use crate::support::*;

const FIGURES: [&str; 5] = ["opening", "funded", "claimed", "refunded", "closing"];

fn statement(api: &Api, from: Time, to: Time) -> Value {
    api.get(&format!("/v1/statement?from={from}&to={to}")).expect(200)
}

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

fn await_events(api: &Api, count: usize) -> Vec<Value> {
    let all = || Some(api.list("/v1/events?limit=1000")).filter(|all| all.len() == count);
    eventually_some("every event", all)
}

#[test]
fn the_guide_does_what_it_says() {
    Daemon::start().follow_guide(include_str!("../../docs/wallets.md"));
}

#[test]
fn a_payment_funds_one_envelope_and_moves_no_balance() {
    let daemon = Daemon::start();
    let terms = json!({"total": 100, "count": 4, "split": "equal", "payment_id": "pay-1"});
    let sends = at_once(5, |_| daemon.send(terms.clone()));
    let (mut made, refused): (Vec<_>, Vec<_>) = sends.into_iter().partition(|it| it.status == 201);
    assert_eq!(made.len(), 1);
    let envelope = made.remove(0).body;
    for reply in refused {
        assert_eq!(reply.refused(409, "payment_used")["envelope"], envelope["id"]);
    }

    let share = daemon.claim(&envelope, "bob").ok();
    daemon.cancel(&envelope).expect(200);
    let events = await_events(&daemon, 3);
    assert_eq!(movements(&events), [("send", -100), ("claim", 25), ("refund", 75)]);
    assert!(events.iter().all(|it| it["external"] == true && it["envelope"] == envelope["id"]));
    assert_eq!((&events[1]["id"], &events[2]["payment_id"]), (&share["id"], &json!("pay-1")));
    assert_eq!((daemon.balance("alice"), daemon.balance("bob")), (0, 0));
    daemon.send(terms).refused(409, "payment_used");
}

#[test]
fn the_feed_gives_every_event_once_at_any_page_size_and_can_be_polled() {
    let daemon = Daemon::start();
    assert_eq!(daemon.get("/v1/events").expect(200), json!({"items": [], "next": "0"}));
    let envelope = daemon.fund_and_send(json!({"total": 1_000, "count": 50}));
    daemon.claim_many(&envelope, 0..50);
    daemon.order(&daemon.open_sale(json!({"stock": 1})), "erin").ok();
    let events = await_events(&daemon, 54);
    let ids = |items: &[Value]| items.iter().map(|it| it["id"].clone()).collect::<Vec<_>>();
    assert_eq!(ids(&events[2..52]), ids(&daemon.shares(&envelope)));
    assert_eq!([&events[52]["kind"], &events[53]["kind"]], ["envelope_finished", "order_held"]);
    for limit in [1, 7, 50] {
        assert_eq!(daemon.list(&format!("/v1/events?limit={limit}")), events);
    }

    assert_eq!(daemon.get("/v1/events?cursor=54").expect(200), json!({"items": [], "next": "54"}));
    daemon.get("/v1/events?cursor=55").invalid("cursor");
    daemon.deposit("zed", 1);
    assert_eq!(daemon.get("/v1/events?cursor=54").expect(200)["items"][0]["user"], "zed");

    // A consumer must stop at a gap, not step over it.
    daemon.db().execute("DELETE FROM commits WHERE last = 2");
    daemon.once().get("/v1/events").refused(503, "busy");
}

#[test]
fn the_statement_is_exact_to_the_millisecond() {
    let daemon = Daemon::start();
    for total in [100_i64, 1_000_000_000_000_000] {
        let terms = json!({"total": total, "count": 3, "payment_id": fresh_key()});
        let envelope = daemon.send(terms).expect(201);
        daemon.claim(&envelope, "bob").ok();
        daemon.claim(&envelope, "carol").ok();
        daemon.cancel(&envelope).expect(200);
    }
    let events = await_events(&daemon, 8);
    let sum = |kinds: &[&str], from: Time, to: Time| -> i64 {
        let is_in = |it: &&Value| {
            kinds.contains(&it.text("kind")) && (from..to).contains(&time(it.text("at")))
        };
        events.iter().filter(is_in).map(|it| it.int("amount")).sum()
    };
    let held = |at| -sum(&["send", "claim", "refund"], Time(0), at);
    let instants = events.iter().map(|it| time(it.text("at")).0);
    let edges = instants.flat_map(|ms| [ms, ms + 1, ms - ms % 1_000 + 1_000]);
    let mut edges: Vec<_> = edges.chain([-1, 4_000_000_000_000]).map(Time).collect();
    edges.sort();
    for (from, to) in edges.iter().zip(&edges[3..]).chain(edges.iter().zip(&edges)) {
        let (from, to, found) = (*from, *to, statement(&daemon, *from, *to));
        let [sent, claimed, refunded] = ["send", "claim", "refund"].map(|it| sum(&[it], from, to));
        assert_eq!(
            FIGURES.map(|it| found.int(it)),
            [held(from), -sent, claimed, refunded, held(to)]
        );
    }

    assert_eq!(statement(&daemon, edges[0], Time(4_000_000_000_000))["complete"], false);
    let typed = daemon.get("/v1/statement?from=2020-01-01T08:00:00+08:00").expect(200);
    assert_eq!(typed["from"], "2020-01-01T00:00:00.000Z");
    daemon.get("/v1/statement?to=yesterday").invalid("to:");
    daemon.get("/v1/statement?from=2021-01-01T00:00:00Z&to=2020-01-01T00:00:00Z").invalid("from:");
}

#[test]
fn a_span_is_complete_only_once_its_pages_have_settled() {
    let set = Database::fresh();
    let daemon = Setup::fresh().env("HONGBAO_SETS", set.url()).start();
    let envelope = daemon.fund_and_send(json!({"total": 10, "count": 1}));
    let mut settler = set.session();
    settler.execute("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE");
    let claimed_at = time(daemon.claim(&envelope, "bob").ok().text("claimed_at"));
    let path = format!("/v1/envelopes/{}/claims/bob", envelope.text("id"));
    let payout = || daemon.get(&path).expect(200)["items"][0]["payout"].clone();
    let until = |end| statement(&daemon, Time(0), Time(claimed_at.0 + end));
    assert_eq!(payout(), "pending");

    eventually("the span before the claim", || until(0)["complete"] == true);
    let now = || time(daemon.get("/v1/statement").expect(200).text("to"));
    eventually("a later time", || now().0 > claimed_at.0 + 1_100);
    assert_eq!(until(1)["complete"], false);

    set.execute("UPDATE pages SET body = REPLACE(body, 'bob', 'eve')");
    drop(settler);
    eventually_eq(|| set.int("SELECT COUNT(*) FROM set_aside"), 1);
    assert_eq!(until(1)["complete"], false);

    set.execute("UPDATE pages SET body = REPLACE(body, 'eve', 'bob')");
    let complete =
        eventually_some("the span", || Some(until(1)).filter(|it| it["complete"] == true));
    assert_eq!(FIGURES.map(|name| complete.int(name)), [0, 10, 10, 0, 0]);
    assert_eq!(payout(), "posted");
}

#[test]
fn a_commit_in_flight_cannot_add_to_a_complete_span() {
    let reader = Daemon::start();
    let (setup, proxy) = reader.setup.clone().without_addresses().proxied();
    let mut writer = setup.serve();
    let envelope = writer.fund_and_send(json!({"total": 10, "count": 1}));
    let trap = proxy.at_commit("latecomer", CommitFault::Hold);
    let (api, path) = (writer.once(), format!("/v1/envelopes/{}/claims", envelope.text("id")));
    let claim = json!({"user": "latecomer", "token": envelope["token"]}).to_string();
    let claimant =
        std::thread::spawn(move || api.try_request("POST", &path, &[], claim.as_bytes()).ok());
    trap.await_sprung();
    writer.kill();
    claimant.join().unwrap();

    let to = time(reader.get("/v1/statement").expect(200).text("to")).plus_secs(1);
    let read = || statement(&reader, Time(0), to);
    let complete = eventually_some("the span", || Some(read()).filter(|it| it["complete"] == true));
    drop(trap);
    reader.claim(&envelope, "latecomer").ok();
    reader.await_balance("latecomer", 10);
    assert_eq!(read(), complete);
}

#[test]
fn the_seal_sends_back_a_claim_that_was_decided_before_it() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    let envelope = daemon.fund_and_send(json!({"total": 10, "count": 1}));
    let trap = proxy.at_commit("latecomer", CommitFault::Hold);
    std::thread::scope(|scope| {
        let claimant = scope.spawn(|| daemon.claim(&envelope, "latecomer").ok());
        trap.await_sprung();
        let now = || time(daemon.get("/v1/statement").expect(200).text("to"));
        let seal = Time(now().0 + 1);
        eventually("a later time", || now().0 > seal.0 + 10);
        daemon.db().execute(&format!("UPDATE beacons SET beats = {} WHERE id = 4", seal.0));
        let had_committed = daemon.db().int("SELECT COUNT(*) FROM claims") > 0;
        drop(trap);
        let claimed_at = time(claimant.join().unwrap().text("claimed_at"));
        // On a slow machine the daemon has given up on the held commit, and made another.
        assert!(claimed_at >= seal || had_committed);
    });
}
