//! Changes to a sale while it runs: amendments, returns, bounded holds and blocks of many users.

use hongbao_devdb::free_port;

use crate::{amendments::time, support::*};

#[track_caller]
fn amend_sale(api: &Api, sale: &Value, changes: Value) -> Reply {
    api.create(&sale_path(sale, "/amendments"), changes)
}

#[track_caller]
fn order_some(api: &Api, sale: &Value, user: &str, quantity: i64) -> Reply {
    api.order_with(sale, &fresh_key(), json!({"user": user, "quantity": quantity}))
}

/// A confirmed order.
#[track_caller]
fn buy(api: &Api, sale: &Value, user: &str, quantity: i64) -> Value {
    api.amend(&order_some(api, sale, user, quantity).expect(201), "confirm").expect(200)
}

#[track_caller]
fn give_back(api: &Api, order: &Value, quantity: i64) -> Reply {
    api.create(&order_path(order, "/returns"), json!({"quantity": quantity}))
}

#[track_caller]
fn cancel_if_held(api: &Api, order: &Value) -> Value {
    api.post(&order_path(order, "/cancel"), json!({"if_state": "held"})).expect(200)
}

/// Two daemons that forward each request to its sale's home.
fn peers() -> [Daemon; 2] {
    let addresses = [0, 1].map(|_| format!("127.0.0.1:{}", free_port().unwrap()));
    let setup = Setup::fresh().env("HONGBAO_PEERS", addresses.join(","));
    setup.run(&["migrate"]).success();
    let daemons = addresses.map(|own| setup.clone().env("HONGBAO_BINARY", own).serve());
    daemons.iter().for_each(|daemon| eventually_eq(|| daemon.metric("hongbao_peers_down"), 0.0));
    daemons
}

