//! The operator's calls: freezes, blocks, switches and caps.

use crate::support::*;

#[track_caller]
fn act(api: &Api, path: &str) -> Value {
    api.post(&format!("/v1/admin/{path}"), Value::Null).expect(200)
}

fn order(api: &Api, sale: &Value, user: &str) -> Reply {
    let path = format!("/v1/sales/{}", sale.text("id"));
    let token = api.get(&format!("{path}/status")).expect(200)["token"].clone();
    api.create(&format!("{path}/orders"), json!({"user": user, "token": token}))
}

#[test]
fn a_frozen_envelope_campaign_or_sale_gives_nothing_until_it_is_thawed() {
    let mut daemon = Daemon::start();
    for parts in [1, 4] {
        let envelope = daemon.fund_and_send(json!({"total": 90, "count": 30, "parts": parts}));
        let (at, share) =
            (format!("envelopes/{}", envelope.text("id")), daemon.claim(&envelope, "bob").ok());
        assert_eq!(act(&daemon.admin, &format!("{at}/freeze"))["state"], "frozen");
        daemon.restart();
        assert!(
            daemon.claim_many(&envelope, 0..29).iter().all(|result| result["code"] == "frozen")
        );
        assert_eq!(daemon.claim(&envelope, "bob").expect(200), share);
        daemon.cancel(&envelope).refused(409, "frozen");
        assert_eq!(act(&daemon, &format!("{at}/thaw"))["state"], "open");
        let rest: i64 = amounts(&daemon.claim_many(&envelope, 0..29)).iter().sum();
        assert_eq!(rest + share.int("amount"), 90);
    }
    let sale = daemon.create("/v1/sales", json!({"stock": 2})).expect(201);
    let at = format!("sales/{}", sale.text("id"));
    assert_eq!(act(&daemon.admin, &format!("{at}/freeze"))["state"], "frozen");
    order(&daemon, &sale, "bob").refused(409, "frozen");
    act(&daemon.admin, &format!("{at}/thaw"));
    order(&daemon, &sale, "bob").ok();
    let misnamed = format!("/v1/admin/envelopes/{}/freeze", sale.text("id"));
    daemon.post(&misnamed, Value::Null).refused(404, "not_found");
}

#[test]
fn a_block_reaches_every_daemon_survives_a_restart_and_hides_no_earlier_order() {
    let (user, mut first) = ("马/'x", Daemon::start());
    let (second, at) = (first.sibling(), format!("users/{}", encode(user)));
    first.deposit(user, 50);
    let envelope = first.fund_and_send(json!({"total": 10, "count": 2}));
    let sale = first.create("/v1/sales", json!({"stock": 2})).expect(201);
    let terms = json!({"sender": user, "total": 5, "count": 1, "payment_id": "paid"});
    let sent = first.post_keyed("/v1/envelopes", "before", terms.clone()).expect(201);

    let block = act(&first.admin, &format!("{at}/block"));
    first.claim(&envelope, user).refused(403, "blocked");
    eventually_eq(|| second.peek(&envelope, user)["status"].clone(), "blocked");
    assert_eq!(act(&second, &format!("{at}/block")), block);
    first.restart();
    first.claim(&envelope, user).refused(403, "blocked");
    order(&first, &sale, user).refused(403, "blocked");
    first.send(json!({"sender": user, "total": 5, "count": 1})).refused(403, "blocked");
    first.create(&format!("/v1/{at}/withdrawals"), json!({"amount": 1})).refused(403, "blocked");
    assert_eq!(first.post_keyed("/v1/envelopes", "before", terms).expect(201), sent);
    assert_eq!(first.deposit(user, 1)["balance"], 51);
    assert_eq!(first.claim(&envelope, "bob").ok()["position"], 1);

    act(&first, "users/eve/block");
    let listed = first.list("/v1/admin/blocks?limit=1");
    assert_eq!((listed.len(), &listed[1]), (2, &block));
    assert_eq!(act(&first, &format!("{at}/unblock"))["blocked_at"], Value::Null);
    eventually_eq(|| second.peek(&envelope, user)["status"].clone(), "available");
    assert_eq!(first.list("/v1/admin/blocks"), [first.get("/v1/admin/users/eve").expect(200)]);
}

#[test]
fn each_switch_pauses_its_own_class_everywhere_and_with_no_effect() {
    let mut first = Daemon::start();
    let second = first.sibling();
    first.deposit("alice", 100);
    let envelope = first.fund_and_send(json!({"total": 100, "count": 50}));
    let sale = first.create("/v1/sales", json!({"stock": 50})).expect(201);
    let held = order(&first, &sale, "buyer").ok();
    let orders = format!("/v1/sales/{}/orders", sale.text("id"));
    let (mut sends, mut claims) = (0, 0);
    for paused in ["lists", "sends", "claims"] {
        assert_eq!(act(&first, &format!("classes/{paused}/pause"))["paused"][paused], true);
        let gauge = format!("hongbao_paused{{class=\"{paused}\"}}");
        eventually_eq(|| second.metric(&gauge), 1.0);
        first.restart();
        for daemon in [&first, &second] {
            for (class, reply) in [
                ("lists", daemon.get("/v1/users/alice/entries")),
                ("lists", daemon.get(&orders)),
                ("sends", daemon.send(json!({"total": 1, "count": 1}))),
                ("claims", daemon.claim(&envelope, &fresh_key())),
                ("claims", order(daemon, &sale, &fresh_key())),
            ] {
                assert_eq!(reply.header("retry-after").is_some(), class == paused);
                if class == paused {
                    reply.refused(503, "paused")
                } else {
                    reply.ok()
                };
            }
            sends += i64::from(paused != "sends");
            claims += i64::from(paused != "claims");
            daemon.post(&format!("{orders}/{}/confirm", held.text("id")), Value::Null).expect(200);
        }
        act(&first.admin, &format!("classes/{paused}/resume"));
        eventually_eq(|| second.metric(&gauge), 0.0);
    }
    assert_eq!(first.balance("alice"), 100 - sends);
    eventually_eq(|| first.show(&envelope).int("claimed_count"), claims);
    first.post("/v1/admin/classes/all/pause", Value::Null).refused(404, "not_found");
}

