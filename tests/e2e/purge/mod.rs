//! `hongbao purge`. The days pass on the database's clock.

mod books;
mod files;
mod interruptions;
mod obstacles;

use std::{fs, path::PathBuf};

use tempfile::TempDir;

use crate::support::*;

const USERS: [&str; 9] = ["alice", "bob", "shop", "mei", "li", "early", "late", "u7", "nobody"];
const MAY_2: &str = "2031-05-02T00:00:00Z";
const SETTLE_EVERY_PAGE_AGAIN: &str = "INSERT INTO outbox (at, entries, pages) \
    SELECT 0, 1, CONCAT('[[', id, ',', part, ',', version, ']]') FROM pages";

/// A deployment whose days a test can make pass, and a directory for its purges.
struct Deployment {
    daemon: Daemon,
    dir: TempDir,
    server: PrivateMysql,
}

/// Some of what happened on 1 May. The envelope `straddler` and bob's coupons lived on into 2 May.
struct History {
    campaign: Value,
    external: Value,
    straddler: Value,
    sale: Value,
    order: Value,
    /// Both spent the coupons of 1 May, one on that day and one on the next.
    redemptions: [Value; 2],
}

fn external_send() -> Value {
    json!({"sender": "mei", "total": 900, "count": 3, "split": "equal", "payment_id": "pay-1", "reference": "r"})
}

impl Deployment {
    fn start() -> Self {
        let server = PrivateMysql::start(&[]);
        server.stop_clock_at("2031-05-01T08:00:00Z");
        Self { daemon: Setup::on(Database::on(&server)).start(), dir: scratch_dir(), server }
    }

    /// It is 6 May, and all that began on 1 and 2 May has ended.
    fn with_history() -> (Self, History) {
        let mut this = Self::start();
        let daemon = &this.daemon;
        daemon
            .post_keyed("/v1/users/alice/deposits", "deposit", json!({"amount": 5_000}))
            .expect(201);
        let refused =
            daemon.post_keyed("/v1/users/li/withdrawals", "refused", json!({"amount": 1}));
        refused.refused(409, "insufficient_funds");
        let campaign = daemon.fund_and_send(json!({"total": 4_000, "count": 200, "parts": 2}));
        daemon.claim_many(&campaign, 0..200);
        let external = daemon.post_keyed("/v1/envelopes", "send", external_send()).expect(201);
        let top_up = json!({"add_total": 300, "add_count": 1, "payment_id": "pay-2"});
        daemon.post_keyed(&amendments(&external), "top-up", top_up).expect(201);
        daemon.claim(&external, "li").ok();
        daemon.cancel(&external).expect(200);
        let sale = daemon.open_sale(json!({"stock": 2, "ttl_secs": 3_600}));
        let order = daemon.order(&sale, "bob").ok();
        daemon.amend(&order, "confirm").expect(200);
        daemon.win_coupons("bob", &daemon.template(json!({"valid_secs": 200_000})), 100, 2);
        daemon.await_coupons("bob", &[100, 100]);
        let first = daemon.redeem(json!({"amount": 30})).expect(201);
        daemon.refund(&first, 10).expect(201);
        daemon.redeem(json!({"amount": 5, "hold_secs": 60})).expect(201);
        let terms = json!({"total": 90, "count": 3, "split": "equal", "ttl_secs": 200_000});
        let straddler = daemon.fund_and_send(terms);
        daemon.claim(&straddler, "early").ok();
        daemon.await_balance("early", 30);

        this.go_to("2031-05-02T08:00:00Z");
        let daemon = &this.daemon;
        daemon.claim(&straddler, "late").ok();
        let second = daemon.redeem(json!({"amount": 40})).expect(201);
        daemon.claim(&daemon.fund_and_send(json!({"total": 7, "count": 1})), "u7").ok();

        this.go_to("2031-05-06T08:00:00Z");
        this.await_rest();
        (this, History { campaign, external, straddler, sale, order, redemptions: [first, second] })
    }