/// Waits for settlement first, so that the audit also sees the last events.
#[track_caller]
pub fn assert_audit_passes(daemon: &Daemon) {
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_shop_follows_its_warehouse_its_payments_and_its_returns_and_blocks_a_thousand_bots() {
    let daemons = peers();
    let apis = daemons.each_ref().map(|daemon| &daemon.api);
    let [first, second] = apis;
    let terms = json!({"stock": 1_000, "per_user_limit": 3, "hold_secs_max": 1_200});
    let sale = first.open_sale(terms);
    assert_eq!(amend_sale(first, &sale, json!({"add_stock": -50})).expect(201)["stock"], 950);
    assert_eq!(second.stock(&sale), [950, 0, 0]);
    assert_eq!(amend_sale(second, &sale, json!({"add_stock": 200})).expect(201)["stock"], 1_150);

    let mut sold = 0;
    for n in 0..20 {
        let order = first.order(&sale, &format!("u{n}")).expect(201);
        let answers = at_once(2, |role| match (role, apis[(n + role) % 2]) {
            (0, api) => api.amend(&order, "confirm").body,
            (_, api) => cancel_if_held(api, &order),
        });
        let is_paid = answers[0]["state"] == "confirmed";
        assert!(is_paid || answers[0]["code"] == "cancelled", "{answers:?}");
        assert_eq!(answers[1]["state"], if is_paid { "confirmed" } else { "cancelled" });
        assert_eq!(second.get(&order_path(&order, "")).expect(200), answers[1]);
        sold += i64::from(is_paid);
    }

    let anns = buy(first, &sale, "ann", 3);
    assert_eq!(cancel_if_held(second, &anns), anns);
    assert_eq!(give_back(second, &anns, 1).expect(201), anns.with(json!({"returned": 1})));
    sold += 2;

    let bobs = first.order(&sale, "bob").expect(201);
    for (api, hold_secs) in [(first, 86_400), (second, 1_200), (first, 86_400)] {
        let extended = api.post(&order_path(&bobs, "/extend"), json!({"hold_secs": hold_secs}));
        let end = time(&bobs, "created_at").plus_secs(1_200);
        assert_eq!(time(&extended.expect(200), "expires_at"), end);
    }

    // Each daemon must be the home of a sale, and each bot holds one unit in one of the sales.
    let mut others = Vec::new();
    let mut homes = [false; 2];
    while homes != [true; 2] {
        let other = first.open_sale(json!({"stock": 1_000}));
        let before = daemons[0].metric("hongbao_forwarded_total");
        first.order(&other, "cat").expect(201);
        homes[usize::from(daemons[0].metric("hongbao_forwarded_total") > before)] = true;
        others.push(other);
        assert!(others.len() < 50, "one daemon is the home of every sale");
    }
    let sales: Vec<_> = others.iter().chain([&sale]).collect();
    let bots: Vec<_> = (0..1_000).map(|n| format!("bot-{n}")).collect();
    let holds = at_once(20, |thread| {
        let order = |n: usize| apis[thread % 2].order(sales[n % sales.len()], &bots[n]).expect(201);
        (50 * thread..50 * (thread + 1)).map(order).collect::<Vec<_>>()
    });
    let paid_for = buy(first, &sale, &bots[0], 1);
    sold += 1;

    let blocks = json!({"users": bots, "release_holds": true});
    let blocked = second.post("/v1/admin/blocks", blocks.clone()).expect(200);
    assert_eq!(blocked.array("items").len(), 1_000);
    // If the client had to repeat the call, its first try may have released some.
    assert!((1..=1_000).contains(&blocked.int("released")), "{}", blocked["released"]);
    for api in apis {
        assert_eq!(api.stock(&sale), [1_149 - sold, 1, sold]);
        others.iter().for_each(|other| assert_eq!(api.stock(other), [999, 1, 0]));
        api.order(&sale, &bots[999]).refused(403, "blocked");
        assert_eq!(api.get(&order_path(&holds[7][7], "")).expect(200)["state"], "cancelled");
        assert_eq!(api.get(&order_path(&paid_for, "")).expect(200), paid_for);
    }
    assert_eq!(first.post("/v1/admin/blocks", blocks).expect(200)["released"], 0);
    assert_audit_passes(&daemons[0]);
    let events = first.list("/v1/events?limit=1000");
    let is_release = |it: &&Value| it["kind"] == "order_cancelled" && it.text("user").contains('-');
    assert_eq!(events.iter().filter(is_release).count(), 1_000);
}

#[test]
fn amendments_and_returns_are_taken_once_for_each_key_also_after_a_restart() {
    let mut daemon = Daemon::start();
    let [sale, other] = [0, 1].map(|_| daemon.open_sale(json!({"stock": 9, "per_user_limit": 3})));
    let [anns, bobs] = ["ann", "bob"].map(|user| buy(&daemon, &sale, user, 3));
    let calls = [
        (sale_path(&sale, "/amendments"), json!({"add_stock": 5}), json!({"add_stock": 6})),
        (order_path(&anns, "/returns"), json!({"quantity": 1}), json!({"quantity": 2})),
    ];
    let answers = calls.clone().map(|(path, body, _)| daemon.post_keyed(&path, "k", body));
    let answers = answers.map(|answer| answer.expect(201));

    // The same key is free in another sale and another order. What follows changes no first answer.
    daemon.post_keyed(&sale_path(&other, "/amendments"), "k", json!({"add_stock": 1})).expect(201);
    daemon.post_keyed(&order_path(&bobs, "/returns"), "k", json!({"quantity": 2})).expect(201);
    amend_sale(&daemon, &sale, json!({"add_stock": -1, "reference": "broken"})).expect(201);
    give_back(&daemon, &anns, 1).expect(201);
    daemon.amend(&anns, "cancel").expect(200);
    daemon.post(&sale_path(&sale, "/cancel"), Value::Null).expect(200);
    amend_sale(&daemon, &sale, json!({"add_stock": 1})).refused(409, "cancelled");

    let stock = daemon.stock(&sale);
    assert_eq!(stock[1..], [0, 1]);
    for _ in 0..2 {
        for ((path, body, different), answer) in calls.iter().zip(&answers) {
            assert_eq!(daemon.post_keyed(path, "k", body.clone()).expect(201), *answer);
            for body in [different.clone(), body.with(json!({"reference": "new"}))] {
                assert_eq!(daemon.post_keyed(path, "k", body).code(), "idempotency_conflict");
            }
        }
        assert_eq!(daemon.stock(&sale), stock);
        let listed = daemon.list(&sale_path(&sale, "/amendments?limit=1"));
        let added = listed.iter().map(|it| (it.int("number"), it.int("add_stock")));
        assert_eq!(added.collect::<Vec<_>>(), [(1, 5), (2, -1)]);
        assert_eq!(listed[1]["reference"], "broken");
        daemon.restart();
    }
    assert_audit_passes(&daemon);
}

#[test]
fn an_order_keeps_its_first_answer_after_hold_secs_changed() {
    let mut daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 9, "hold_secs": 600}));
    let place = |api: &Api, user| api.order_with(&sale, "k", json!({"user": user})).expect(201);
    let orders = [("ann", 600), ("bob", 900), ("cat", 1_200)].map(|(user, hold_secs)| {
        let order = place(&daemon, user);
        assert_eq!(time(&order, "expires_at"), time(&order, "created_at").plus_secs(hold_secs));
        amend_sale(&daemon, &sale, json!({"hold_secs": hold_secs + 300})).expect(201);
        (user, order)
    });
    let anns = &orders[0].1;
    let extended = daemon.amend(anns, "extend").expect(200);
    assert!(time(&extended, "expires_at") >= time(anns, "created_at").plus_secs(1_500));
    for _ in 0..2 {
        orders.iter().for_each(|(user, order)| assert_eq!(place(&daemon, user), *order));
        daemon.restart();
    }
}

