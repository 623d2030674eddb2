//! Delivery of the feed to a receiver on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use http::{HeaderMap, HeaderName};
use standardwebhooks::Webhook;

use crate::support::*;

const WEBHOOK_SECRET: &str = "whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD";
const ADMIN: &str = "/v1/admin/webhook";

type Policy = fn(&[Value]) -> u16;

#[derive(Clone)]
struct Post {
    path: String,
    headers: HeaderMap,
    body: Vec<u8>,
    at: Instant,
    /// Zero for a POST that got no answer.
    status: u16,
}

/// Answers each POST with the status that its `policy` gives for the items.
struct Receiver {
    url: String,
    posts: Arc<Mutex<Vec<Post>>>,
    policy: Arc<Mutex<Policy>>,
    /// Further header lines for each answer.
    headers: Arc<Mutex<String>>,
}

impl Post {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let path = lines.next()?.split(' ').nth(1)?.into();
        let header = |line: String| {
            let (name, value) = line.split_once(": ")?;
            Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?))
        };
        let headers: HeaderMap = lines.map_while(header).collect();
        let mut body = vec![0; headers.get("content-length")?.to_str().ok()?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        Some(Self { path, headers, body, at: Instant::now(), status: 0 })
    }

    fn items(&self) -> Vec<Value> {
        serde_json::from_slice::<Value>(&self.body).unwrap().array("items").to_vec()
    }
}

impl Receiver {
    fn start(policy: Policy) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook?key=hidden", listener.local_addr().unwrap());
        let policy = Arc::new(Mutex::new(policy));
        let receiver = Self { url, posts: Arc::default(), policy, headers: Arc::default() };
        let headers = receiver.headers.clone();
        let (posts, policy) = (receiver.posts.clone(), receiver.policy.clone());
        thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(post) = Post::read(&stream) else { continue };
                let status = policy.lock().unwrap()(&post.items());
                posts.lock().unwrap().push(Post { status, ..post });
                if status == 0 {
                    unanswered.push(stream);
                    continue;
                }
                let rest = "Location: /elsewhere\r\nContent-Length: 0\r\nConnection: close";
                let headers = headers.lock().unwrap();
                write!(stream, "HTTP/1.1 {status} Test\r\n{headers}{rest}\r\n\r\n").ok();
            }
        });
        receiver
    }

    fn setup(&self) -> Setup {
        let setup = Setup::fresh().env("HONGBAO_WEBHOOK_URL", &self.url);
        setup.env("HONGBAO_WEBHOOK_SECRET", WEBHOOK_SECRET)
    }

    fn answer(&self, policy: Policy) {
        *self.policy.lock().unwrap() = policy;
    }

    fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    /// The events that it accepted, in order, without the repeats that "at least once" allows.
    fn accepted(&self) -> Vec<Value> {
        let mut seen = std::collections::HashSet::new();
        let posts = self.posts().into_iter().filter(|post| post.status == 200);
        let items = posts.flat_map(|post| post.items());
        items.filter(|item| seen.insert(item.text("id").to_owned())).collect()
    }
}

fn await_cursor(daemon: &Daemon, cursor: &str) {
    eventually_eq(|| daemon.get(ADMIN).expect(200)["cursor"].clone(), cursor);
}

#[test]
fn two_daemons_deliver_the_feed_in_order_and_signed() {
    let (receiver, bystander) = (Receiver::start(|_| 200), Receiver::start(|_| 200));
    let setup = receiver.setup().env("http_proxy", &bystander.url).env("no_proxy", "");
    let daemon = setup.start();
    let _sibling = daemon.sibling();
    let envelope = daemon.fund_and_send(json!({"total": 9_000, "count": 2_500}));
    daemon.claim_many(&envelope, 0..2_500);
    await_cursor(&daemon, "2503");
    assert_eq!(receiver.accepted(), daemon.list("/v1/events?limit=1000"));
    assert!(bystander.posts().is_empty());

    let library = Webhook::new(WEBHOOK_SECRET).unwrap();
    for post in receiver.posts() {
        library.verify(&post.body, &post.headers).unwrap();
        assert!(library.verify(&post.body[1..], &post.headers).is_err());
        assert!(post.items().len() <= 1_000);
    }
}

