//! Finding envelopes, sales, redemptions, orders and shares, and peeking at many envelopes at once.

use hongbao_devdb::free_port;

use crate::{
    amendments::{amend, hundreds, paid_by, top_up},
    support::*,
};

#[track_caller]
pub fn ids<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    items.into_iter().map(|item| item.text("id").to_owned()).collect()
}

fn number(item: &Value) -> u64 {
    item.text("id").parse().unwrap()
}

/// Asserts that a search gives exactly these, whatever the size of its pages. Pages follow each other
/// by id, and the newest comes first in each.
#[track_caller]
fn assert_finds<'a>(api: &Api, search: &str, items: impl IntoIterator<Item = &'a Value>) {
    fn by_id<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
        let mut items = Vec::from_iter(items);
        items.sort_by_key(|item| std::cmp::Reverse(number(item)));
        ids(items)
    }
    let expected = by_id(items);
    let list = |limit| api.list(&format!("/v1/{search}&limit={limit}"));
    assert_eq!(ids(&list(1)), expected, "{search}");
    assert_eq!(by_id(&list(3)), expected, "{search}");
    let whole = list(1000);
    assert_eq!(by_id(&whole), expected, "{search}");
    let time = if search.starts_with("redemptions") { "at" } else { "created_at" };
    assert!(whole.is_sorted_by(|a, b| a.text(time) >= b.text(time)), "{search}");
}

/// `action` is `freeze` or `thaw`.
#[track_caller]
fn operate(api: &Api, action: &str, kind: &str, item: &Value) {
    api.post(&format!("/v1/admin/{kind}/{}/{action}", item.text("id")), Value::Null).expect(200);
}

/// Sends until four envelopes share a log. Returns those by seat, and then all that were sent.
pub fn send_bundle(api: &Api, terms: Value) -> (Vec<Value>, Vec<Value>) {
    let mut all = Vec::new();
    let bundle = eventually_some("four sends in one batch", || {
        api.deposit("alice", terms.int("total") * 24);
        let mut sent = at_once(24, |_| api.send(terms.clone()).expect(201));
        sent.sort_by_key(number);
        all.extend_from_slice(&sent);
        let mut logs = sent.chunk_by(|a, b| number(a) / 64 == number(b) / 64);
        logs.find(|bundle| bundle.len() >= 4).map(<[Value]>::to_vec)
    });
    (bundle, all)
}

/// Nothing of this SET is posted until the session is dropped.
pub fn hold_settlement(set: &Database) -> Session {
    let mut session = set.session();
    session.execute("BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE");
    session
}

#[test]
fn a_payment_or_a_reference_finds_the_whole_thing() {
    let daemon = Daemon::start();
    let paid = daemon.send(hundreds(2).with(paid_by("微信 42&x"))).expect(201);
    let more = top_up(1).with(paid_by("pay-2"));
    amend(&daemon, &paid, more).expect(201);
    daemon.claim(&paid, "bob").ok();
    for payment in ["微信 42&x", "pay-2"] {
        let page = daemon.get(&format!("/v1/envelopes?payment_id={}", encode(payment)));
        assert_eq!(page.expect(200), json!({"items": [daemon.show(&paid)], "next": null}));
    }
    assert_finds(&daemon, "envelopes?payment_id=PAY-2", []);

    let named = json!({"reference": "chat-7"});
    let (_, mut envelopes) = send_bundle(&daemon, hundreds(1).with(named.clone()));
    envelopes
        .push(daemon.fund_and_send(hundreds(200).with(json!({"parts": 2})).with(named.clone())));
    daemon.fund_and_send(hundreds(1).with(json!({"reference": "Chat-7"})));
    daemon.claim(&envelopes[0], "bob").ok();
    daemon.cancel(&envelopes[1]).expect(200);
    let sales = [1, 2].map(|stock| daemon.open_sale(named.with(json!({"stock": stock}))));
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 1);
    let redeem = |reference| {
        daemon.redeem(json!({"amount": 10, "coupons": coupons, "reference": reference})).expect(201)
    };
    let redemptions = ["chat-7", "other", "chat-7"].map(redeem);
    daemon.refund(&redemptions[0], 4).expect(201);

    assert_finds(&daemon, "envelopes?reference=chat-7", &envelopes);
    assert_finds(&daemon, "envelopes?reference=chat", []);
    assert_finds(&daemon, "sales?reference=chat-7", &sales);
    assert_finds(&daemon, "redemptions?reference=chat-7", [&redemptions[0], &redemptions[2]]);
    for (kind, oldest) in [("sales", &sales[0]), ("redemptions", &redemptions[0])] {
        let shown = daemon.get(&format!("/v1/{kind}/{}", oldest.text("id"))).expect(200);
        assert!(daemon.list(&format!("/v1/{kind}?reference=chat-7")).contains(&shown), "{kind}");
    }
}

