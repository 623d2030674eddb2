//! Has a release make a deployment with every kind of record, and then crash.

#[path = "since_1.rs"]
mod since_1;

use futures_util::future::join_all;
use hongbao::{
    client::Client,
    domain::{Time, UserId},
};

use crate::{
    release::{Release, Serving},
    support::*,
};

const OLD_SECRET: &str = "format-1-old-secret-0000000000000000";
const NEW_SECRET: &str = "format-1-new-secret-0000000000000000";
/// Long ago, so that the dump is as old today as it will be in years.
const DAYS: [&str; 2] = ["2025-01-27T12:00:00Z", "2025-01-28T12:00:00Z"];
const EVENING: &str = "2025-01-28T15:00:00Z";

/// A daemon, and a record of the answers that must never change.
struct Maker<'a> {
    daemon: Serving,
    server: &'a PrivateMysql,
    /// Where the server's clock stands.
    now: Time,
    answers: Vec<Value>,
    /// What is left unfinished, by name.
    open: Value,
}

/// Returns lines of JSON too: facts about the deployment, and then each call with its answer.
pub fn make(server: &PrivateMysql, release: Release) -> (Setup, String) {
    let setup = Setup::on(Database::on(server)).env("HONGBAO_SECRET", OLD_SECRET);
    server.stop_clock_at(DAYS[0]);
    let (daemon, answers, now) = (release.start(&setup), Vec::new(), DAYS[0].parse().unwrap());
    let mut maker = Maker { daemon, server, now, answers, open: json!({}) };
    maker
        .daemon
        .post("/v1/admin/caps", json!({"daily_total": 10_000_000, "daily_count": 500}))
        .expect(200);
    maker.keyed("/v1/users/alice/deposits", json!({"amount": 1_000_000, "reference": "bank-1"}));
    let cold = maker.send(json!({"total": 100, "count": 2}));
    maker.claims(&cold, &["bob", "小明"]);
    maker.settle();
    if release.format > 1 {
        maker.share_to_skip();
    }

    let setup = maker
        .daemon
        .setup
        .clone()
        .env("HONGBAO_SECRET", NEW_SECRET)
        .env("HONGBAO_OTHER_SECRETS", OLD_SECRET);
    maker.daemon.setup = setup;
    maker.move_clock(DAYS[1].parse().unwrap());
    eventually("the first day to be archived", || {
        maker.daemon.run(&["archive", "--before", "2025-01-28"]).success().contains("archived")
    });
    let ended = [vec![cold], maker.envelopes(), maker.bundle()].concat();
    maker.campaigns();
    maker.coupons();
    maker.sales();
    if release.format > 1 {
        maker.later_features();
    }

    // What was to last an hour has run out.
    maker.move_clock(EVENING.parse().unwrap());
    let due = format!("due_at <= {}", maker.now.0);
    maker.await_count(&format!("envelopes WHERE {due}"), 0);
    maker.await_count(&format!("coupons WHERE {due}"), 0);
    if release.format > 1 {
        let lapsed = format!("/v1/redemptions/{}", maker.open["lapsed redemption"].text("id"));
        eventually_eq(|| maker.daemon.get(&lapsed).expect(200)["state"].clone(), "expired");
        maker.read(&lapsed);
    }
    maker.late_orders();
    maker.settle();
    for envelope in ended {
        maker.read(&format!("/v1/envelopes/{}", envelope.text("id")));
        maker.read(&format!("/v1/envelopes/{}/claims", envelope.text("id")));
    }
    maker.spend_waiting_credits();
    maker.histories();
    maker.controls();
    let settings = maker.daemon.post("/v1/admin/classes/lists/pause", Value::Null).expect(200);
    maker.crash();

    let Maker { daemon, now, answers, open, .. } = &maker;
    // The one is the page that was set aside.
    daemon.run(&["audit"]).failure("Discrepancies: 1,");
    let secrets = [NEW_SECRET, OLD_SECRET];
    let head = json!({"made_at": now, "secrets": secrets, "settings": settings, "open": open});
    let told = [head].iter().chain(answers).map(|line| format!("{line}\n")).collect();
    (daemon.setup.clone(), told)
}

