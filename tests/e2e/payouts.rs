//! What callers pay out: the events that tell them, and their reports of what they paid.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::{
    amendments::{amend, hundreds, paid_by, top_up},
    finding::{hold_settlement, ids, send_bundle, two_peers},
    support::*,
};

const WEBHOOK: &str = "/v1/admin/webhook";

/// A webhook's receiver. It holds the events that it has accepted, and refuses all while it is `None`.
type Receiver = Arc<Mutex<Option<Vec<Value>>>>;

fn read_events(stream: &TcpStream) -> Option<Vec<Value>> {
    let mut reader = BufReader::new(stream);
    let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = |line: String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
    let mut body = vec![0; *Vec::from_iter(head.filter_map(length)).first()?];
    reader.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice::<Value>(&body).ok()?.array("items").to_vec())
}

/// The receiver refuses at first.
fn start_with_webhook() -> (Daemon, Receiver) {
    let (listener, receiver) = (TcpListener::bind("127.0.0.1:0").unwrap(), Receiver::default());
    let setup = Setup::fresh()
        .env("HONGBAO_WEBHOOK_URL", format!("http://{}/", listener.local_addr().unwrap()))
        .env("HONGBAO_WEBHOOK_SECRET", "whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD");
    let accepted = receiver.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let Some(events) = read_events(&stream) else { continue };
            let status = accepted.lock().unwrap().as_mut().map_or(503, |accepted| {
                accepted.extend(events);
                200
            });
            let rest = "Content-Length: 0\r\nConnection: close";
            write!(stream, "HTTP/1.1 {status} Test\r\n{rest}\r\n\r\n").ok();
        }
    });
    (setup.start(), receiver)
}

fn feed(api: &Api) -> Vec<Value> {
    api.list("/v1/events?limit=1000")
}

fn paid(id: &str) -> Value {
    json!({"id": id, "state": "paid"})
}

fn failed(id: &str, reason: &str) -> Value {
    json!({"id": id, "state": "failed", "reason": reason})
}

/// For each item, the state now or the code of its refusal.
#[track_caller]
fn report(api: &Api, items: &[Value]) -> Vec<String> {
    let answer = api.post("/v1/payouts", json!({"items": items})).expect(200);
    assert_eq!(ids(answer.array("results")), ids(items));
    let outcome = |it: &Value| it["state"].as_str().unwrap_or_else(|| it.text("code")).to_owned();
    answer.array("results").iter().map(outcome).collect()
}

fn failed_payouts(api: &Api) -> Vec<Value> {
    api.list("/v1/payouts?state=failed&limit=2")
}

#[track_caller]
fn share_of(api: &Api, envelope: &Value, user: &str) -> Value {
    api.list(&format!("/v1/envelopes/{}/claims/{user}", envelope.text("id"))).remove(0)
}