#[test]
fn a_failing_receiver_delays_only_its_own_deliveries_and_the_cause_shows() {
    let receiver = Receiver::start(|_| 307);
    let daemon = receiver.setup().start();
    let envelope = daemon.fund_and_send(json!({"total": 10, "count": 1}));
    daemon.claim(&envelope, "bob").ok();
    daemon.await_balance("bob", 10);
    eventually("a retry", || receiver.posts().len() >= 3);
    eventually_eq(|| daemon.metric("hongbao_webhook_lag_events"), 4.0);

    let path = format!("/v1/envelopes/{}/claims/bob", envelope.text("id"));
    let share = || daemon.get(&path).expect(200)["items"][0].clone();
    assert_eq!(share()["payout"], "posted");
    assert!(share().text("last_error").contains("307"));
    let status = daemon.get(ADMIN).expect(200);
    assert_eq!((status.text("cursor"), status.int("lag_events")), ("0", 4));
    let posts = receiver.posts();
    assert!(posts.iter().all(|post| post.path == "/hook?key=hidden"));
    assert_eq!(posts[1].headers["webhook-id"], posts[2].headers["webhook-id"]);
    assert!(posts[2].at - posts[1].at >= Duration::from_millis(200));

    receiver.answer(|_| 200);
    eventually_eq(|| share()["payout"].clone(), "delivered");
    assert!(share()["last_error"].is_null());
    assert!(!daemon.log().contains("hidden"));
}

#[test]
fn an_operator_skips_a_rejected_event_and_replays_from_the_start() {
    let receiver = Receiver::start(|_| 503);
    let reader =
        "[[api_keys]]\nname = 'r'\nkey = 'read-only-key-0123456789abcdef'\nscopes = ['read']";
    let daemon = receiver.setup().config(reader).start();
    for user in ["a", "b", "poison", "c", "d"] {
        daemon.deposit(user, 1);
    }
    receiver.answer(|items| if items.iter().any(|it| it["user"] == "poison") { 422 } else { 200 });
    eventually("the rejected event alone", || {
        let status = daemon.get(ADMIN).expect(200);
        status["last_error"].as_str().is_some_and(|error| error.starts_with("events 3 to 3"))
    });

    let reader = daemon.with_key("read-only-key-0123456789abcdef");
    reader.get(ADMIN).refused(403, "forbidden");
    reader.post(ADMIN, json!({"cursor": "3"})).refused(403, "forbidden");
    daemon.post(ADMIN, json!({"cursor": "6"})).invalid("cursor");
    daemon.post(ADMIN, json!({"cursor": "3"})).expect(200);
    await_cursor(&daemon, "5");
    let users = || receiver.accepted().iter().map(|it| it["user"].clone()).collect::<Vec<_>>();
    assert_eq!(users(), ["a", "b", "c", "d"]);

    receiver.answer(|_| 200);
    daemon.post(ADMIN, json!({"cursor": "0"})).expect(200);
    eventually_eq(users, ["a", "b", "c", "d", "poison"]);
}

#[test]
fn another_daemon_takes_over_from_one_that_dies_while_sending() {
    let receiver = Receiver::start(|_| 0);
    let mut daemon = receiver.setup().start();
    daemon.deposit("alice", 1);
    eventually("a POST", || !receiver.posts().is_empty());
    let sibling = daemon.sibling();
    daemon.kill();
    receiver.answer(|_| 200);
    await_cursor(&sibling, "1");
    assert_eq!(receiver.accepted().len(), 1);
}

#[test]
fn a_repeat_has_the_same_id_and_events_after_a_crash_and_at_another_rate() {
    let receiver = Receiver::start(|_| 0);
    let setup = receiver.setup().config("");
    let mut daemon = setup.clone().without_env("HONGBAO_WEBHOOK_URL").start();
    ["a", "b", "c"].iter().for_each(|user| _ = daemon.deposit(user, 1));
    daemon = setup.serve();
    let await_post = |n| eventually_some("a POST", || receiver.posts().get(n).cloned());
    let first = await_post(0);
    for (n, config) in [(1, ""), (2, "webhook_events_per_sec = 2")] {
        daemon.deposit("later", 1);
        daemon.setup.rewrite_config(config);
        daemon.restart();
        let repeat = await_post(n);
        assert_eq!(repeat.headers["webhook-id"], first.headers["webhook-id"]);
        assert_eq!(repeat.items(), first.items());
    }
}

