//! Rounds, release rates and moved ends. The tests set the database's clock, so none waits for a time.

use std::collections::HashMap;

use hongbao::domain::Time;

use crate::{
    amendments::{amend, hundreds, of_payment, paid_by, settled_events, top_up},
    support::*,
};

/// Two daemons that are not peers, on a database whose clock stands still.
struct Evening {
    daemons: [Daemon; 2],
    server: PrivateMysql,
}

/// So many minutes into the evening.
fn minute(minutes: u32) -> Time {
    "2031-01-22T10:00:00Z".parse::<Time>().unwrap().plus_secs(60 * minutes)
}

/// Rounds of ten minutes with these counts, at minute 60, 120 and so on.
fn hourly(counts: &[i64]) -> Value {
    let round = |(hour, count): (u32, &i64)| json!({"starts_at": minute(60 * hour), "ends_at": minute(60 * hour + 10), "count": count});
    json!({"rounds": (1..).zip(counts).map(round).collect::<Vec<_>>()})
}

impl Evening {
    fn start() -> Self {
        let server = PrivateMysql::start(&[]);
        let setup = Setup::on(Database::on(&server));
        server.stop_clock_at(&minute(0).to_string());
        Self { daemons: [setup.start(), setup.serve()], server }
    }

    fn apis(&self) -> [Api; 2] {
        self.daemons.each_ref().map(|daemon| daemon.api.clone())
    }

    /// A running daemon does not follow a jump of the clock, so both start again.
    fn go_to(&mut self, minutes: u32) {
        self.daemons.iter_mut().for_each(Daemon::kill);
        self.server.stop_clock_at(&minute(minutes).to_string());
        self.daemons.iter_mut().for_each(Daemon::restart);
    }

    #[track_caller]
    fn audit(&self) {
        self.daemons[0].run(&["audit"]).success();
    }
}

fn count_wins(results: &[Value]) -> usize {
    results.iter().filter(|result| result["amount"].is_i64()).count()
}

/// Asserts a refusal that asks for a wait of so many minutes, less what the daemon's clock ran on.
#[track_caller]
fn assert_waits(reply: Reply, code: &str, minutes: i64) {
    let secs = reply.header("Retry-After").map(|secs| secs.parse::<i64>().unwrap());
    reply.refused(409, code);
    assert!(secs.is_some_and(|secs| (secs - 60 * minutes).abs() < 120), "Retry-After: {secs:?}");
}

/// Eight groups of 50 users claim through both daemons, until the rain has given out `count`
/// shares in all. `meanwhile` runs beside them. Returns the shares that they were told of.
fn crowd(
    apis: &[Api; 2],
    rain: &Value,
    round: usize,
    count: i64,
    meanwhile: impl Fn() + Sync,
) -> Vec<Value> {
    let told = at_once(9, |group| {
        let (api, mut turns, mut told) = (&apis[group % 2], 0.., Vec::new());
        if group == 8 {
            meanwhile();
            return told;
        }
        eventually("the round's shares to be gone", || {
            let turn = turns.next().unwrap();
            let claim = |n| {
                let user = format!("fan-{group}-{}", turn % 10 * 5 + n);
                let attempt = 1_000 * round + turn / 10;
                json!({"envelope": rain["id"], "token": rain["token"], "user": user, "attempt": attempt})
            };
            told.extend(api.claim_batch(&[0, 1, 2, 3, 4].map(claim)));
            api.show(rain).int("claimed_count") >= count
        });
        told
    });
    told.into_iter().flatten().filter(|result| result["amount"].is_i64()).collect()
}

