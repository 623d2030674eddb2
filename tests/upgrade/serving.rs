//! Daemons of release 0.1.0 serve while `migrate` runs.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use hongbao_devdb::free_port;

use crate::{
    assert_old_release_refuses, checks, gate::StoppedMigrate, old_release, release::Serving,
    support::*,
};

const CALLERS: usize = 4;
/// Bounds the load, and with it the shares and coupons that it needs.
const PAUSE: Duration = Duration::from_millis(20);
const SHARES: i64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Deposit,
    Send,
    Claim,
    Checkout,
}

const KINDS: [Kind; 4] = [Kind::Deposit, Kind::Send, Kind::Claim, Kind::Checkout];

/// A request that moves one unit of money, and the old daemon's answer if it was a success.
struct Call {
    kind: Kind,
    path: String,
    key: String,
    body: Value,
    answer: Option<Value>,
}

impl Call {
    fn make(api: &Api, kind: Kind, envelope: &Value) -> Self {
        let key = fresh_key();
        let (path, body) = match kind {
            Kind::Deposit => ("/v1/users/saver/deposits".into(), json!({"amount": 1})),
            Kind::Send => {
                ("/v1/envelopes".into(), json!({"sender": "giver", "total": 1, "count": 1}))
            }
            Kind::Claim => (
                format!("/v1/envelopes/{}/claims", envelope.text("id")),
                json!({"user": key, "token": envelope["token"]}),
            ),
            Kind::Checkout => {
                ("/v1/redemptions".into(), json!({"user": "bob", "merchant": "shop", "amount": 1}))
            }
        };
        let reply = api.once().post_keyed(&path, &key, body.clone());
        assert!(reply.status < 300 || reply.is_transient(), "{path}: {reply:?}");
        Self { kind, path, key, body, answer: (reply.status < 300).then_some(reply.body) }
    }
}

/// Waits for some new calls of each of these kinds to succeed, or to be refused.
#[track_caller]
fn await_calls(calls: &Mutex<Vec<Call>>, kinds: &[Kind], is_success: bool) {
    let start = calls.lock().unwrap().len();
    for kind in kinds {
        eventually(&format!("{kind:?} with success {is_success}"), || {
            let calls = calls.lock().unwrap();
            let is_awaited = |it: &&Call| it.kind == *kind && it.answer.is_some() == is_success;
            // Each caller may have had one call in flight.
            calls[start..].iter().filter(is_awaited).count() > CALLERS
        });
    }
}

#[test]
fn all_that_old_daemons_acknowledge_during_migrate_exists_once() {
    let setup = Setup::fresh();
    let peers = [(); 2].map(|()| format!("127.0.0.1:{}", free_port().unwrap()));
    // One of the two forwards its claims to the other.
    let mut old = peers.each_ref().map(|own| {
        let peer = setup.clone().env("HONGBAO_BINARY", own).env("HONGBAO_PEERS", peers.join(","));
        old_release().start(&peer)
    });
    let envelope =
        old[0].fund_and_send(json!({"total": SHARES, "count": SHARES, "split": "equal"}));
    old[0].deposit("giver", SHARES);
    old[0].win_coupons("bob", &old[0].template(json!({})), SHARES, 1);
    old[0].await_coupons("bob", &[SHARES]);

    let (calls, is_done) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let deadline = Instant::now() + 2 * PATIENCE;
    thread::scope(|scope| {
        for caller in 0..CALLERS {
            let (api, envelope, calls, is_done) =
                (&old[caller % 2].api, &envelope, &calls, &is_done);
            scope.spawn(move || {
                let goes_on = |_: &Kind| !is_done.load(SeqCst) && Instant::now() < deadline;
                for kind in KINDS.into_iter().cycle().skip(caller).take_while(goes_on) {
                    let call = Call::make(api, kind, envelope);
                    calls.lock().unwrap().push(call);
                    thread::sleep(PAUSE);
                }
            });
        }
        await_calls(&calls, &KINDS, true);
        // Nothing is refused until the copy is nearly complete.
        StoppedMigrate::before(&setup, "1 to 2", 0).kill();
        await_calls(&calls, &KINDS, true);
        setup.run(&["migrate"]).success();
        await_calls(&calls, &[Kind::Deposit, Kind::Send, Kind::Checkout], false);
        await_calls(&calls, &[Kind::Claim], true);
        // In a rolling restart, old daemons take claims beside a new one.
        let _new = setup.serve();
        await_calls(&calls, &[Kind::Claim], true);
        is_done.store(true, SeqCst);
    });
    let forwarded = || old.iter().map(forwarded_calls).sum::<f64>();
    let before = forwarded();
    eventually("a forwarded claim", || {
        old.iter().for_each(|daemon| _ = daemon.claim(&envelope, "latecomer").ok());
        forwarded() > before
    });
    old.iter_mut().for_each(|daemon| daemon.kill());
    assert_old_release_refuses(&setup);

    let (daemon, calls) = (setup.serve(), calls.into_inner().unwrap());
    // Before any retry, which would hide a loss.
    for (kind, found) in KINDS.into_iter().zip(totals(&daemon)) {
        let acknowledged = calls.iter().filter(|it| it.kind == kind && it.answer.is_some()).count();
        assert!(found >= acknowledged as i64, "{kind:?}: {found} of {acknowledged}");
    }
    for call in &calls {
        let reply = daemon.post_keyed(&call.path, &call.key, call.body.clone()).ok();
        if let Some(answer) = &call.answer {
            assert_eq!((&reply["id"], &reply["at"]), (&answer["id"], &answer["at"]));
        }
    }
    let made = KINDS.map(|kind| calls.iter().filter(|it| it.kind == kind).count() as i64);
    assert_eq!(totals(&daemon), made);
    let large = daemon.list("/v1/envelopes?state=open&count_min=100");
    assert_eq!(Vec::from_iter(large.iter().map(|it| &it["id"])), [&envelope["id"]]);
    checks::await_settled_and_audit(&daemon);
}

fn forwarded_calls(daemon: &Serving) -> f64 {
    let admin = Api::new(daemon.setup.variable("HONGBAO_ADMIN").unwrap(), API_KEY);
    let page = admin.get("/metrics").text;
    let samples = page.lines().filter(|line| line.starts_with("hongbao_forwarded"));
    samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// How many calls of each of [`KINDS`] have moved money.
fn totals(daemon: &Daemon) -> [i64; 4] {
    crate::await_empty(daemon.db(), "outbox");
    let events = daemon.list("/v1/events?limit=1000");
    let is_claim = |it: &&Value| it.to_string().contains(r#""user":"key-"#);
    let claims = events.iter().filter(is_claim).count() as i64;
    [daemon.balance("saver"), SHARES - daemon.balance("giver"), claims, daemon.balance("shop")]
}