#[test]
fn a_lower_per_user_limit_stops_new_orders_and_keeps_old_ones() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 9, "per_user_limit": 5}));
    let anns = order_some(&daemon, &sale, "ann", 3).expect(201);
    amend_sale(&daemon, &sale, json!({"per_user_limit": 2})).expect(201);
    daemon.order(&sale, "ann").refused(409, "limit_reached");
    order_some(&daemon, &sale, "bob", 3).refused(409, "limit_reached");
    order_some(&daemon, &sale, "bob", 2).expect(201);

    assert_eq!(daemon.amend(&anns, "confirm").expect(200)["quantity"], 3);
    give_back(&daemon, &anns, 1).expect(201);
    daemon.order(&sale, "ann").refused(409, "limit_reached");
    give_back(&daemon, &anns, 1).expect(201);
    daemon.order(&sale, "ann").expect(201);
    assert_eq!(daemon.stock(&sale), [5, 3, 1]);
    assert_audit_passes(&daemon);
}

#[test]
fn stock_stays_above_what_is_held_and_sold_and_the_status_says_if_any_is_available() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 5, "per_user_limit": 2}));
    let assert_status = |state: &str, available: bool| {
        let status = daemon.get(&sale_path(&sale, "/status")).expect(200);
        assert_eq!(status, status.with(json!({"state": state, "available": available})));
    };
    let add = |key: &str, add_stock: i32| {
        daemon.post_keyed(&sale_path(&sale, "/amendments"), key, json!({"add_stock": add_stock}))
    };
    let anns = buy(&daemon, &sale, "ann", 2);
    let bobs = daemon.order(&sale, "bob").expect(201);
    for too_many in [-3, -6, i32::MIN] {
        let problem = add(&fresh_key(), too_many).refused(409, "limit_reached");
        assert!(problem.text("detail").starts_with("add_stock"), "{problem}");
    }
    assert_eq!(daemon.stock(&sale), [2, 1, 2]);
    assert_status("open", true);

    add("two", -2).expect(201);
    assert_status("open", false);
    add("one", -1).refused(409, "limit_reached");
    daemon.amend(&bobs, "cancel").expect(200);
    assert_status("open", true);
    add("one", -1).expect(201);
    assert_status("finished", false);
    assert_eq!(daemon.order(&sale, "cat").code(), "sold_out");

    give_back(&daemon, &anns, 1).expect(201);
    assert_status("open", true);
    buy(&daemon, &sale, "cat", 1);
    assert_status("finished", false);
    add("more", 1).expect(201);
    assert_status("open", true);
    daemon.post(&format!("/v1/admin/sales/{}/freeze", sale.text("id")), Value::Null).expect(200);
    assert_status("frozen", false);
    assert_audit_passes(&daemon);
}

#[test]
fn a_new_rate_and_a_new_end_apply_to_the_next_order() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 9, "release_per_sec": 0.001}));
    let is_available = || daemon.get(&sale_path(&sale, "/status")).body["available"] == true;
    daemon.order(&sale, "ann").expect(201);
    assert_eq!((daemon.order(&sale, "bob").code(), is_available()), ("all_held", false));
    amend_sale(&daemon, &sale, json!({"release_per_sec": 100})).expect(201);
    eventually("the new rate to release one", is_available);
    daemon.order(&sale, "bob").expect(201);

    eventually("an end that is still ahead when it arrives", || {
        let now = time(&daemon.get(&sale_path(&sale, "/status")).expect(200), "now");
        amend_sale(&daemon, &sale, json!({"expires_at": now.plus_secs(1)})).status == 201
    });
    eventually_eq(|| daemon.get(&sale_path(&sale, "")).body["state"].clone(), "expired");
    daemon.order(&sale, "cat").refused(409, "expired");
    amend_sale(&daemon, &sale, json!({"expires_at": sale["expires_at"]})).refused(409, "expired");
    assert_audit_passes(&daemon);
}

