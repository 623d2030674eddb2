//! Several SETs beside a ledger of its own.

use crate::support::*;

struct Deployment {
    setup: Setup,
    sets: [Database; 2],
    proxies: [Proxy; 2],
}

impl Deployment {
    fn new() -> Self {
        let sets = [Database::fresh(), Database::fresh()];
        let proxies = [0, 1].map(|n| Proxy::to(sets[n].port));
        Self { setup: Setup::fresh(), sets, proxies }
    }

    fn url(&self, set: usize) -> String {
        self.sets[set].url_at(self.proxies[set].port())
    }

    fn listing(&self, sets: &[usize]) -> Setup {
        let urls: Vec<String> = sets.iter().map(|&set| self.url(set)).collect();
        self.setup.clone().env("HONGBAO_SETS", urls.join(","))
    }

    fn holds(&self, set: usize, envelope: &Value) -> bool {
        self.sets[set]
            .int(&format!("SELECT COUNT(*) FROM envelopes WHERE id = {}", envelope.text("id")))
            > 0
    }

    fn send_to(&self, set: usize, daemon: &Daemon) -> Value {
        eventually_some("an envelope on the SET", || {
            Some(daemon.fund_and_send(json!({"total": 30, "count": 3, "split": "equal"})))
                .filter(|sent| self.holds(set, sent))
        })
    }
}

#[test]
fn a_reordered_shortened_or_foreign_list_is_refused() {
    let (ours, theirs) = (Deployment::new(), Deployment::new());
    ours.listing(&[0, 1]).run(&["migrate"]).success();
    theirs.listing(&[0]).run(&["migrate"]).success();
    for command in ["serve", "migrate"] {
        ours.listing(&[1, 0]).with_free_addresses().run(&[command]).failure("is not SET 0");
        let foreign =
            theirs.setup.clone().env("HONGBAO_SETS", [theirs.url(0), ours.url(1)].join(","));
        foreign.with_free_addresses().run(&[command]).failure("is not SET 1");
    }
    ours.listing(&[0]).with_free_addresses().run(&["serve"]).failure("has 2 SETs");
}

#[test]
fn a_stalled_set_loses_its_sends_and_wins_them_back() {
    let deployment = Deployment::new();
    let daemon = deployment.listing(&[0, 1]).start();
    let (healthy, sick) = (deployment.send_to(0, &daemon), deployment.send_to(1, &daemon));

    deployment.proxies[1].set_stalled(true);
    eventually_eq(|| daemon.metric(r#"hongbao_set_health{set="1"}"#), 0.0);
    for _ in 0..10 {
        assert!(deployment.holds(0, &daemon.fund_and_send(json!({"total": 1, "count": 1}))));
    }
    daemon.once().claim(&sick, "bob").refused(503, "busy");
    daemon.claim(&healthy, "bob").ok();

    deployment.proxies[1].set_stalled(false);
    deployment.send_to(1, &daemon);
    assert_eq!(daemon.claim(&sick, "bob").ok().int("position"), 1);
    daemon.await_balance("bob", 20);
}

#[test]
fn claims_go_on_without_the_ledger_and_settle_later() {
    let deployment = Deployment::new();
    let (setup, ledger) = deployment.listing(&[0, 1]).proxied();
    let daemon = setup.start();
    let envelope = deployment.send_to(1, &daemon);
    ledger.set_down(true);
    daemon.claim(&envelope, "bob").ok();
    daemon.once().send(json!({"total": 1, "count": 1})).refused(503, "busy");
    ledger.set_down(false);
    daemon.await_balance("bob", 10);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_campaign_spans_the_sets_and_pays_its_total() {
    let deployment = Deployment::new();
    let daemon = deployment.listing(&[0, 1]).start();
    let campaign = eventually_some("a campaign on both SETs", || {
        let sent = daemon.fund_and_send(json!({"total": 10_000, "count": 200, "parts": 4}));
        (deployment.holds(0, &sent) && deployment.holds(1, &sent)).then_some(sent)
    });
    assert_eq!(amounts(&daemon.claim_many(&campaign, 0..200)).iter().sum::<i64>(), 10_000);
    daemon.claim(&campaign, "late").refused(409, "sold_out");
    daemon.run(&["audit"]).success();
}

#[test]
fn a_set_is_added_and_another_drained_without_a_restart() {
    let deployment = Deployment::new();
    let listed = |weights: &[u32]| {
        let set = |(set, weight)| {
            format!("[[sets]]\nurl = '{}'\nweight = {weight}\n", deployment.url(set))
        };
        weights.iter().enumerate().map(set).collect::<String>()
    };
    let mut daemon = deployment.setup.clone().config(&listed(&[1])).start();
    let old = deployment.send_to(0, &daemon);

    deployment.listing(&[0, 1]).run(&["migrate"]).success();
    daemon.setup.rewrite_config(&listed(&[0, 1]));
    daemon.reload();
    for _ in 0..10 {
        assert!(deployment.holds(1, &daemon.fund_and_send(json!({"total": 1, "count": 1}))));
    }
    daemon.claim(&old, "bob").ok();
    daemon.await_balance("bob", 10);
}

#[test]
fn a_lone_set_that_cannot_be_reached_shows_in_its_metric() {
    let mut server = PrivateMysql::start(&[]);
    let set = Database::on(&server);
    let daemon = Setup::fresh().env("HONGBAO_SETS", set.url()).start();
    let health = || daemon.metric(r#"hongbao_set_health{set="0"}"#);
    eventually_eq(health, 1.0);
    server.kill();
    eventually_eq(health, 0.0);
    server.restart().unwrap();
    eventually_eq(health, 1.0);
}