#[test]
fn claims_name_their_sender_and_each_envelope_finishes_once() {
    let (mut daemon, receiver) = start_with_webhook();
    *receiver.lock().unwrap() = Some(Vec::new());
    let (bundle, _) = send_bundle(&daemon, json!({"total": 900, "count": 3, "reference": "b"}));
    let others = [
        json!({"sender": "小红", "total": 900, "count": 5, "reference": "群 7"}),
        json!({"sender": "carol", "total": 5, "count": 5}),
        json!({"sender": "dave", "total": 90_000, "count": 200, "parts": 4, "reference": "gala"}),
        hundreds(4),
        hundreds(200).with(json!({"parts": 2})),
    ];
    let mut finished = others.map(|terms| daemon.fund_and_send(terms)).to_vec();
    finished.extend([bundle[0].clone(), bundle[2].clone()]);
    daemon.claim(&bundle[1], "bob").ok();
    daemon.cancel(&bundle[1]).expect(200);
    // The luckiest may then be someone whom the daemon knows only from storage.
    finished.iter().for_each(|it| _ = daemon.claim_many(it, 0..it.int("count") as usize - 1));
    daemon.restart();
    finished.iter().for_each(|it| _ = daemon.claim(it, "last").ok());
    let ends =
        || Vec::from_iter(feed(&daemon).into_iter().filter(|it| it["kind"] == "envelope_finished"));
    eventually_eq(|| ends().len(), finished.len());

    // Neither a repeat, a restart nor a late cancel finishes it again.
    daemon.restart();
    for envelope in &finished {
        daemon.claim(envelope, "last").expect(200);
        daemon.claim(envelope, "late").refused(409, "sold_out");
        daemon.cancel(envelope);
    }
    crate::export::await_complete(&daemon);
    let events = feed(&daemon);
    for envelope in &finished {
        let of_kind = |kind: &str| {
            Vec::from_iter(
                events.iter().filter(|it| it["envelope"] == envelope["id"] && it["kind"] == kind),
            )
        };
        let (claims, ends) = (of_kind("claim"), of_kind("envelope_finished"));
        let origin =
            json!({"sender": envelope["sender"], "envelope_reference": envelope["reference"]});
        assert_eq!(claims.len() as i64, envelope.int("count"));
        assert!(claims.iter().all(|it| it.with(origin.clone()) == **it), "{claims:?}");
        assert!(of_kind("send")[0]["sender"].is_null());

        let luckiest = &daemon.show(envelope)["luckiest"];
        let luckiest = (envelope["split"] != "equal").then(|| {
            assert_eq!(
                Some(luckiest.int("amount")),
                claims.iter().map(|it| it.int("amount")).max()
            );
            json!({"id": luckiest["id"], "user": luckiest["user"], "amount": luckiest["amount"]})
        });
        assert_eq!(ends.len(), 1, "{ends:?}");
        let end = json!({
            "id": format!("{}-finished", envelope.text("id")), "kind": "envelope_finished",
            "envelope": envelope["id"], "luckiest": luckiest, "at": ends[0]["at"],
        });
        assert_eq!(*ends[0], end.with(origin));
        assert!(claims.iter().all(|it| it.text("at") <= end.text("at")));
    }
    let history = daemon.entries("last");
    assert_eq!(history.len(), finished.len());
    assert!(history.iter().all(|entry| events.contains(entry)), "{history:?}");

    eventually_eq(|| daemon.get(WEBHOOK).expect(200).int("lag_events"), 0);
    let accepted = receiver.lock().unwrap().clone().unwrap();
    assert_eq!(events.iter().find(|event| !accepted.contains(event)), None);
    daemon.run(&["audit"]).success();
}

/// Makes entries of every kind, with the caller's money and with wallets. Returns them all.
pub fn move_every_kind_of_money(daemon: &Daemon) -> Vec<Value> {
    let outside = daemon.send(hundreds(2).with(paid_by(&fresh_key()))).expect(201);
    amend(daemon, &outside, top_up(2).with(paid_by(&fresh_key()))).expect(201);
    let coupons = hundreds(3).with(json!({"coupon_template": daemon.template(json!({}))}));
    let envelopes = [
        outside,
        daemon.fund_and_send(hundreds(2)),
        daemon.send(coupons.with(paid_by(&fresh_key()))).expect(201),
        daemon.fund_and_send(coupons),
    ];
    let won = envelopes.each_ref().map(|envelope| daemon.claim(envelope, "bob").ok());
    envelopes.iter().for_each(|envelope| _ = daemon.cancel(envelope).expect(200));
    daemon.await_coupons("bob", &[100, 100]);
    for share in &won[2..] {
        let redemption = daemon.redeem(json!({"amount": 60, "coupons": [share["coupon"]]}));
        daemon.refund(&redemption.expect(201), 10).expect(201);
    }
    daemon.create("/v1/users/shop/withdrawals", json!({"amount": 5})).expect(201);
    daemon.db().execute("UPDATE coupons SET expires_at = 1, due_at = IF(remaining > 0, 1, NULL)");
    eventually_some("the refunds and the expiries", || {
        let count = |events: &[Value], kind| events.iter().filter(|it| it["kind"] == kind).count();
        Some(feed(daemon))
            .filter(|all| (count(all, "refund"), count(all, "coupon_expiry")) == (5, 2))
    })
}