#[test]
fn bad_input_names_its_field_and_changes_nothing() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 5, "hold_secs_max": 1_000}));
    let order = buy(&daemon, &sale, "ann", 1);
    let before = daemon.get(&sale_path(&sale, "")).expect(200);
    let (amendments, returns) = (sale_path(&sale, "/amendments"), order_path(&order, "/returns"));
    let too_late = time(&sale, "starts_at").plus_secs(91 * 86_400);
    let too_many: Vec<_> = (0..1_001).map(|n| format!("u{n}")).collect();
    for (path, body, field) in [
        (&*amendments, json!({}), "add_stock"),
        (&amendments, json!({"reference": "only a note"}), "add_stock"),
        (&amendments, json!({"add_stock": 0}), "add_stock"),
        (&amendments, json!({"add_stock": 1.5}), "add_stock"),
        (&amendments, json!({"add_stock": 100_000_000}), "add_stock"),
        (&amendments, json!({"add_stock": 1_i64 << 40}), "add_stock"),
        (&amendments, json!({"add_stock": 1, "per_user_limit": 0}), "per_user_limit"),
        (&amendments, json!({"release_per_sec": 0}), "release_per_sec"),
        (&amendments, json!({"release_per_sec": -1}), "release_per_sec"),
        (&amendments, json!({"hold_secs": 0}), "hold_secs"),
        (&amendments, json!({"hold_secs": 1_001}), "hold_secs"),
        (&amendments, json!({"expires_at": "2020-01-01T00:00:00Z"}), "expires_at"),
        (&amendments, json!({"expires_at": too_late}), "expires_at"),
        (&amendments, json!({"expires_at": "soon"}), "expires_at"),
        (&amendments, json!({"stock": 9}), "`stock`"),
        (&returns, json!({}), "quantity"),
        (&returns, json!({"quantity": 0}), "quantity"),
        (&returns, json!({"quantity": -1}), "quantity"),
        (&order_path(&order, "/cancel"), json!({"if_state": "unpaid"}), "if_state"),
        ("/v1/sales", json!({"stock": 1, "hold_secs_max": 0}), "hold_secs_max"),
        ("/v1/sales", json!({"stock": 1, "hold_secs": 9, "hold_secs_max": 8}), "hold_secs_max"),
        ("/v1/admin/blocks", json!({"users": []}), "users"),
        ("/v1/admin/blocks", json!({"users": too_many}), "users"),
        ("/v1/admin/blocks", json!({"users": ["ann", ""]}), "users"),
        ("/v1/admin/blocks", json!({"users": ["ann"], "release_holds": 1}), "release_holds"),
    ] {
        daemon.create(path, body).invalid(field);
    }
    daemon.post(&amendments, json!({"add_stock": 1})).invalid("Idempotency-Key");
    daemon.post(&returns, json!({"quantity": 1})).invalid("Idempotency-Key");
    assert_eq!(daemon.get(&sale_path(&sale, "")).expect(200), before);
    assert!(daemon.list(&amendments).is_empty() && daemon.list("/v1/admin/blocks").is_empty());
}

#[test]
fn each_return_is_an_event_and_a_later_cancel_has_what_was_left() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 5, "per_user_limit": 5}));
    let fields = json!({"user": "ann", "quantity": 5, "reference": "cart"});
    let order = daemon.order_with(&sale, "k", fields).expect(201);
    give_back(&daemon, &order, 1).refused(409, "limit_reached");
    daemon.amend(&order, "confirm").expect(200);
    give_back(&daemon, &order, 1).expect(201);
    let parcel = json!({"quantity": 2, "reference": "parcel"});
    assert_eq!(daemon.create(&order_path(&order, "/returns"), parcel).expect(201)["returned"], 3);
    give_back(&daemon, &order, 3).refused(409, "limit_reached");
    assert_eq!(daemon.stock(&sale), [3, 0, 2]);
    daemon.amend(&order, "cancel").expect(200);
    give_back(&daemon, &order, 1).refused(409, "cancelled");
    assert_eq!(daemon.stock(&sale), [5, 0, 0]);

    assert_audit_passes(&daemon);
    eventually("the events", || daemon.sale_events(&sale).len() >= 5);
    let step = |it: &Value| {
        json!([it["sequence"], it["kind"], it["state"], it["quantity"], it["reference"]])
    };
    assert_eq!(
        daemon.sale_events(&sale).iter().map(step).collect::<Value>(),
        json!([
            [1, "order_held", "held", 5, "cart"],
            [2, "order_confirmed", "confirmed", 5, "cart"],
            [3, "order_returned", "confirmed", 1, "cart"],
            [4, "order_returned", "confirmed", 2, "parcel"],
            [5, "order_cancelled", "cancelled", 2, "cart"],
        ])
    );
}

