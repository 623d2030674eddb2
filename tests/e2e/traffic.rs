//! Rate limits, shedding and hot spots.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use crate::support::*;

/// So slow to refill that a test sees only the burst.
fn burst_of(burst: u32) -> String {
    format!("{{ per_sec = 0.0001, burst = {burst} }}")
}

fn claim_by(envelope: &Value, user: &str) -> Value {
    json!({"envelope": envelope["id"], "token": envelope["token"], "user": user})
}

#[test]
fn a_users_limits_hold_over_all_cores_and_spare_everyone_else() {
    let toml = format!("[limits]\nuser_item = {}\nuser = {}", burst_of(10), burst_of(15));
    let daemon = Setup::fresh().config(&toml).start();
    let envelopes = [(); 2].map(|()| daemon.fund_and_send(json!({"total": 2_000, "count": 2_000})));
    for (envelope, allowed) in envelopes.iter().zip([10, 5]) {
        // Each on a connection of its own, so that they land on every core.
        let replies =
            at_once(24, |_| Api::new(&daemon.address, API_KEY).once().claim(envelope, "bot"));
        let limited: Vec<_> =
            replies.iter().filter(|reply| reply.code() == "rate_limited").collect();
        assert_eq!(limited.len(), 24 - allowed, "{replies:?}");
        let wait_secs: u32 = limited[0].header("retry-after").unwrap().parse().unwrap();
        assert!(limited[0].status == 429 && (9_000..=10_000).contains(&wait_secs), "{wait_secs}");
    }
    assert_eq!(amounts(&daemon.claim_many(&envelopes[0], 0..1_999)), [1; 1_999]);
}

#[test]
fn by_default_thousands_of_clicks_are_all_answered() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 10}));
    let clicks = vec![claim_by(&envelope, "eager"); 1_000];
    let results = at_once(5, |_| daemon.api.claim_batch(&clicks)).concat();
    assert!(results.len() == 5_000 && results.iter().all(|result| result["position"] == 1));
}

#[test]
fn a_limited_order_is_not_remembered_and_a_reload_lifts_the_limit() {
    let toml = format!("[limits]\nsends = {0}\ntransfers = {0}", burst_of(1));
    let mut daemon = Setup::fresh().config(&toml).start();
    let terms = json!({"sender": "alice", "total": 5, "count": 1, "payment_id": "second"});
    let deposit = || daemon.once().create("/v1/users/bob/deposits", json!({"amount": 1}));
    assert_ne!(deposit().status, 429);
    deposit().refused(429, "rate_limited");
    assert_ne!(daemon.once().send(terms.with(json!({"payment_id": "first"}))).status, 429);
    daemon.post_keyed("/v1/envelopes", "key", terms.clone()).refused(429, "rate_limited");
    daemon.setup.rewrite_config("");
    daemon.reload();
    daemon.post_keyed("/v1/envelopes", "key", terms).expect(201);
}

#[test]
fn each_key_has_its_own_limit_and_an_operator_has_none() {
    let toml = format!(
        "limits.api_key = {}\n[[api_keys]]\nname = 'big'\nkey = 'big'\nscopes = ['read']\nlimit = {}",
        burst_of(3),
        burst_of(6)
    );
    let daemon = Setup::fresh().config(&toml).start();
    let passed = |api: Api| (0..10).filter(|_| api.get("/v1/users/bob").status == 200).count();
    assert_eq!((passed(daemon.api.clone()), passed(daemon.with_key("big"))), (3, 6));
    daemon.run(&["admin", "pause", "claims"]).success();
}

#[test]
fn a_flood_is_listed_as_a_hot_spot_and_sheds_lists_and_sends_until_it_ends() {
    const CLAIMS_MAX: usize = 2_000_000;
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    let quiet = daemon.fund_and_send(json!({"total": 5, "count": 5}));
    let hot = daemon.fund_and_send(json!({"total": CLAIMS_MAX, "count": CLAIMS_MAX, "parts": 1}));
    let hot_spots = || daemon.admin.get("/v1/admin/hot-spots").expect(200);
    let list = format!("/v1/envelopes/{}/claims", quiet.text("id"));
    daemon.get(&list).expect(200);
    proxy.set_delay(Duration::from_millis(600));

    let (api, next, is_over) = (daemon.once(), AtomicUsize::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                while let first @ ..CLAIMS_MAX = next.fetch_add(1_000, Relaxed)
                    && !is_over.load(Relaxed)
                {
                    let claims: Vec<_> =
                        (first..first + 1_000).map(|n| claim_by(&hot, &n.to_string())).collect();
                    api.post("/v1/claims", json!({"claims": claims})).expect(200);
                }
            });
        }
        eventually("a shed list", || api.get(&list).text.contains("too busy"));
        let send = json!({"total": 1, "count": 1});
        eventually("a shed send", || api.send(send.clone()).text.contains("too busy"));
        eventually("the hot spot", || {
            let top = &hot_spots()["items"][0];
            top["id"] == hot["id"] && top.int("requests_per_sec") > 100 && top.int("waiting") > 0
        });
        daemon.claim(&quiet, "bob").ok();
        is_over.store(true, Relaxed);
    });
    proxy.set_delay(Duration::ZERO);
    eventually_eq(hot_spots, json!({"items": [], "queue_delay_ms": 0}));
    assert_eq!(daemon.get(&list).expect(200).array("items").len(), 1);
}