#[test]
fn each_kind_of_payout_is_listed_as_failed_until_it_is_paid() {
    let mut daemon = Daemon::start();
    let (mut payouts, others): (Vec<_>, Vec<_>) =
        move_every_kind_of_money(&daemon).into_iter().partition(|it| {
            it["external"] == true
                && it.int("amount") > 0
                && (it["kind"] != "claim" || it["coupon"].is_null())
        });
    payouts.sort_by_key(|it| it.text("id").to_owned());
    let mut kinds = Vec::from_iter(payouts.iter().map(|it| it.text("kind")));
    kinds.sort_unstable();
    assert_eq!(kinds, ["claim", "coupon_expiry", "redemption", "refund", "refund", "refund"]);
    let all = |entries: &[Value], item: &dyn Fn(&str) -> Value| {
        Vec::from_iter(entries.iter().map(|it| item(it.text("id"))))
    };
    let in_history = |api: &Api, entry: &Value| {
        let history = api.entries(entry.text("user"));
        history.iter().find(|it| it["id"] == entry["id"]).unwrap()["payout"].clone()
    };
    assert_eq!(report(&daemon, &all(&others, &paid)), vec!["not_found"; others.len()]);
    assert!(others.iter().all(|it| in_history(&daemon, it).is_null()));
    assert!(payouts.iter().all(|it| in_history(&daemon, it) == "posted"));
    assert!(failed_payouts(&daemon).is_empty());

    for reason in ["timeout", "账户已冻结 'x'"] {
        assert_eq!(report(&daemon, &all(&payouts, &|id| failed(id, reason))), ["failed"; 6]);
        let listed = failed_payouts(&daemon);
        assert_eq!(listed.len(), 6);
        for (listed, entry) in listed.iter().zip(&payouts) {
            let report = json!({"payout": "failed", "reason": reason, "failed_at": listed.text("failed_at")});
            assert_eq!(*listed, entry.with(report));
            assert_eq!(in_history(&daemon, entry), "failed");
        }
    }
    daemon.restart();
    for (n, entry) in payouts.iter().enumerate() {
        let id = entry.text("id");
        for item in [paid(id), paid(id), failed(id, "late")] {
            assert_eq!(report(&daemon, &[item]), ["paid"]);
        }
        assert_eq!(ids(&failed_payouts(&daemon)), ids(&payouts[n + 1..]));
        assert_eq!(in_history(&daemon, entry), "paid");
    }
    daemon.run(&["audit"]).success();
}

#[test]
fn paid_is_final_in_one_call_in_a_race_and_before_posting() {
    let set = Database::fresh();
    let daemon = Setup::fresh().env("HONGBAO_SETS", set.url()).start();
    let terms = hundreds(1_002).with(paid_by("pay")).with(json!({"parts": 4}));
    let envelope = daemon.send(terms).expect(201);
    let shares = ids(&daemon.claim_many(&envelope, 0..1_000));
    let (a, b) = (&shares[0], &shares[1]);
    let mixed = [failed(a, "x"), paid("nonsense"), paid(a), paid(b), failed(b, "x")];
    assert_eq!(report(&daemon, &mixed), ["paid", "not_found", "paid", "paid", "paid"]);

    let sibling = daemon.sibling();
    let apis = [&daemon.api, &sibling.api];
    at_once(4, |n| {
        let item = |id: &String| if n == 1 { paid(id) } else { failed(id, "x") };
        let mut items = Vec::from_iter(shares.iter().map(item));
        items.rotate_left(n * 250);
        report(apis[n % 2], &items)
    });
    assert!(failed_payouts(&daemon).is_empty());
    eventually_eq(|| share_of(&daemon, &envelope, "u999")["payout"].clone(), "paid");

    // A caller may pay from the claim's answer, without waiting for its event.
    let settlement = hold_settlement(&set);
    let id = daemon.claim(&envelope, "bob").ok().text("id").to_owned();
    assert_eq!(report(&daemon, &[failed(&id, "no account")]), ["failed"]);
    assert_eq!(ids(&failed_payouts(&daemon)), [&*id]);
    drop(settlement);
    eventually_eq(|| daemon.entries("bob").len(), 1);
    let share = share_of(&daemon, &envelope, "bob");
    assert_eq!((share.text("payout"), share.text("last_error")), ("failed", "no account"));
    daemon.run(&["audit"]).success();
}