#[test]
fn caps_hold_across_daemons_and_start_again_each_day() {
    let first = Daemon::start();
    first.deposit("alice", 10_000);
    let caps = json!({"envelope_total": 200, "daily_total": 500, "daily_count": 3});
    assert_eq!(first.post("/v1/admin/caps", caps.clone()).expect(200)["caps"], caps);
    let daemons = [first.sibling(), first];
    let send = |n: usize, total: i64| daemons[n % 2].send(json!({"total": total, "count": 1}));
    let over = |reply: Reply, cap: &str| {
        assert!(reply.refused(409, "limit_reached").text("detail").ends_with(cap));
    };

    over(send(0, 201), "one envelope is 200");
    let apis = daemons.each_ref().map(|daemon| daemon.api.clone());
    let racers = at_once(8, |n| apis[n % 2].send(json!({"total": 200, "count": 1})).status);
    assert_eq!(racers.iter().filter(|status| **status == 201).count(), 2, "{racers:?}");
    over(send(0, 101), "day is 500");
    let small = json!({"sender": "alice", "total": 1, "count": 1});
    daemons[0].post("/v1/envelopes?dry_run=true", small).expect(200);
    send(1, 99).expect(201);
    over(send(0, 1), "in a day is 3");
    assert_eq!(daemons[0].balance("alice"), 10_000 - 499);
    daemons[0].fund_and_send(json!({"sender": "bob", "total": 200, "count": 1}));

    daemons[0].db().execute("UPDATE daily_sends SET day = day - 1");
    send(0, 200).expect(201);
    daemons[0].post("/v1/admin/caps", json!({"daily_totl": 1})).invalid("daily_totl");
    daemons[0].post("/v1/admin/caps", json!({})).expect(200);
    send(0, 5_000).expect(201);
}

#[test]
fn the_admin_port_lets_only_an_admin_key_act_and_read() {
    let toml = "api_keys = [{ name = 'ops', key = 'ops', scopes = ['admin'] },\n\
        { name = 'app', key = 'app', scopes = ['read', 'claim', 'send', 'funds'] }]";
    let daemon = Setup::fresh().config(toml).start();
    let envelope = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    let sale = daemon.create("/v1/sales", json!({"stock": 2})).expect(201);
    let ops = daemon.admin.with_key("ops");
    act(&ops, "classes/lists/pause");
    assert_eq!(ops.show(&envelope), daemon.show(&envelope));
    assert_eq!(ops.get(&format!("/v1/sales/{}", sale.text("id"))).expect(200)["stock"], 2);
    assert_eq!(ops.entries("alice").len(), 2);
    ops.cancel(&envelope).refused(404, "not_found");
    ops.create("/v1/users/bob/deposits", json!({"amount": 1})).refused(404, "not_found");

    daemon.admin.with_key("app").get("/v1/users/alice").refused(403, "forbidden");
    for port in [&daemon.api, &daemon.admin] {
        port.with_key("app").get("/v1/admin/settings").refused(403, "forbidden");
        port.with_key("app")
            .post("/v1/admin/users/bob/block", Value::Null)
            .refused(403, "forbidden");
        port.without_key().get("/v1/admin/hot-spots").refused(401, "unauthorized");
        assert_eq!(
            port.with_key("ops").get("/v1/admin/settings").expect(200)["paused"]["lists"],
            true
        );
    }
}

#[test]
fn the_commands_do_what_the_calls_do() {
    let daemon = Daemon::start();
    let admin = |args: &[&str]| daemon.run(&[&["admin"], args].concat());
    let envelope = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    assert!(admin(&["freeze", envelope.text("id")]).success().contains("frozen"));
    assert_eq!(admin(&["thaw", envelope.text("id"), "--json"]).json()["state"], "open");
    admin(&["block", "a/b c"]).success();
    daemon.claim(&envelope, "a/b c").refused(403, "blocked");
    assert!(admin(&["blocks"]).success().contains("a/b c"));
    admin(&["unblock", "a/b c"]).success();
    admin(&["pause", "claims"]).success();
    daemon.claim(&envelope, "a/b c").refused(503, "paused");
    admin(&["resume", "claims"]).success();
    daemon.claim(&envelope, "a/b c").ok();
    admin(&["pause", "all"]).failure("lists, sends and claims");

    admin(&["caps", "--envelope-total", "200"]).failure("ambiguous");
    admin(&["caps", "--envelope-total", "200.00", "--daily-count", "3"]).success();
    assert!(admin(&["caps", "--daily-count", "none"]).success().contains("200.00 CNY"));
    let caps = json!({"envelope_total": 20_000, "daily_total": null, "daily_count": null});
    assert_eq!(admin(&["settings", "--json"]).json()["caps"], caps);
    assert!(admin(&["hot-spots", "--json"]).json()["items"].is_array());
}