#[test]
fn a_search_with_a_bad_filter_is_refused() {
    let daemon = Daemon::start();
    for (search, cause) in [
        ("envelopes", "exactly one"),
        ("envelopes?reference=a&state=open", "exactly one"),
        ("envelopes?payment_id=a&reference=a", "exactly one"),
        ("envelopes?reference=a&count_min=5", "count_min"),
        ("envelopes?reference=", "reference"),
        ("envelopes?state=finished", "state"),
        ("envelopes?state=opened", "state"),
        ("envelopes?state=open&count_min=-1", "count_min"),
        ("envelopes?state=open&cursor=nonsense", "cursor"),
        ("sales", "exactly one"),
        ("sales?reference=a&state=open", "exactly one"),
        ("sales?state=expired", "state"),
        ("redemptions", "reference"),
        ("users/bob/orders?cursor=nonsense", "cursor"),
    ] {
        daemon.get(&format!("/v1/{search}")).invalid(cause);
    }
    for kind in ["envelopes", "sales"] {
        for state in ["scheduled", "open", "frozen"] {
            assert_finds(&daemon, &format!("{kind}?state={state}"), []);
        }
    }
    assert_finds(&daemon, &format!("envelopes?state=open&count_min={}", u64::MAX), []);
}

#[test]
fn each_envelope_of_a_bundle_is_listed_by_its_own_state() {
    let daemon = Daemon::start();
    let (bundle, mut open) = send_bundle(&daemon, hundreds(1));
    let [finished, frozen, cancelled, ..] = &bundle[..] else { unreachable!() };
    daemon.claim(finished, "bob").ok();
    daemon.cancel(cancelled).expect(200);
    open.retain(|it| it != finished && it != cancelled);
    let campaign = daemon.fund_and_send(hundreds(200).with(json!({"parts": 2})));
    open.push(campaign.clone());

    for _ in 0..2 {
        [frozen, &campaign].iter().for_each(|it| operate(&daemon, "freeze", "envelopes", it));
        assert_finds(&daemon, "envelopes?state=frozen", [frozen, &campaign]);
        assert_finds(&daemon, "envelopes?state=frozen&count_min=100", [&campaign]);
        assert_finds(&daemon, "envelopes?state=open&count_min=100", []);
        let others = open.iter().filter(|it| ![frozen, &campaign].contains(it));
        assert_finds(&daemon, "envelopes?state=open", others);

        [frozen, &campaign].iter().for_each(|it| operate(&daemon, "thaw", "envelopes", it));
        assert_finds(&daemon, "envelopes?state=frozen", []);
        assert_finds(&daemon, "envelopes?state=open&count_min=100", [&campaign]);
        assert_finds(&daemon, "envelopes?state=open", &open);
    }

    let sales = [1, 2, 3].map(|stock| daemon.open_sale(json!({"stock": stock})));
    operate(&daemon, "freeze", "sales", &sales[1]);
    assert_finds(&daemon, "sales?state=open", [&sales[0], &sales[2]]);
    assert_finds(&daemon, "sales?state=frozen", [&sales[1]]);
    assert_finds(&daemon, "envelopes?state=frozen", []);
    assert_finds(&daemon, "envelopes?state=open", &open);
}

#[test]
fn count_min_counts_top_ups_and_leaves_out_what_has_ended() {
    let daemon = Daemon::start();
    let mut counts = [5, 60, 99, 100, 127, 128, 1_000];
    let sent = counts.map(|count| daemon.fund_and_send(hundreds(count)));
    let check = |counts: [i64; 7]| {
        for min in [1, 6, 99, 100, 101, 128, 129, 300, 1_001] {
            let large = sent.iter().zip(counts).filter(|(_, count)| *count >= min);
            let search = format!("envelopes?state=open&count_min={min}");
            assert_finds(&daemon, &search, large.map(|(envelope, _)| envelope));
        }
    };
    check(counts);
    daemon.deposit("alice", 100_000);
    for (n, more) in [(1, 30), (1, 30), (3, 200)] {
        amend(&daemon, &sent[n], top_up(more)).expect(201);
        counts[n] += more;
    }
    daemon.cancel(&sent[6]).expect(200);
    daemon.claim_many(&sent[5], 0..128);
    counts[5..].fill(0);
    check(counts);
}