#[test]
fn two_deployments_share_no_id() {
    let receiver = Receiver::start(|_| 200);
    for _ in 0..2 {
        let daemon = receiver.setup().start();
        daemon.deposit("alice", 1);
        await_cursor(&daemon, "1");
    }
    let posts = receiver.posts();
    assert_ne!(posts[0].headers["webhook-id"], posts.last().unwrap().headers["webhook-id"]);
}

#[test]
fn a_lease_and_a_wait_from_a_clock_that_was_a_day_ahead_are_ignored() {
    let receiver = Receiver::start(|_| 200);
    let daemon = receiver.setup().start();
    let tomorrow = "(UNIX_TIMESTAMP() + 86400) * 1000";
    let leftovers = format!("holder = 7, held_until = {tomorrow}, next_at = {tomorrow}");
    daemon.db().execute(&format!("UPDATE webhook SET {leftovers}"));
    daemon.deposit("alice", 1);
    await_cursor(&daemon, "1");
}

#[test]
fn the_receiver_says_how_long_to_wait_or_that_it_is_gone() {
    let receiver = Receiver::start(|_| 503);
    let daemon = receiver.setup().start();
    daemon.deposit("alice", 1);
    let date = "Date: Sun, 06 Nov 1994 08:00:00 GMT\r\nRetry-After:";
    let answers: [(Policy, _, _); 6] = [
        (|_| 429, "Retry-After: 600".into(), 600),
        (|_| 503, format!("{date} Sun, 06 Nov 1994 08:20:00 GMT"), 1_200),
        (|_| 413, format!("{date} Sunday, 06-Nov-94 08:30:00 GMT"), 1_800),
        (|_| 502, format!("{date} Sun Nov  6 08:40:00 1994"), 2_400),
        (|_| 429, format!("Retry-After: {}", "9".repeat(30)), 86_400),
        (|_| 410, "Server: test".into(), 3_650 * 86_400),
    ];
    for (policy, headers, secs) in answers {
        *receiver.headers.lock().unwrap() = headers + "\r\n";
        receiver.answer(policy);
        daemon.post(ADMIN, json!({"cursor": "0"})).expect(200);
        let wait = || daemon.db().int("SELECT next_at DIV 1000 - UNIX_TIMESTAMP() FROM webhook");
        eventually("the wait that was asked for", || (secs - 100..=secs).contains(&wait()));
    }
    assert!(daemon.get(ADMIN).expect(200).text("last_error").contains("410"));

    receiver.answer(|_| 200);
    daemon.post(ADMIN, json!({"cursor": "0"})).expect(200);
    await_cursor(&daemon, "1");
    let posts = receiver.posts();
    assert!(posts.iter().all(|post| post.headers["webhook-id"] == posts[0].headers["webhook-id"]));
}

#[test]
fn both_secrets_sign_during_a_rotation() {
    let receiver = Receiver::start(|_| 200);
    let secrets = [WEBHOOK_SECRET.to_owned(), format!("whsec_{}", "Ab1+".repeat(21))];
    let daemon = receiver.setup().env("HONGBAO_WEBHOOK_SECRET", secrets.join(" ")).start();
    daemon.deposit("alice", 1);
    await_cursor(&daemon, "1");
    let post = &receiver.posts()[0];
    for secret in secrets {
        Webhook::new(&secret).unwrap().verify(&post.body, &post.headers).unwrap();
    }
}

#[test]
fn the_rate_can_be_capped() {
    let receiver = Receiver::start(|_| 200);
    let daemon = receiver.setup().config("webhook_events_per_sec = 10").start();
    let start = Instant::now();
    daemon.claim_many(&daemon.fund_and_send(json!({"total": 28, "count": 28})), 0..28);
    await_cursor(&daemon, "31");
    assert!(receiver.posts().iter().all(|post| post.items().len() <= 10));
    assert!(start.elapsed() >= Duration::from_millis(1_900));
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let setup = Receiver::start(|_| 200).setup();
    for (name, value) in [
        ("HONGBAO_WEBHOOK_SECRET", ""),
        ("HONGBAO_WEBHOOK_SECRET", "whsec_not base64, however long"),
        // 23 and 65 bytes.
        ("HONGBAO_WEBHOOK_SECRET", &format!("whsec_{}=", "A".repeat(31))),
        ("HONGBAO_WEBHOOK_SECRET", &format!("whsec_{}=", "A".repeat(87))),
        ("HONGBAO_WEBHOOK_URL", "127.0.0.1/hook"),
    ] {
        setup.clone().env(name, value).run(&["serve"]).failure(name);
    }
}