#[test]
fn any_daemon_takes_the_report_of_a_share_that_another_has_just_given() {
    let sets = [Database::fresh(), Database::fresh()];
    let [first, second] = two_peers(&sets);
    let loner = first.setup.clone().without_env("HONGBAO_PEERS").without_addresses().serve();
    let daemons = [first, second, loner];
    for parts in [1, 1, 2] {
        let terms = hundreds(100).with(paid_by(&fresh_key())).with(json!({"parts": parts}));
        let envelope = daemons[0].send(terms).expect(201);
        for n in 0..9 {
            let share = daemons[n % 3].claim(&envelope, &format!("u{n}")).ok();
            let reported = report(&daemons[n / 3], &[paid(share.text("id"))]);
            assert_eq!(reported, ["paid"], "share {n} of {parts} parts");
        }
    }
    daemons[0].run(&["audit"]).success();
}

#[test]
fn a_bad_report_or_a_key_without_the_scope_changes_nothing() {
    let keys = "api_keys = [{ name = 'bank', key = 'bank', scopes = ['funds'] },\n\
        { name = 'desk', key = 'desk', scopes = ['read'] },\n\
        { name = 'app', key = 'app', scopes = ['claim', 'send'] }]";
    let daemon = Setup::fresh().config(keys).start();
    let envelope = daemon.send(hundreds(3).with(paid_by("pay"))).expect(201);
    let share = daemon.claim(&envelope, "bob").ok();
    let (id, envelope_id) = (share.text("id"), envelope.text("id"));
    let log = id.rsplit_once('-').unwrap().0;
    let neighbour = (envelope_id.parse::<u64>().unwrap() + 6_400).to_string();
    let unknown = [
        format!("{log}-0"),
        format!("{log}-2"),
        format!("{log}-01"),
        format!("{log}-4000000000"),
        format!("{envelope_id}-refund"),
        id.replace(envelope_id, &neighbour),
        id.replace(envelope_id, "1"),
        format!("{id} "),
        "红包'".into(),
    ];
    assert_eq!(report(&daemon, &unknown.map(|id| failed(&id, "x"))), ["not_found"; 9]);
    assert!(report(&daemon, &[]).is_empty());

    let post = |api: &Api, items: Value| api.post("/v1/payouts", json!({"items": items}));
    post(&daemon, json!([failed(id, "x"), {"id": id, "state": "posted"}])).invalid("state");
    post(&daemon, json!(vec![failed(id, "x"); 1_001])).invalid("at most 1,000");
    daemon.get("/v1/payouts?state=paid").invalid("state");
    let [bank, desk, app] = ["bank", "desk", "app"].map(|key| daemon.with_key(key));
    for api in [&desk, &app] {
        post(api, json!([failed(id, "x")])).refused(403, "forbidden");
    }
    app.get("/v1/payouts?state=failed").refused(403, "forbidden");
    assert!(failed_payouts(&daemon).is_empty());

    assert_eq!(report(&bank, &[json!({"id": id, "state": "failed"})]), ["failed"]);
    assert_eq!([&bank, &desk].map(|api| ids(&failed_payouts(api))), [[id], [id]]);
}

#[test]
fn a_skipped_share_says_so_until_it_is_replayed_or_reported() {
    let (daemon, receiver) = start_with_webhook();
    let envelope = daemon.send(hundreds(5).with(paid_by("pay"))).expect(201);
    let users = ["a", "b", "c", "d"];
    let shares = users.map(|user| daemon.claim(&envelope, user).ok());
    let expect = |payouts: [&str; 4]| {
        eventually_eq(
            || users.map(|it| share_of(&daemon, &envelope, it)["payout"].clone()),
            payouts,
        );
        assert_eq!(users.map(|user| daemon.entries(user)[0]["payout"].clone()), payouts);
    };
    // The send is event 1, and the claims are 2 to 5.
    let move_to = |cursor| daemon.post(WEBHOOK, json!({"cursor": cursor})).expect(200);
    expect(["posted"; 4]);
    move_to("2");
    move_to("4");
    expect(["skipped", "skipped", "skipped", "posted"]);
    move_to("3");
    expect(["skipped", "skipped", "posted", "posted"]);
    *receiver.lock().unwrap() = Some(Vec::new());
    move_to("3");
    expect(["skipped", "skipped", "delivered", "delivered"]);

    report(&daemon, &[paid(shares[0].text("id")), failed(shares[3].text("id"), "x")]);
    expect(["paid", "skipped", "delivered", "failed"]);
    move_to("0");
    expect(["paid", "delivered", "delivered", "failed"]);
}