impl Maker<'_> {
    /// Returns those that have ended, or will have within the hour.
    fn envelopes(&mut self) -> Vec<Value> {
        let prizes = json!([{"amount": 80, "count": 1}, {"amount": 10, "count": 2}]);
        let mut ended = Vec::new();
        for terms in [
            json!({"split": "lucky", "min_share": 5, "max_share": 60, "greeting": "🧧 '\\</script>"}),
            json!({"split": "fair", "recipients": ["bob", "carol", "小明"]}),
            json!({"split": "equal", "payment_id": "pay-1", "reference": "order-1"}),
            json!({"split": "prizes", "prizes": prizes}),
        ] {
            let terms = json!({"total": 100, "count": 3}).with(terms);
            let finished = self.send(terms.clone());
            self.claims(&finished, &["bob", "carol", "小明"]);
            ended.push(finished);
            let paid = terms["payment_id"].as_str().map(|_| "pay-2");
            let open = self.send(terms.with(json!({"payment_id": paid})));
            self.claims(&open, &["bob"]);
            let split = open.text("split").to_owned();
            self.open[split] = open;
        }
        let cancelled = self.send(json!({"total": 90, "count": 3, "payment_id": "pay-3"}));
        self.claims(&cancelled, &["bob"]);
        self.daemon.cancel(&cancelled).expect(200);
        let lapsing = self.send(json!({"total": 70, "count": 7, "ttl_secs": 3_600}));
        self.claims(&lapsing, &["bob"]);
        self.open["locked"] =
            self.send(json!({"total": 10, "count": 1, "group": "family", "passphrase": "恭喜"}));
        self.open["scheduled"] =
            self.send(json!({"total": 10, "count": 1, "starts_at": "2025-02-01T00:00:00Z"}));
        self.keyed("/v1/users/alice/withdrawals", json!({"amount": 500}));
        self.keyed("/v1/envelopes", json!({"sender": "pauper", "total": 5, "count": 1}));
        [ended, vec![cancelled, lapsing]].concat()
    }

    /// Sends that arrive together share a log. Returns those that have ended.
    fn bundle(&mut self) -> Vec<Value> {
        let terms = json!({"sender": "alice", "total": 20, "count": 2});
        let keys: Vec<_> = (0..10).map(|n| format!("together-{n}")).collect();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let client =
                Client::new([self.daemon.setup.variable("HONGBAO_BINARY").unwrap()], API_KEY);
            client.currency().await.unwrap();
            let sends =
                keys.iter().map(|key| client.post::<Value>("/v1/envelopes", &terms, Some(key)));
            join_all(sends).await.into_iter().for_each(|sent| drop(sent.unwrap()));
        });
        let sent: Vec<_> =
            keys.iter().map(|key| self.record("POST", "/v1/envelopes", key, &terms)).collect();
        self.await_count("envelopes WHERE state = 5", 9);
        self.claims(&sent[1], &["bob", "carol"]);
        self.daemon.cancel(&sent[2]).expect(200);
        self.claims(&sent[3], &["bob"]);
        self.open["bundled"] = sent[3].clone();
        sent[1..3].to_vec()
    }

    fn campaigns(&mut self) {
        let campaign = self.send(json!({"total": 800, "count": 8, "parts": 2}));
        let names = (0..).map(|n| format!("u{n}"));
        let of_one_part = names.filter(|name| name.parse::<UserId>().unwrap().part(2) == 1);
        for user in of_one_part.take(6) {
            self.claims(&campaign, &[&user]);
        }
        self.open["campaign"] = campaign;

        let rain =
            json!({"total": 900, "count": 90, "attempts": 20, "max_wins": 20, "win_rate": 0.5});
        let rain = self.send(
            rain.with(json!({"release_per_sec": 1_000_000, "starts_at": "2025-01-28T11:00:00Z"})),
        );
        let attempt = |n: i64| self.daemon.claim_with(&rain, json!({"user": "bob", "attempt": n}));
        let missed: Vec<_> = (1..=20).filter(|&n| attempt(n).code() == "missed").collect();
        self.open["rain"] = rain.with(json!({"missed": missed}));
    }

    /// Leaves coupons that are spent, part spent, refunded, unspent and expired.
    fn coupons(&mut self) {
        let template = json!({"valid_secs": 86_400, "min_spend": 50, "merchants": ["shop"]});
        self.win_coupons("dora", template, json!({}));
        self.win_coupons("emil", json!({"valid_secs": 3_600}), json!({"payment_id": "pay-4"}));
        for user in ["dora", "emil"] {
            let checkout =
                json!({"user": user, "merchant": "shop", "amount": 250, "reference": "cart"});
            let redemption = self.keyed("/v1/redemptions", checkout);
            let refunds = format!("/v1/redemptions/{}/refunds", redemption.text("id"));
            self.keyed(&refunds, json!({"amount": 70}));
            self.open[format!("{user}'s redemption")] = redemption;
        }
    }

    fn win_coupons(&mut self, user: &str, template: Value, terms: Value) {
        let template = self.keyed("/v1/coupon-templates", template);
        self.read(&format!("/v1/coupon-templates/{}", template.text("id")));
        let coupons = json!({
            "total": 400, "count": 4, "split": "equal", "attempts": 4, "max_wins": 4,
            "coupon_template": template["id"],
        });
        let envelope = self.send(coupons.with(terms));
        for attempt in 1..=4 {
            self.claim(&envelope, json!({"user": user, "attempt": attempt}));
        }
        self.daemon.await_coupons(user, &[100; 4]);
    }

    fn sales(&mut self) {
        let sale =
            self.keyed("/v1/sales", json!({"stock": 5, "hold_secs": 3_600, "reference": "sku"}));
        for (user, action) in [("bob", "confirm"), ("carol", "cancel"), ("dora", "extend")] {
            let order = self.order(&sale, user);
            self.daemon.amend(&order, action).expect(200);
        }
        self.open["sale"] = sale;
        let stopped = self.keyed("/v1/sales", json!({"stock": 1}));
        self.daemon.post(&sale_path(&stopped, "/cancel"), Value::Null).expect(200);
        self.read(&sale_path(&stopped, ""));
    }

    fn late_orders(&mut self) {
        let sale = self.open["sale"].clone();
        let held = self.order(&sale, "emil");
        self.daemon.post(&order_path(&held, "/extend"), json!({"hold_secs": 7_200})).expect(200);
        self.open["hold"] = held;
        self.read(&sale_path(&sale, "/orders?limit=3"));
    }

    /// Stops the folding for good, so that this and all later entries stay in the inbox.
    fn spend_waiting_credits(&mut self) {
        if self.daemon.release.format > 1 {
            self.await_count("inbox", 0);
            self.daemon.db().execute(
                "CREATE TRIGGER unfolded BEFORE DELETE ON inbox FOR EACH ROW SIGNAL SQLSTATE '45000'",
            );
        }
        let gift = self.send(json!({"total": 50, "count": 1}));
        self.claims(&gift, &["spender"]);
        self.daemon.await_balance("spender", 50);
        self.keyed("/v1/users/spender/withdrawals", json!({"amount": 30}));
    }

    /// Reads only what no later expiry or refund changes.
    fn histories(&mut self) {
        for user in ["bob", "carol", "spender"] {
            self.read(&format!("/v1/users/{user}"));
            self.read(&format!("/v1/users/{user}/entries"));
        }
        for list in ["/v1/users/alice/entries?limit=20", "/v1/events?limit=20"] {
            let first = self.daemon.get(list).expect(200);
            self.read(&format!("{list}&cursor={}", encode(first.text("next"))));
        }
        self.read("/v1/statement?from=2025-01-28T00:00:00Z&to=2025-01-28T14:00:00Z");
    }

    fn controls(&mut self) {
        let frozen = self.send(json!({"total": 30, "count": 1}));
        let freeze = format!("envelopes/{}/freeze", frozen.text("id"));
        for path in [&freeze, "users/mallory/block", "users/trent/block", "users/trent/unblock"] {
            self.daemon.post(&format!("/v1/admin/{path}"), Value::Null).expect(200);
        }
        self.open["frozen"] = frozen;
        self.daemon.post("/v1/admin/webhook", json!({"cursor": "7"})).expect(200);
        for path in ["admin/blocks", "currency", "users/小明", "users/小明/entries"] {
            self.read(&format!("/v1/{}", path.replace("小明", &encode("小明"))));
        }
        let events = self.daemon.list("/v1/events").len();
        self.read(&format!("/v1/events?limit={events}"));
    }

    /// Dies with a page set aside, another unsettled, and a send that is paid for and not placed.
    fn crash(&mut self) {
        let db = self.daemon.setup.db.clone();
        let [aside, unsettled] =
            [11, 13].map(|total| self.send(json!({"total": total, "count": 1})));
        let hold_settlement = "BEGIN; SELECT id FROM beacons WHERE id = 2 FOR UPDATE";
        let flip_key = format!(
            "UPDATE pages SET key_id = key_id ^ 1 WHERE id = {} AND version = 1",
            aside.text("id")
        );
        let mut settler = db.session();
        settler.execute(hold_settlement);
        self.claims(&aside, &["patient"]);
        db.execute(&flip_key);
        settler.execute("COMMIT");
        self.await_count("set_aside", 1);
        settler.execute(hold_settlement);
        self.claims(&unsettled, &["patient"]);
        self.await_count("placements", 0);

        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON envelopes FOR EACH ROW SIGNAL SQLSTATE '45000'",
        );
        let terms = json!({"sender": "alice", "total": 17, "count": 1});
        self.daemon
            .once()
            .post_keyed("/v1/envelopes", "unplaced", terms.clone())
            .refused(504, "unknown");
        if self.daemon.release.format > 1 {
            self.abandon_a_top_up();
        }
        self.daemon.kill();
        db.execute("DROP TRIGGER IF EXISTS unstored");
        db.execute(&format!("DROP TRIGGER full; DROP TRIGGER IF EXISTS unfolded; {flip_key}"));
        let answer: String = db.one("SELECT answer FROM orders WHERE idempotency_key = 'unplaced'");
        self.open["unplaced"] = serde_json::from_str(&answer).unwrap();
        self.answers.push(json!({
            "method": "POST", "path": "/v1/envelopes", "key": "unplaced", "body": terms,
            "status": 201, "answer": self.open["unplaced"],
        }));
    }

    fn send(&mut self, terms: Value) -> Value {
        self.keyed("/v1/envelopes", json!({"sender": "alice"}).with(terms))
    }

    fn order(&mut self, sale: &Value, user: &str) -> Value {
        let body = json!({"user": user, "token": sale["token"], "reference": user});
        self.keyed(&sale_path(sale, "/orders"), body)
    }

    fn claims(&mut self, envelope: &Value, users: &[&str]) {
        users.iter().for_each(|user| self.claim(envelope, json!({"user": user})));
    }

    /// Records the repeat, whose status is not the first claim's.
    fn claim(&mut self, envelope: &Value, fields: Value) {
        let path = format!("/v1/envelopes/{}/claims", envelope.text("id"));
        let body = fields.with(json!({"token": envelope["token"]}));
        eventually("a share", || self.request("POST", &path, "", &body).status < 300);
        self.keyed(&path, body);
    }

    fn keyed(&mut self, path: &str, body: Value) -> Value {
        self.record("POST", path, &format!("call-{}", self.answers.len()), &body)
    }

    fn read(&mut self, path: &str) {
        self.record("GET", path, "", &json!({}));
    }

    fn record(&mut self, method: &str, path: &str, key: &str, body: &Value) -> Value {
        let reply = self.request(method, path, key, body);
        assert!(reply.status < 300 || reply.code() == "insufficient_funds", "{path}: {reply:?}");
        self.answers.push(json!({
            "method": method, "path": path, "key": key, "body": body,
            "status": reply.status, "answer": reply.body,
        }));
        reply.body
    }

    /// The daemon's clock runs on, and falls back at each reading of the stopped one. So what was
    /// just made may not have started, until the clock is moved.
    fn request(&mut self, method: &str, path: &str, key: &str, body: &Value) -> Reply {
        let (headers, body) = ([("Idempotency-Key", key)], body.to_string());
        eventually_some("the start", || {
            let reply = self.daemon.request(method, path, &headers, body.as_bytes());
            if reply.code() != "not_started" {
                return Some(reply);
            }
            self.move_clock(self.now.plus_secs(30));
            None
        })
    }

    fn move_clock(&mut self, to: Time) {
        self.now = to;
        self.server.stop_clock_at(&to.to_string());
        self.daemon.restart();
    }

    fn settle(&self) {
        self.await_count("outbox", 0);
        self.await_count("placements", 0);
    }

    #[track_caller]
    fn await_count(&self, rows: &str, count: i64) {
        eventually_eq(|| self.daemon.db().int(&format!("SELECT COUNT(*) FROM {rows}")), count);
    }
}