    fn go_to(&mut self, time: &str) {
        self.server.stop_clock_at(time);
        self.daemon.restart();
    }

    /// Waits until all has expired, and is settled and folded.
    fn await_rest(&self) {
        let unfinished = "SELECT (SELECT COUNT(*) FROM envelopes WHERE due_at IS NOT NULL) \
            + (SELECT COUNT(*) FROM coupons WHERE remaining > 0) + (SELECT COUNT(*) FROM placements) \
            + (SELECT COUNT(*) FROM outbox) + (SELECT COUNT(*) FROM inbox)";
        eventually_eq(|| self.int(unfinished), 0);
    }

    fn int(&self, sql: &str) -> i64 {
        self.daemon.db().int(sql)
    }

    fn files(&self) -> PathBuf {
        self.dir.path().join("purged")
    }

    /// The arguments of `hongbao purge` at full speed, with `more` of them.
    fn arguments(&self, before: &str, more: &str) -> Vec<String> {
        let files = self.files().display().to_string();
        let duty = if more.contains("--duty") { "" } else { "--duty 100" };
        let words = ["purge", "--before", before, "--dir", &files].into_iter();
        words
            .chain(more.split_whitespace())
            .chain(duty.split_whitespace())
            .map(String::from)
            .collect()
    }

    fn purge(&self, before: &str, more: &str) -> Finished {
        self.daemon.run(&Vec::from_iter(self.arguments(before, more).iter().map(String::as_str)))
    }

    fn audit_with_files(&self) -> Finished {
        self.daemon.run(&["audit", "--purged", self.files().to_str().unwrap()])
    }

    #[track_caller]
    fn passes_every_audit(&self) {
        self.daemon.run(&["audit"]).success();
        self.audit_with_files().success();
        let files = self.files();
        let args = ["audit", "--files-only", "--purged", files.to_str().unwrap()];
        self.daemon.setup.clone().without_env("HONGBAO_MYSQL_URL").run(&args).success();
    }

    /// What no purge of the days before `from` may change.
    fn books(&self, from: &str) -> Vec<Value> {
        let get = |path: String| self.daemon.get(&path).expect(200);
        let of_users = USERS.iter().flat_map(|user| {
            [
                "".into(),
                "/summary".into(),
                format!("/summary?from={from}"),
                format!("/entries?from={from}"),
            ]
            .map(|rest: String| get(format!("/v1/users/{user}{rest}")))
        });
        let sums = |span: String| {
            let statement = get(format!("/v1/statement?{span}to=2031-05-06T07:00:00Z"));
            statement.with(json!({"complete": null}))
        };
        let statements = ["wallet", "external", "coupons"].into_iter().flat_map(|money| {
            [sums(format!("money={money}&")), sums(format!("money={money}&from={from}&"))]
        });
        let entries = self.daemon.list(&format!("/v1/entries?from={from}"));
        of_users.chain(statements).chain(entries).collect()
    }

    /// The tables that still have history.
    fn tables_with_history(&self) -> Vec<String> {
        let tables = "envelopes pages feed commits posted entry_rows senders marks payouts sponsors \
            coupons redemptions amendments skips";
        let mut queries = Vec::from_iter(tables.split_whitespace().map(String::from));
        queries.push("orders WHERE answer <> ''".into());
        queries.push("flow_rows WHERE size_ms = 1".into());
        queries.push(
            "information_schema.tables WHERE table_schema = DATABASE() AND table_name LIKE 'pages_d%'".into(),
        );
        queries.retain(|rows| self.int(&format!("SELECT COUNT(*) FROM {rows}")) > 0);
        queries
    }

    fn folders(&self) -> Vec<String> {
        let entries = fs::read_dir(self.files()).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }
}

fn amendments(envelope: &Value) -> String {
    format!("/v1/envelopes/{}/amendments", envelope.text("id"))
}