#[test]
fn a_rain_of_five_rounds_is_steered_under_a_crowd_and_every_payment_adds_up() {
    let mut evening = Evening::start();
    let apis = evening.apis();
    let terms = json!({
        "total": 100_000, "count": 1_000, "payment_id": "budget", "parts": 2,
        "attempts": 10_000, "max_wins": 3, "win_rate": 0.5,
    });
    let rain = apis[0].send(terms.with(hourly(&[200; 5]))).expect(201);

    evening.go_to(60);
    let mut told = crowd(&apis, &rain, 1, 200, || ());
    assert_eq!(apis[1].show(&rain).int("claimed_count"), 200);

    evening.go_to(120);
    told.extend(crowd(&apis, &rain, 2, 700, || {
        eventually("the crowd", || apis[0].show(&rain).int("claimed_count") > 200);
        let changes = [
            top_up(300).with(paid_by("top-up")),
            json!({"win_rate": 0.25}),
            json!({"expires_at": minute(400)}),
        ];
        for (api, changes) in apis.iter().cycle().zip(changes) {
            assert_eq!(amend(api, &rain, changes).expect(201)["round"], 2);
        }
    }));
    assert_eq!(apis[1].show(&rain).int("claimed_count"), 700);

    // The mean is 100 at the new rate and 200 at the old, and the bounds are six deviations away.
    evening.go_to(180);
    let newcomers = apis[1].claim_many(&rain, 0..400);
    assert!((48..152).contains(&count_wins(&newcomers)), "{}", count_wins(&newcomers));
    told.extend(newcomers.into_iter().filter(|result| result["amount"].is_i64()));

    // The last of these times is past the end that the rain was sent with.
    for (round, minutes) in [(4, 240), (5, 390)] {
        evening.go_to(minutes);
        told.extend(crowd(&apis, &rain, round, told.len() as i64 + 10, || ()));
    }
    evening.go_to(401);
    let events = settled_events(&apis[0], &rain);
    let shares = apis[1].shares(&rain);
    let ids = |items: &[Value]| {
        let mut ids: Vec<_> = items.iter().map(|it| it.text("id").to_owned()).collect();
        ids.sort();
        ids
    };
    let claims: Vec<_> = events.iter().filter(|it| it["kind"] == "claim").cloned().collect();
    assert_eq!((ids(&told), ids(&claims)), (ids(&shares), ids(&shares)));
    let mut wins = HashMap::new();
    shares.iter().for_each(|share| *wins.entry(share.text("user")).or_insert(0) += 1);
    assert_eq!(wins.into_values().max(), Some(3));

    // Claims use up the first payment before they touch the top-up.
    let claimed: i64 = amounts(&shares).iter().sum();
    let from_budget = claimed.min(100_000);
    for (payment, paid, used) in
        [("budget", 100_000, from_budget), ("top-up", 30_000, claimed - from_budget)]
    {
        let refund = (used < paid).then_some(("refund", paid - used));
        let expected: Vec<_> = [("send", -paid)].into_iter().chain(refund).collect();
        assert_eq!(of_payment(&events, payment), expected);
    }
    let ended = apis[0].show(&rain);
    assert_eq!((ended.text("state"), ended.int("refunded")), ("expired", 130_000 - claimed));
    evening.audit();
}

#[test]
fn a_claim_waits_for_the_next_round_which_gets_what_the_last_one_left() {
    let mut evening = Evening::start();
    let [first, second] = evening.apis();
    let rain = first.fund_and_send(hundreds(9).with(hourly(&[2, 3, 2, 2])));
    assert_eq!(
        (&rain["starts_at"], &rain["expires_at"]),
        (&json!(minute(60)), &json!(minute(250)))
    );
    assert_eq!((rain.text("state"), &rain["round"]), ("scheduled", &Value::Null));
    assert_waits(second.claim(&rain, "bob"), "not_started", 60);

    evening.go_to(65);
    assert_eq!(count_wins(&first.claim_many(&rain, 0..2)), 2);
    assert_waits(second.claim(&rain, "bob"), "all_held", 55);
    assert_eq!(second.peek(&rain, "bob")["status"], "all_held");
    assert_eq!(second.show(&rain)["round"], 1);

    // A top-up lifts the refusal at once, also on the daemon that did not take it.
    first.deposit("alice", 300);
    amend(&first, &rain, top_up(1)).expect(201);
    let share = second.claim(&rain, "bob").ok();
    assert_waits(second.claim(&rain, "carol"), "all_held", 55);

    evening.go_to(70);
    assert_waits(second.claim(&rain, "carol"), "not_started", 50);
    assert_eq!(second.claim(&rain, "bob").expect(200), share);
    let amended = amend(&first, &rain, top_up(2)).expect(201);
    let counts: Vec<_> = amended.array("rounds").iter().map(|it| it.int("count")).collect();
    assert_eq!((counts, &amended["round"]), (vec![3, 5, 2, 2], &Value::Null));

    // Nobody came for round two.
    evening.go_to(180);
    assert_eq!(count_wins(&second.claim_many(&rain, 10..30)), 5 + 2);
    assert_eq!(amend(&first, &rain, json!({"expires_at": minute(200)})).expect(201)["round"], 3);

    evening.go_to(240);
    second.claim(&rain, "carol").refused(409, "expired");
    first.await_balance("alice", 200);
    evening.audit();
}

#[test]
fn wins_are_capped_in_each_round_and_across_all_of_them() {
    let mut evening = Evening::start();
    let apis = evening.apis();
    let terms = hundreds(30).with(hourly(&[10; 3])).with(json!({"attempts": 30, "max_wins": 3}));
    let uncapped = apis[0].fund_and_send(terms.clone());
    let capped = apis[0].fund_and_send(terms.with(json!({"max_wins_per_round": 2})));
    assert_eq!(uncapped["max_wins_per_round"], 3);

    for (round, expected) in [(0, [3, 2]), (1, [0, 1]), (2, [0, 0])] {
        evening.go_to(60 + 60 * round);
        let wins = [&uncapped, &capped].map(|rain| {
            let answers = at_once(6, |n| {
                let attempt = 10 * round as usize + n + 1;
                apis[n % 2].claim_with(rain, json!({"user": "bob", "attempt": attempt}))
            });
            let (won, refused): (Vec<_>, Vec<_>) =
                answers.into_iter().partition(|it| it.status < 300);
            refused.into_iter().for_each(|reply| drop(reply.refused(409, "limit_reached")));
            won.len()
        });
        assert_eq!(wins, expected);
    }
    evening.audit();
}