#[test]
fn a_campaign_is_open_until_its_last_share_in_any_part_is_won() {
    let daemon = Daemon::start();
    let campaign = daemon.fund_and_send(hundreds(200).with(json!({"parts": 4})));
    for (users, open) in [(0..199, &[&campaign][..]), (199..200, &[])] {
        daemon.claim_many(&campaign, users);
        assert_finds(&daemon, "envelopes?state=open", open.iter().copied());
        assert_finds(&daemon, "envelopes?state=open&count_min=100", open.iter().copied());
    }
}

#[test]
fn a_search_goes_on_after_an_empty_page() {
    let daemon = Daemon::start();
    let (wanted, api) = (daemon.fund_and_send(hundreds(2)), &daemon.api);
    daemon.deposit("alice", 100 * 50 * 45);
    at_once(50, |_| (0..45).for_each(|_| _ = api.send(hundreds(1)).expect(201)));
    let first = daemon.get("/v1/envelopes?state=open&count_min=2").expect(200);
    assert!(first.array("items").is_empty());
    let rest = daemon.get(&format!("/v1/envelopes?cursor={}", encode(first.text("next"))));
    assert_eq!(rest.expect(200), json!({"items": [wanted], "next": null}));
    let listed =
        daemon.run(&["find", "envelopes", "--state", "open", "--count-min", "2"]).success();
    assert!(listed.contains(wanted.text("id")), "{listed}");
}

#[test]
fn what_was_scheduled_opens_and_is_still_found_in_the_archive() {
    let server = PrivateMysql::start(&[]);
    let setup = Setup::on(Database::on(&server));
    server.stop_clock_at("2031-05-01T08:00:00Z");
    let mut daemon = setup.start();
    let terms = |hour| json!({"starts_at": format!("2031-05-01T{hour}:00:00Z"), "ttl_secs": 7_200, "reference": "gala"});
    let [early, late, dropped] = [("10", "a"), ("12", "b"), ("12", "c")].map(|(hour, payment)| {
        daemon.send(hundreds(100).with(terms(hour)).with(paid_by(payment))).expect(201)
    });
    let sales = ["10", "12"].map(|hour| daemon.open_sale(terms(hour).with(json!({"stock": 1}))));
    daemon.cancel(&dropped).expect(200);
    assert_finds(&daemon, "envelopes?state=scheduled", [&early, &late]);
    assert_finds(&daemon, "sales?state=scheduled", &sales);
    for search in ["envelopes?state=open", "envelopes?state=open&count_min=100", "sales?state=open"]
    {
        assert_finds(&daemon, search, []);
    }

    server.stop_clock_at("2031-05-01T11:00:00Z");
    daemon.restart();
    assert_finds(&daemon, "envelopes?state=scheduled", [&late]);
    assert_finds(&daemon, "envelopes?state=open", [&early]);
    assert_finds(&daemon, "envelopes?state=open&count_min=100", [&early]);
    assert_finds(&daemon, "sales?state=scheduled", [&sales[1]]);
    assert_finds(&daemon, "sales?state=open", [&sales[0]]);
    let status = daemon.get(&sale_path(&sales[0], "/status")).expect(200);
    let order = daemon.order(&sales[0].with(json!({"token": status["token"]})), "bob").ok();
    let order = daemon.amend(&order, "confirm").expect(200);

    server.stop_clock_at("2031-05-03T08:00:00Z");
    daemon.restart();
    eventually("the first day to be archived", || {
        daemon.run(&["archive", "--before", "2031-05-02"]).success().contains("05-01 archived")
    });
    daemon.restart();
    assert_finds(&daemon, "envelopes?reference=gala", [&early, &late, &dropped]);
    assert_finds(&daemon, "envelopes?payment_id=b", [&late]);
    assert_finds(&daemon, "sales?reference=gala", &sales);
    assert_eq!(daemon.list("/v1/users/bob/orders"), [order]);
    for search in
        ["envelopes?state=scheduled", "envelopes?state=open&count_min=100", "sales?state=open"]
    {
        assert_finds(&daemon, search, []);
    }
    daemon.run(&["audit"]).success();
}

