//! Small envelopes that are sent at once share a log, and behave as if they did not.

use crate::support::*;

fn number(envelope: &Value) -> u64 {
    envelope.text("id").parse().unwrap()
}

/// The envelopes of one bundle, by seat, each of 30 in three equal shares.
fn send_bundle(daemon: &Daemon, terms: Value) -> Vec<Value> {
    let terms = json!({"total": 30, "count": 3, "split": "equal"}).with(terms);
    eventually_some("eight sends in one batch", || {
        daemon.deposit("alice", 30 * 48);
        let mut sent = at_once(48, |_| daemon.send(terms.clone()).expect(201));
        sent.sort_by_key(number);
        let mut logs = sent.chunk_by(|a, b| number(a) / 64 == number(b) / 64);
        logs.find(|bundle| bundle.len() >= 8).map(<[Value]>::to_vec)
    })
}

#[test]
fn each_envelope_of_a_bundle_has_its_own_shares_and_its_own_end() {
    let mut daemon = Daemon::start();
    let bundle = send_bundle(&daemon, json!({}));
    let [first, finished, cancelled, frozen, untouched, ..] = &bundle[..] else { unreachable!() };
    let share = daemon.claim(first, "bob").expect(201);
    assert_eq!(amounts(&daemon.claim_many(finished, 0..3)), [10, 10, 10]);
    daemon.claim(cancelled, "bob").expect(201);
    assert_eq!(daemon.cancel(cancelled).expect(200).int("refunded"), 20);
    daemon
        .admin
        .post(&format!("/v1/admin/envelopes/{}/freeze", number(frozen)), Value::Null)
        .expect(200);

    for _ in 0..2 {
        let states = [first, finished, cancelled, frozen, untouched].map(|it| daemon.show(it));
        assert_eq!(
            states.each_ref().map(|it| (it.text("state"), it.int("claimed_count"))),
            [("open", 1), ("finished", 3), ("cancelled", 1), ("frozen", 0), ("open", 0)]
        );
        assert_eq!(daemon.claim(first, "bob").expect(200), share);
        assert_eq!(daemon.claim(finished, "bob").body["code"], "sold_out");
        assert_eq!(daemon.claim(frozen, "bob").body["code"], "frozen");
        let borrowed = json!({"user": "bob", "token": first["token"]});
        assert_eq!(daemon.claim_with(untouched, borrowed).body["code"], "bad_token");
        daemon.get(&format!("/v1/envelopes/{}", number(first) + 63)).expect(404);
        daemon.restart();
    }

    let in_sql = |envelope: &Value| {
        let id = envelope.text("id");
        let sql = format!("SELECT user FROM claims WHERE envelope = {id} ORDER BY position");
        daemon.db().rows::<String>(&sql)
    };
    assert_eq!([first, cancelled, frozen].map(in_sql), [vec!["bob"], vec!["bob"], vec![]]);
    assert_eq!(in_sql(finished), ["u0", "u1", "u2"]);
    daemon.await_balance("bob", 20);
    let credited: Vec<_> = daemon.entries("bob").iter().map(|it| it["envelope"].clone()).collect();
    assert_eq!(credited, [cancelled["id"].clone(), first["id"].clone()]);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_bundle_that_no_daemon_has_in_memory_expires_and_refunds_each_envelope_once() {
    let mut daemon = Daemon::start();
    let bundle = send_bundle(&daemon, json!({"ttl_secs": 2}));
    daemon.restart();
    daemon.db().await_folded();
    let deposited = daemon.db().int("SELECT SUM(amount) FROM entries WHERE kind = 1");
    daemon.await_balance("alice", deposited);
    assert!(bundle.iter().all(|envelope| daemon.show(envelope).int("refunded") == 30));
    daemon.run(&["audit"]).success();
}

#[test]
fn the_audit_names_the_envelope_of_a_bundle_that_was_tampered_with() {
    let mut daemon = Daemon::start();
    let bundle = send_bundle(&daemon, json!({}));
    let (first, id) = (number(&bundle[0]), number(&bundle[3]));
    daemon.claim(&bundle[3], "bob").ok();
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM placements"), 0);
    daemon.db().await_folded();
    daemon.terminate();

    let id_text = id.to_string();
    let case = |table, script: String| (table, script, "envelope", &*id_text);
    let cases = [
        case("pages", format!("DELETE FROM pages WHERE id = {first} AND version = 1")),
        case("pages", "UPDATE pages SET body = REPLACE(body, '[3,{\"cl', '[4,{\"cl')".into()),
        case("envelopes", format!("DELETE FROM envelopes WHERE id = {id}")),
        case("envelopes", format!("UPDATE envelopes SET state = 0 WHERE id = {id}")),
        case("envelopes", format!("UPDATE envelopes SET remaining_amount = 30 WHERE id = {id}")),
        case("envelopes", format!("UPDATE envelopes SET due_at = 1 WHERE id = {id}")),
        case("entry_rows", format!("DELETE FROM entry_rows WHERE source = {id} AND kind = 4")),
    ];
    crate::audit::tamper(&daemon.setup, daemon.db(), &cases);
}

#[test]
fn coupons_from_the_envelopes_of_a_bundle_are_kept_apart() {
    let daemon = Daemon::start();
    let bundle = send_bundle(&daemon, json!({"coupon_template": daemon.template(json!({}))}));
    let won: Vec<_> =
        bundle[..3].iter().map(|it| daemon.claim(it, "bob").ok()["coupon"].clone()).collect();
    let paid = daemon.redeem(json!({"amount": 14, "coupons": won[1..]})).expect(201);
    assert_eq!(paid["coupons"], json!([{"id": won[1], "amount": 10}, {"id": won[2], "amount": 4}]));
    daemon.await_coupons("bob", &[10, 6]);

    let unwon = format!("{}-1", number(&bundle[3]));
    daemon.redeem(json!({"amount": 1, "coupons": [unwon]})).refused(400, "invalid_request");
    daemon.refund(&paid, 14).expect(201);
    assert_eq!(daemon.redeem(json!({"amount": 50})).expect(201)["covered"], 30);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_bundle_goes_cold_once_the_last_of_its_envelopes_has_ended() {
    let server = PrivateMysql::start(&[]);
    let setup = Setup::on(Database::on(&server));
    server.stop_clock_at("2031-05-01T08:00:00Z");
    let mut daemon = setup.start();
    let bundle = send_bundle(&daemon, json!({}));
    let (first, last) = (number(&bundle[0]), number(&bundle[bundle.len() - 1]));
    let share = daemon.claim(&bundle[3], "bob").ok();
    let admin = format!("/v1/admin/envelopes/{}", number(&bundle[3]));
    daemon.post(&format!("{admin}/freeze"), Value::Null).expect(200);

    server.stop_clock_at("2031-05-04T08:00:00Z");
    daemon.restart();
    let await_report = |text: &str| {
        let archive = || daemon.run(&["archive", "--before", "2031-05-02"]).success();
        eventually(text, || archive().contains(text));
    };
    await_report(&format!("because one of the envelopes {first} to {last} is still open"));
    daemon.post(&format!("{admin}/thaw"), Value::Null).expect(200);
    await_report("2031-05-01 archived");

    let other = daemon.sibling();
    assert_eq!(other.claim(&bundle[3], "bob").expect(200)["id"], share["id"]);
    assert_eq!([2, 3].map(|seat| other.show(&bundle[seat]).int("refunded")), [30, 20]);
    other.run(&["audit"]).success();
}