/// One share in 1,000 seconds, so that the time a test takes releases nothing.
const SLOW: f64 = 0.001;

#[test]
fn a_fractional_rate_trickles_and_a_new_rate_brings_no_burst() {
    let mut evening = Evening::start();
    let [first, second] = evening.apis();
    let rates = [json!(SLOW), json!(SLOW), json!(1), Value::Null];
    let [slow, raised, lowered, unpaced] =
        rates.map(|rate| first.fund_and_send(hundreds(100).with(json!({"release_per_sec": rate}))));
    assert_eq!(slow["release_per_sec"], SLOW);
    let taken_by_now = |envelope: &Value| {
        let results = second.claim_many(envelope, 0..100);
        assert!(results.iter().any(|result| result["code"] == "all_held"));
        count_wins(&results)
    };
    evening.go_to(1);
    assert_eq!([&slow, &raised].map(taken_by_now), [1, 1]);

    // At twice the rate from the start, five would be out.
    evening.go_to(40);
    assert_eq!([&slow, &raised].map(taken_by_now), [3, 3]);
    for envelope in [&raised, &lowered, &unpaced] {
        amend(&first, envelope, json!({"release_per_sec": 2.0 * SLOW})).expect(201);
    }
    assert_eq!([&raised, &lowered, &unpaced].map(taken_by_now), [3, 1, 1]);

    evening.go_to(60);
    assert_eq!([&slow, &raised, &lowered, &unpaced].map(taken_by_now), [4, 5, 3, 3]);
    evening.audit();
}

#[test]
fn a_frozen_envelope_is_amended_and_its_frozen_time_releases_nothing() {
    let mut evening = Evening::start();
    let [first, second] = evening.apis();
    first.deposit("alice", 3_000);
    let [paced, campaign] = [json!({"release_per_sec": SLOW}), json!({"parts": 2})]
        .map(|terms| first.send(hundreds(10).with(terms)).expect(201));
    let act_on_both = |action: &str| {
        for envelope in [&paced, &campaign] {
            let path = format!("/v1/admin/envelopes/{}/{action}", envelope.text("id"));
            first.post(&path, Value::Null).expect(200);
        }
    };
    evening.go_to(1);
    first.claim(&paced, "bob").ok();
    act_on_both("freeze");

    evening.go_to(100);
    for (envelope, changes) in
        [(&paced, json!({"release_per_sec": 2.0 * SLOW})), (&campaign, json!({}))]
    {
        let amended = amend(&second, envelope, top_up(5).with(changes)).expect(201);
        assert_eq!((amended.text("state"), amended.int("count")), ("frozen", 15));
        first.claim(envelope, "carol").refused(409, "frozen");
    }

    evening.go_to(200);
    act_on_both("thaw");
    first.claim(&paced, "carol").refused(409, "all_held");
    assert_eq!(amounts(&first.claim_many(&campaign, 0..15)), [100; 15]);
    evening.go_to(220);
    assert_eq!(count_wins(&second.claim_many(&paced, 0..15)), 2);
    evening.audit();
}

#[test]
fn a_send_keeps_its_metadata_and_refuses_impossible_rounds() {
    let evening = Evening::start();
    let [first, second] = evening.apis();
    first.deposit("alice", 400);
    let round = |from, to| json!({"starts_at": minute(from), "ends_at": minute(to), "count": 1});
    let cases = [
        (hourly(&[]), "rounds"),
        (hourly(&[1, 2]), "rounds"),
        (hourly(&[2, 0]), "rounds"),
        (hourly(&[1; 101]).with(json!({"count": 101})), "rounds"),
        (json!({"rounds": [round(30, 40), round(10, 20)]}), "rounds"),
        (json!({"rounds": [round(10, 30), round(20, 40)]}), "rounds"),
        (json!({"rounds": [round(10, 10), round(20, 40)]}), "rounds"),
        (hourly(&[1, 1]).with(json!({"starts_at": minute(61)})), "starts_at"),
        (hourly(&[1, 1]).with(json!({"ttl_secs": 60})), "ttl_secs"),
        (hourly(&[1, 1]).with(json!({"max_wins_per_round": 0})), "max_wins_per_round"),
        (hourly(&[1, 1]).with(json!({"max_wins_per_round": 2})), "max_wins_per_round"),
        (json!({"max_wins_per_round": 1}), "max_wins_per_round"),
        (json!({"metadata": {"room": "x".repeat(1_021)}}), "metadata"),
        (json!({"metadata": {"room": 7}}), "metadata"),
    ];
    for (terms, field) in cases {
        first.send(hundreds(2).with(terms)).invalid(field);
    }
    assert_eq!(first.balance("alice"), 400);

    for metadata in [json!({"cover": "虎年 \"'\\", "room": ""}), json!({"room": "x".repeat(1_020)})]
    {
        let envelope = first.send(hundreds(2).with(json!({"metadata": metadata}))).expect(201);
        let amended = amend(&first, &envelope, json!({"win_rate": 1})).expect(201);
        for answer in [second.show(&envelope), amended, envelope] {
            assert_eq!(answer["metadata"], metadata);
        }
    }
}