/// Two daemons that forward to each other, on two SETs.
pub fn two_peers(sets: &[Database; 2]) -> [Daemon; 2] {
    let addresses = [(); 2].map(|()| format!("127.0.0.1:{}", free_port().unwrap()));
    let setup = Setup::fresh().env("HONGBAO_SETS", sets.each_ref().map(Database::url).join(","));
    let setup = setup.env("HONGBAO_PEERS", addresses.join(","));
    let setups = addresses.map(|own| setup.clone().env("HONGBAO_BINARY", own));
    let daemons = [setups[0].start(), setups[1].serve()];
    daemons.iter().for_each(|daemon| eventually_eq(|| daemon.metric("hongbao_peers_down"), 0.0));
    daemons
}

#[test]
fn any_peer_finds_what_is_in_any_set_as_it_is_now() {
    let sets = [Database::fresh(), Database::fresh()];
    let daemons = two_peers(&sets);
    let (mut envelopes, mut sales) = (Vec::new(), Vec::new());
    eventually("some of each in both SETs", || {
        let named = json!({"reference": "wide"});
        envelopes.push(daemons[0].fund_and_send(hundreds(100).with(named.clone())));
        sales.push(daemons[0].open_sale(named.with(json!({"stock": 1}))));
        let holds = |set: &Database, items| {
            let ids = ids(items).join(",");
            set.int(&format!("SELECT COUNT(*) FROM envelopes WHERE id IN ({ids})")) > 0
        };
        sales.len() >= 8 && sets.iter().all(|set| holds(set, &envelopes) && holds(set, &sales))
    });
    for (n, daemon) in daemons.iter().enumerate() {
        for filter in ["reference=wide", "state=open"] {
            assert_finds(daemon, &format!("envelopes?{filter}"), &envelopes);
            assert_finds(daemon, &format!("sales?{filter}"), &sales);
        }
        assert_finds(daemon, "envelopes?state=open&count_min=100", &envelopes);
        envelopes.iter().for_each(|it| _ = daemons[1 - n].claim(it, &format!("u{n}")).ok());
        let listed = daemon.list("/v1/envelopes?reference=wide");
        assert!(listed.iter().all(|it| it["claimed_count"] == n + 1), "{listed:?}");
        let peek = |it: &Value| json!({"envelope": it["id"], "token": it["token"], "user": "u0"});
        assert_as_single_peeks(daemon, &Vec::from_iter(envelopes.iter().map(peek)));
    }
    let orders = Vec::from_iter(sales.iter().map(|sale| daemons[0].order(sale, "bob").ok()));
    eventually_eq(|| daemons[1].list("/v1/users/bob/orders").len(), orders.len());
    let listed = daemons[1].list("/v1/users/bob/orders?limit=3");
    assert!(orders.iter().all(|order| listed.contains(order)), "{listed:?}");
    daemons[0].run(&["audit"]).success();
}

#[test]
fn a_users_orders_are_listed_as_they_are_now_before_and_after_a_fold() {
    let daemon = Daemon::start();
    let sales = [1, 2].map(|_| daemon.open_sale(json!({"stock": 9, "per_user_limit": 9})));
    let list = |limit| daemon.list(&format!("/v1/users/bob/orders?limit={limit}"));
    let mut orders = Vec::new();
    for n in 0..5 {
        if n == 2 {
            daemon.db().stop_folds();
        }
        daemon.order(&sales[n % 2], "carol").ok();
        orders.insert(0, daemon.order(&sales[n % 2], "bob").ok());
        eventually_eq(|| list(100), orders.clone());
    }
    orders[0] = daemon.amend(&orders[0], "confirm").expect(200);
    orders[4] = daemon.amend(&orders[4], "cancel").expect(200);
    eventually_eq(|| daemon.list("/v1/events").len(), 12);
    daemon.deposit("bob", 7);

    let check = || {
        [1, 2, 100].into_iter().for_each(|limit| assert_eq!(list(limit), orders));
        assert_eq!(movements(&daemon.entries("bob")), [("deposit", 7)]);
        assert_eq!(amounts(&daemon.list("/v1/users/bob/entries?limit=1")), [7]);
        assert!(daemon.list("/v1/users/dave/orders").is_empty());
        daemon.run(&["audit"]).success();
    };
    check();
    daemon.db().resume_folds();
    daemon.db().await_folded();
    check();
}