#[test]
fn a_blocked_users_hold_cannot_be_extended_and_a_frozen_sale_releases_it_after_its_thaw() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 2}));
    let [anns, bots] = ["ann", "bot"].map(|user| daemon.order(&sale, user).expect(201));
    let users = json!({"users": ["bot"]});
    assert_eq!(daemon.post("/v1/admin/blocks", users.clone()).expect(200)["released"], 0);
    let extend = |order| daemon.post(&order_path(order, "/extend"), json!({"hold_secs": 9_000}));
    extend(&bots).refused(403, "blocked");
    assert_ne!(extend(&anns).expect(200)["expires_at"], anns["expires_at"]);

    let admin = |action| format!("/v1/admin/sales/{}/{action}", sale.text("id"));
    daemon.post(&admin("freeze"), Value::Null).expect(200);
    let blocked = daemon.post("/v1/admin/blocks", users.with(json!({"release_holds": true})));
    assert_eq!(blocked.expect(200)["frozen_sales"], json!([sale["id"]]));
    assert_eq!(daemon.get(&order_path(&bots, "")).expect(200), bots);
    daemon.post(&admin("thaw"), Value::Null).expect(200);
    assert_eq!(daemon.post(&admin("release-holds"), users).expect(200)["released"], 1);
    assert_eq!(daemon.stock(&sale), [1, 1, 0]);
    assert_audit_passes(&daemon);
}

/// What happens while a request's commit is on its way to the database.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crash {
    DaemonAndCommitLost,
    DaemonButCommitArrives,
    Database,
}

pub const CRASHES: [Crash; 3] =
    [Crash::DaemonAndCommitLost, Crash::DaemonButCommitArrives, Crash::Database];

/// A daemon and a database of its own, which may both be killed.
pub struct Crashable {
    pub daemon: Daemon,
    proxy: Proxy,
    server: PrivateMysql,
}

impl Crashable {
    pub fn start() -> Self {
        let server = PrivateMysql::start(&[]);
        let (setup, proxy) = Setup::on(Database::on(&server)).proxied();
        Self { daemon: setup.start(), proxy, server }
    }

    /// Crashes at the request's commit, which has `needle` in it. Then it recovers and asks again.
    pub fn post(&mut self, crash: Crash, needle: &str, path: &str, body: Value) -> Reply {
        let (key, text) = (fresh_key(), body.to_string());
        let headers: [&str; 2] =
            [&format!("Idempotency-Key: {key}"), &format!("Content-Length: {}", text.len())];
        let trap = self.proxy.at_commit(needle, CommitFault::Hold);
        let mut connection = RawConnection::open(&self.daemon.address);
        connection.write(request_head("POST", path, &headers) + &text);
        trap.await_sprung();
        if crash == Crash::Database {
            self.server.kill();
            drop(trap);
            self.server.restart().unwrap();
            self.daemon.await_ready();
        } else {
            self.daemon.kill();
            if crash == Crash::DaemonAndCommitLost {
                self.proxy.cut_all();
            }
            drop(trap);
            self.daemon.restart();
        }
        self.daemon.post_keyed(path, &key, body)
    }
}

#[test]
fn an_amendment_and_a_return_are_taken_once_if_the_daemon_or_the_database_is_killed() {
    let mut servers = Crashable::start();
    for crash in CRASHES {
        let sale = servers.daemon.open_sale(json!({"stock": 3, "per_user_limit": 3}));
        let order = buy(&servers.daemon, &sale, "ann", 3);
        let (amendments, returns) =
            (sale_path(&sale, "/amendments"), order_path(&order, "/returns"));
        let restock = json!({"add_stock": 10, "reference": "lorry"});
        assert_eq!(servers.post(crash, "lorry", &amendments, restock).expect(201)["stock"], 13);
        let returned = servers.post(crash, PAGE_COMMIT, &returns, json!({"quantity": 1}));
        assert_eq!(returned.expect(201)["returned"], 1);

        let daemon = &servers.daemon;
        assert_eq!((daemon.stock(&sale), daemon.list(&amendments).len()), ([11, 0, 2], 1));
        assert_audit_passes(daemon);
        eventually_eq(|| daemon.sale_events(&sale).len(), 3);
    }
}