#[test]
fn a_share_is_pending_until_it_is_posted_even_without_the_ledger() {
    let set = Database::fresh();
    let (setup, ledger) = Setup::fresh().env("HONGBAO_SETS", set.url()).proxied();
    let daemon = setup.start();
    let (bundle, _) = send_bundle(&daemon, hundreds(3));
    let campaign = daemon.fund_and_send(hundreds(200).with(json!({"parts": 4})));
    let pending = |user: &str| daemon.list(&format!("/v1/users/{}/pending-shares", encode(user)));
    let settlement = hold_settlement(&set);
    let won = [&bundle[0], &bundle[2], &campaign].map(|envelope| {
        daemon.claim(envelope, "小明明").ok();
        daemon.claim(envelope, "小明").ok().with(json!({"payout": "pending"}))
    });

    for is_down in [false, true] {
        ledger.set_down(is_down);
        let shares = pending("小明");
        assert_eq!(shares.len(), 3);
        assert!(won.iter().all(|share| shares.contains(share)), "{shares:?} and {won:?}");
        assert!(shares.is_sorted_by(|a, b| a.text("claimed_at") >= b.text("claimed_at")));
        assert!(pending("alice").is_empty());
    }
    ledger.set_down(false);
    drop(settlement);
    daemon.await_balance("小明", 300);
    eventually("no pending share", || pending("小明").is_empty());
    daemon.run(&["audit"]).success();
}

/// Returns the results of the batch.
#[track_caller]
fn assert_as_single_peeks(api: &Api, peeks: &[Value]) -> Vec<Value> {
    let results = eventually_some("a final result for every peek", || {
        let answer = api.post("/v1/peeks", json!({"peeks": peeks})).expect(200);
        Some(answer.array("results").to_vec())
            .filter(|all| all.iter().all(|it| it["code"] != "busy"))
    });
    assert_eq!(results.len(), peeks.len());
    for (peek, result) in peeks.iter().zip(&results) {
        let path = format!("/v1/envelopes/{}/peek", peek.text("envelope"));
        let single = api.post(&path, json!({"user": peek["user"], "token": peek["token"]}));
        match single.status {
            200 => assert_eq!(*result, single.body, "{peek}"),
            _ => assert_eq!(result["code"], single.code(), "{peek}"),
        }
    }
    results
}

#[test]
fn a_batch_of_peeks_answers_as_single_peeks_do() {
    let mut daemon = Daemon::start();
    let mut peeks = Vec::new();
    for n in 0..50 {
        let terms = match n % 10 {
            0 => json!({"recipients": ["carol", "dave"]}),
            1 => json!({"total": 10_000, "count": 200, "parts": 2}),
            _ => json!({}),
        };
        let envelope = daemon.fund_and_send(json!({"total": 100, "count": 2}).with(terms));
        match n % 7 {
            1 | 2 => _ = daemon.claim(&envelope, "bob"),
            3 => _ = daemon.claim_many(&envelope, 0..2),
            4 => _ = daemon.cancel(&envelope).expect(200),
            5 => operate(&daemon, "freeze", "envelopes", &envelope),
            _ => {}
        }
        peeks.push(json!({"envelope": envelope["id"], "token": envelope["token"], "user": "bob"}));
    }
    let sale = daemon.open_sale(json!({"stock": 1}));
    let bad = [
        json!({"token": peeks[0]["token"]}),
        json!({"user": ""}),
        json!({"envelope": "12345"}),
        json!({"envelope": sale["id"], "token": sale["token"]}),
    ];
    let good = peeks[7].clone();
    peeks.splice(20..20, bad.map(|change| good.with(change)));
    peeks.push(good.clone());
    let results = assert_as_single_peeks(&daemon, &peeks);
    assert!(results[20..24].iter().all(|it| it["code"].is_string() && it["detail"].is_string()));
    let answers = std::collections::BTreeSet::from_iter(results.iter().map(Value::to_string));
    assert!(answers.len() > 8, "{answers:?}");
    daemon.restart();
    assert_as_single_peeks(&daemon, &peeks);

    let batch = |peeks: Value| daemon.post("/v1/peeks", json!({"peeks": peeks}));
    let odd = batch(json!([7, {"user": "bob"}, good])).expect(200);
    let codes = Vec::from_iter(odd.array("results").iter().map(|it| it["code"].as_str()));
    assert_eq!(codes, [Some("invalid_request"), Some("invalid_request"), None]);
    assert_eq!(batch(json!([])).expect(200), json!({"results": []}));
    assert_eq!(batch(json!(vec![&good; 1_000])).expect(200).array("results").len(), 1_000);
    batch(json!(vec![&good; 1_001])).invalid("peeks: at most 1,000");
}
