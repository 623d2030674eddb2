//! Changes to an envelope after it was sent: top-ups, their refunds, keys, caps and bad input.

use hongbao::domain::Time;
use hongbao_devdb::free_port;

use crate::support::*;

pub fn amendments_path(envelope: &Value) -> String {
    format!("/v1/envelopes/{}/amendments", envelope.text("id"))
}

#[track_caller]
pub fn amend(api: &Api, envelope: &Value, changes: Value) -> Reply {
    api.create(&amendments_path(envelope), changes)
}

/// So many more shares of 100.
pub fn top_up(count: i64) -> Value {
    json!({"add_total": 100 * count, "add_count": count})
}

/// The terms of so many shares of 100.
pub fn hundreds(count: i64) -> Value {
    json!({"total": 100 * count, "count": count, "split": "equal"})
}

pub fn paid_by(payment_id: &str) -> Value {
    json!({"payment_id": payment_id})
}

#[track_caller]
pub fn time(object: &Value, name: &str) -> Time {
    object.text(name).parse().unwrap()
}

/// The envelope's events that move money, oldest first,
/// once all that was paid in has been claimed or refunded.
#[track_caller]
pub fn settled_events(api: &Api, envelope: &Value) -> Vec<Value> {
    eventually_some("the envelope's events to add up to zero", || {
        let mut events = api.list("/v1/events?limit=1000");
        events.retain(|event| event["envelope"] == envelope["id"]);
        events.retain(|event| event["kind"] != "envelope_finished");
        (amounts(&events).iter().sum::<i64>() == 0).then_some(events)
    })
}

/// The `kind` and `amount` of the events that name this payment.
pub fn of_payment<'a>(events: &'a [Value], payment_id: &str) -> Vec<(&'a str, i64)> {
    let named = events.iter().filter(|event| event["payment_id"] == payment_id);
    named.map(|event| (event.text("kind"), event.int("amount"))).collect()
}

#[test]
fn a_top_up_is_debited_listed_and_claimed_with_the_same_token() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let envelope = daemon.send(hundreds(2)).expect(201);
    assert_eq!(daemon.list(&amendments_path(&envelope)), [] as [Value; 0]);
    daemon.claim(&envelope, "bob").ok();

    let changes = top_up(3).with(json!({"reference": "more"}));
    let amended = amend(&daemon, &envelope, changes.clone()).expect(201);
    let grown = json!({"total": 500, "count": 5, "amendments": 1, "top_ups": 1});
    let claimed = json!({"claimed_count": 1, "claimed_amount": 100});
    assert_eq!(amended, envelope.with(grown).with(claimed));
    assert_eq!(daemon.show(&envelope), amended);
    let alice = daemon.user("alice");
    assert_eq!((alice.int("balance"), &alice["sent"]), (500, &json!({"count": 1, "amount": 500})));
    let debit = daemon.entries("alice").remove(0);
    let id = format!("{}-top-up-1", envelope.text("id"));
    assert_eq!(
        debit.with(json!({"id": id, "kind": "send", "amount": -300, "reference": "more"})),
        debit
    );

    amend(&daemon, &envelope, json!({"win_rate": 1})).expect(201);
    let listed = daemon.list(&format!("{}?limit=1", amendments_path(&envelope)));
    assert_eq!(listed.iter().map(|it| it.int("number")).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(listed[0].with(changes).with(json!({"at": debit["at"]})), listed[0]);

    assert_eq!(amounts(&daemon.claim_many(&envelope, 0..4)), [100; 4]);
    daemon.claim(&envelope, "late").refused(409, "sold_out");
    assert_eq!(daemon.show(&envelope)["state"], "finished");
    daemon.run(&["audit"]).success();
}

#[test]
fn what_is_left_goes_back_to_the_latest_payment_first() {
    let daemon = Daemon::start();
    for parts in [1, 3] {
        let payments = ["first", "second", "third"].map(|name| format!("{name}-of-{parts}"));
        let terms = hundreds(3).with(paid_by(&payments[0])).with(json!({"parts": parts}));
        let envelope = daemon.send(terms).expect(201);
        amend(&daemon, &envelope, top_up(4).with(paid_by(&payments[1]))).expect(201);
        amend(&daemon, &envelope, top_up(2).with(paid_by(&payments[2]))).expect(201);
        assert_eq!(amounts(&daemon.claim_many(&envelope, 0..4)), [100; 4]);
        assert_eq!(daemon.cancel(&envelope).expect(200).int("refunded"), 500);

        let events = settled_events(&daemon, &envelope);
        assert_eq!(of_payment(&events, &payments[0]), [("send", -300)]);
        assert_eq!(of_payment(&events, &payments[1]), [("send", -400), ("refund", 300)]);
        assert_eq!(of_payment(&events, &payments[2]), [("send", -200), ("refund", 200)]);
        let id = format!("{}-top-up-2-refund", envelope.text("id"));
        assert!(events.iter().any(|it| it["id"] == id && it["amount"] == 200), "{events:?}");
    }
    assert_eq!(daemon.balance("alice"), 0);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_top_up_of_prizes_joins_the_tiers_and_each_tier_shows_what_remains() {
    let daemon = Daemon::start();
    let tier = |amount: i64, count: i64| json!({"amount": amount, "count": count});
    for parts in [1, 2] {
        daemon.deposit("alice", 1_070);
        let prizes = [tier(10, 4), tier(100, 1)];
        let terms = json!({"total": 140, "count": 5, "prizes": prizes, "parts": parts});
        let envelope = daemon.send(terms).expect(201);
        let mut won = amounts(&daemon.claim_many(&envelope, 0..3));
        let changes = json!({"add_total": 930, "add_prizes": [tier(900, 1), tier(10, 3)]});
        let amended = amend(&daemon, &envelope, changes).expect(201);

        let tiers_after = |won: &[i64]| {
            json!([(10, 7), (100, 1), (900, 1)].map(|(amount, count)| {
                let taken = won.iter().filter(|&&it| it == amount).count() as i64;
                tier(amount, count).with(json!({"remaining": count - taken}))
            }))
        };
        assert_eq!((amended.int("count"), &amended["prizes"]), (9, &tiers_after(&won)));
        won.extend(amounts(&daemon.claim_many(&envelope, 3..9)));
        assert_eq!(daemon.show(&envelope)["prizes"], tiers_after(&won));
        won.sort_unstable();
        assert_eq!(won, [10, 10, 10, 10, 10, 10, 10, 100, 900]);
    }
    daemon.run(&["audit"]).success();
}

#[test]
fn a_top_up_that_races_the_last_share_lands_or_is_given_back_whole() {
    let first = Daemon::start();
    let second = first.sibling();
    let apis = [&first.api, &second.api];
    for race in 0..16 {
        let (sender, parts) = (format!("sender{race}"), 1 + race % 2);
        first.deposit(&sender, 500);
        let terms = hundreds(2).with(json!({"sender": sender, "parts": parts}));
        let envelope = first.send(terms).expect(201);
        first.claim(&envelope, "early").ok();
        let answers = at_once(2, |racer| match racer {
            0 => {
                // Each read takes a moment, so the top-up meets the claim at different steps.
                (0..race / 4).for_each(|_| drop(apis[0].user("bystander")));
                amend(apis[0], &envelope, top_up(3))
            }
            _ => apis[race / 2 % 2].claim(&envelope, "last"),
        });
        assert_eq!(answers[1].clone().ok().int("amount"), 100);

        let has_landed = answers[0].status == 201;
        if has_landed {
            assert_eq!(amounts(&second.claim_many(&envelope, 0..3)), [100; 3]);
        } else {
            answers[0].clone().refused(409, "sold_out");
        }
        second.claim(&envelope, "late").refused(409, "sold_out");
        let total = if has_landed { 500 } else { 200 };
        assert_eq!(second.show(&envelope).int("claimed_amount"), total);
        assert_eq!(second.balance(&sender), 500 - total);
    }
    first.run(&["audit"]).success();
}

#[test]
fn an_ended_envelope_refuses_and_the_sender_keeps_or_gets_back_the_money() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let send_both = |code: &str, ttl_secs: i64| {
        let terms = hundreds(1).with(json!({"ttl_secs": ttl_secs}));
        [terms.clone(), terms.with(paid_by(code))].map(|terms| daemon.send(terms).expect(201))
    };
    let (expired, sold_out) = (send_both("expired", 1), send_both("sold_out", 3_600));
    let cancelled = send_both("cancelled", 3_600);
    for n in 0..2 {
        daemon.claim(&sold_out[n], "bob").ok();
        daemon.cancel(&cancelled[n]).expect(200);
        eventually_eq(|| daemon.show(&expired[n])["state"].clone(), "expired");
    }
    daemon.await_balance("alice", 900);

    let ended = [("expired", expired), ("sold_out", sold_out), ("cancelled", cancelled)];

    for (code, [from_wallet, _]) in &ended {
        let later = time(from_wallet, "starts_at").plus_secs(7_200);
        for changes in [top_up(2), json!({"win_rate": 0.5}), json!({"expires_at": later})] {
            amend(&daemon, from_wallet, changes).refused(409, code);
        }
    }
    assert_eq!(
        (daemon.balance("alice"), daemon.db().int("SELECT COUNT(*) FROM amendments")),
        (900, 0)
    );

    for (code, [_, from_outside]) in &ended {
        let (path, payment) = (amendments_path(from_outside), format!("late-{code}"));
        let changes = top_up(2).with(paid_by(&payment));
        let refusal = daemon.post_keyed(&path, code, changes.clone()).refused(409, code);
        assert_eq!(daemon.post_keyed(&path, code, changes.clone()).body, refusal);
        amend(&daemon, from_outside, changes).refused(409, "payment_used");
        let events = settled_events(&daemon, from_outside);
        assert_eq!(of_payment(&events, &payment), [("send", -200), ("refund", 200)]);
        assert_eq!((daemon.show(from_outside).int("total"), daemon.list(&path).len()), (100, 0));
    }
    assert_eq!(daemon.balance("alice"), 900);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_key_tops_up_once_on_any_daemon_and_fits_no_other_request() {
    let first = Daemon::start();
    let second = first.sibling();
    let apis = [&first.api, &second.api];
    first.deposit("alice", 1_000);
    let [envelope, other] = [0, 1].map(|_| first.send(hundreds(2)).expect(201));
    let path = amendments_path(&envelope);

    let answers = at_once(6, |n| apis[n % 2].post_keyed(&path, "k", top_up(1)).expect(201));
    assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:?}");
    first.claim(&envelope, "bob").ok();
    amend(&first, &envelope, top_up(1)).expect(201);
    let replay = second.post_keyed(&path, "k", top_up(1));
    assert_eq!(replay.header("Idempotent-Replayed"), Some("true"));
    assert_eq!(replay.expect(201), answers[0]);

    second.post_keyed(&path, "k", top_up(2)).refused(422, "idempotency_conflict");
    second
        .post_keyed(&amendments_path(&other), "k", top_up(1))
        .refused(422, "idempotency_conflict");
    let deposit = second.post_keyed("/v1/users/alice/deposits", "k", json!({"amount": 100}));
    deposit.refused(422, "idempotency_conflict");
    second.post(&path, top_up(1)).invalid("Idempotency-Key");

    first.post_keyed(&path, "poor", top_up(5)).refused(409, "insufficient_funds");
    first.deposit("alice", 100);
    second.post_keyed(&path, "poor", top_up(5)).refused(409, "insufficient_funds");
    assert_eq!((first.show(&envelope).int("total"), first.balance("alice")), (400, 500));
    first.run(&["audit"]).success();
}

#[test]
fn a_payment_funds_one_send_or_one_top_up() {
    let daemon = Daemon::start();
    let send = |payment| daemon.send(hundreds(1).with(paid_by(payment)));
    let envelopes = ["pay-1", "pay-2"].map(|payment| send(payment).expect(201));
    let api = &daemon.api;
    let pay = |n: usize, payment| amend(api, &envelopes[n % 2], top_up(1).with(paid_by(payment)));
    for n in 0..2 {
        assert_eq!(pay(n, "pay-1").refused(409, "payment_used")["envelope"], envelopes[0]["id"]);
    }

    let (landed, refused): (Vec<_>, Vec<_>) =
        at_once(6, |n| pay(n, "pay-3")).into_iter().partition(|reply| reply.status == 201);
    assert_eq!(landed.len(), 1);
    for reply in refused.into_iter().chain([send("pay-3")]) {
        assert_eq!(reply.refused(409, "payment_used")["envelope"], landed[0].body["id"]);
    }
    assert_eq!(envelopes.iter().map(|it| daemon.show(it).int("total")).sum::<i64>(), 300);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_top_up_counts_against_the_caps_on_amounts_and_not_as_a_send() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 10_000);
    let caps = json!({"envelope_total": 500, "daily_total": 800, "daily_count": 2});
    daemon.post("/v1/admin/caps", caps).expect(200);
    let over = |reply: Reply, cap: &str| {
        let problem = reply.refused(409, "limit_reached");
        let detail = problem.text("detail");
        assert!(detail.starts_with("add_total") && detail.ends_with(cap), "{detail}");
    };

    let envelope = daemon.send(hundreds(2)).expect(201);
    over(amend(&daemon, &envelope, top_up(4)), "one envelope is 500");
    let api = &daemon.api;
    let racers = at_once(6, |_| amend(api, &envelope, top_up(1)).status);
    assert_eq!(racers.iter().filter(|status| **status == 201).count(), 3, "{racers:?}");

    let second = daemon.send(hundreds(1)).expect(201);
    over(amend(&daemon, &second, top_up(3)), "day is 800");
    amend(&daemon, &second, top_up(2)).expect(201);
    amend(&daemon, &second, json!({"win_rate": 0.5})).expect(201);
    assert_eq!(daemon.balance("alice"), 9_200);
}

#[test]
fn bad_input_names_its_field_and_moves_nothing() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 10_000);
    let tiers = |amount: i64, count: i64| json!([{"amount": amount, "count": count}]);
    let envelopes = [
        json!({"total": 200, "count": 2, "min_share": 50, "max_share": 150}),
        json!({"total": 200, "count": 2, "prizes": tiers(100, 2)}),
        hundreds(2).with(paid_by("pay-1")),
    ]
    .map(|terms| daemon.send(terms).expect(201));
    let [bounded, prizes, outside] = &envelopes;
    let too_far = time(bounded, "starts_at").plus_secs(91 * 86_400);
    let one_prize = json!({"add_total": 100, "add_prizes": tiers(100, 1)});
    let cases = [
        (bounded, json!({}), "add_total"),
        (bounded, json!({"reference": "only a note"}), "add_total"),
        (bounded, json!({"add_total": 100}), "add_count"),
        (bounded, json!({"add_count": 1}), "add_total"),
        (bounded, json!({"add_total": 0, "add_count": 1}), "add_total"),
        (bounded, json!({"add_total": -100, "add_count": 1}), "add_total"),
        (bounded, json!({"add_total": 100.5, "add_count": 1}), "add_total"),
        (bounded, json!({"add_total": 100, "add_count": 0}), "add_count"),
        (bounded, json!({"add_total": 100, "add_count": -1}), "add_count"),
        (bounded, json!({"add_total": 100, "add_count": u64::MAX}), "add_count"),
        (bounded, json!({"add_total": 49, "add_count": 1}), "min_share"),
        (bounded, json!({"add_total": 151, "add_count": 1}), "max_share"),
        (bounded, one_prize.clone(), "add_prizes"),
        (bounded, top_up(1).with(paid_by("pay-2")), "payment_id"),
        (bounded, top_up(1).with(json!({"win_rate": 1.5})), "win_rate"),
        (bounded, json!({"win_rate": -0.1}), "win_rate"),
        (bounded, json!({"win_rate": "half"}), "win_rate"),
        (bounded, json!({"release_per_sec": 0}), "release_per_sec"),
        (bounded, json!({"release_per_sec": -1}), "release_per_sec"),
        (bounded, json!({"release_per_sec": 1e-9}), "release_per_sec"),
        (bounded, json!({"expires_at": "2020-01-01T00:00:00Z"}), "expires_at"),
        (bounded, json!({"expires_at": too_far}), "expires_at"),
        (bounded, json!({"expires_at": "tomorrow"}), "expires_at"),
        (bounded, json!({"max_wins": 2}), "max_wins"),
        (prizes, top_up(1), "add_prizes"),
        (prizes, one_prize.with(json!({"add_total": 101})), "add_prizes"),
        (prizes, one_prize.with(json!({"add_count": 2})), "add_prizes"),
        (prizes, one_prize.with(json!({"add_prizes": []})), "add_prizes"),
        (outside, top_up(1), "payment_id"),
        (outside, paid_by("pay-2").with(json!({"win_rate": 1})), "payment_id"),
        (
            outside,
            paid_by("pay-2").with(json!({"add_total": 1e15 as i64, "add_count": 1})),
            "add_total",
        ),
    ];
    for (envelope, changes, field) in cases {
        let reply = daemon.post_keyed(&amendments_path(envelope), "k", changes.clone());
        assert_eq!(reply.status, 400, "{changes}: {reply:?}");
        reply.invalid(field);
    }
    let sale = daemon.open_sale(json!({"stock": 1}));
    amend(&daemon, &sale, top_up(1)).refused(404, "not_found");

    assert_eq!(envelopes.each_ref().map(|it| daemon.show(it)), envelopes);
    assert_eq!((daemon.balance("alice"), daemon.entries("alice").len()), (9_600, 4));
    let changes = top_up(1).with(paid_by("pay-2"));
    daemon.post_keyed(&amendments_path(outside), "k", changes).expect(201);
    assert_eq!(daemon.list(&amendments_path(outside))[0].int("number"), 1);
}

#[test]
fn a_daemon_that_is_no_peer_draws_a_retried_loss_against_the_new_rate() {
    let first = Daemon::start();
    let second = first.sibling();
    for parts in [1, 4] {
        let terms = hundreds(100).with(json!({"win_rate": 0, "parts": parts}));
        let envelope = first.fund_and_send(terms);
        for users in [0..8, 8..16, 16..24] {
            let claim = || second.claim_many(&envelope, users.clone());
            let losses = claim();
            assert!(losses.iter().all(|it| it["code"] == "missed"), "{losses:?}");
            amend(&first, &envelope, json!({"win_rate": 1})).expect(201);
            assert_eq!(amounts(&claim()), [100; 8]);
            amend(&first, &envelope, json!({"win_rate": 0})).expect(201);
            assert_eq!(amounts(&claim()), [100; 8], "a share that was won stays won");
        }
        assert_eq!(first.show(&envelope).int("claimed_count"), 24);
    }
}

#[test]
fn the_list_names_the_key_whichever_peer_took_the_request() {
    let keys = "[[api_keys]]\nname = 'night-shift'\nkey = 'sesame-night'\nscopes = ['send']\n\
                [[api_keys]]\nname = 'phones'\nkey = 'sesame-phones'\nscopes = ['claim']\n";
    let addresses = [0, 1].map(|_| format!("127.0.0.1:{}", free_port().unwrap()));
    let setup = Setup::fresh().config(keys).env("HONGBAO_PEERS", addresses.join(","));
    setup.clone().env("HONGBAO_BINARY", &addresses[0]).run(&["migrate"]).success();
    let peers = addresses.map(|own| setup.clone().env("HONGBAO_BINARY", own).serve());
    peers.iter().for_each(|peer| eventually_eq(|| peer.metric("hongbao_peers_down"), 0.0));
    let envelope = peers[0].fund_and_send(hundreds(2));

    // One of the two is not the envelope's home.
    for peer in &peers {
        let changes = json!({"win_rate": 0.5});
        amend(&peer.with_key("sesame-phones"), &envelope, changes.clone())
            .refused(403, "forbidden");
        amend(&peer.with_key("sesame-night"), &envelope, changes).expect(201);
    }
    assert!(peers.iter().any(|peer| peer.metric("hongbao_forwarded_total") > 0.0));
    for peer in &peers {
        let listed = peer.with_key("sesame-night").list(&amendments_path(&envelope));
        assert_eq!(
            listed.iter().map(|it| it.text("key_name")).collect::<Vec<_>>(),
            ["night-shift"; 2]
        );
    }
}

#[test]
fn an_amendment_changes_only_its_own_envelope_of_a_bundle() {
    let mut daemon = Daemon::start();
    let number = |envelope: &Value| envelope.text("id").parse::<u64>().unwrap();
    let api = daemon.api.clone();
    let bundle = eventually_some("three sends in one batch", || {
        api.deposit("alice", 200 * 48);
        let mut sent = at_once(48, |_| api.send(hundreds(2)).expect(201));
        sent.sort_by_key(number);
        let mut logs = sent.chunk_by(|a, b| number(a) / 64 == number(b) / 64);
        logs.find(|bundle| bundle.len() >= 3).map(<[Value]>::to_vec)
    });
    let [untouched, topped_up, shortened, ..] = &bundle[..] else { unreachable!() };
    daemon.deposit("alice", 400);
    amend(&daemon, topped_up, top_up(3)).expect(201);
    amend(&daemon, shortened, top_up(1)).expect(201);
    eventually("an earlier end", || {
        // On a slow machine this time may pass before the daemon reads it.
        daemon.deposit("bystander", 1);
        let now = time(&daemon.entries("bystander")[0], "at");
        amend(&daemon, shortened, json!({"expires_at": now.plus_secs(2)})).status != 400
    });

    daemon.restart();
    daemon.await_balance("alice", 300);
    assert_eq!(daemon.show(shortened)["state"], "expired");
    assert_eq!(amounts(&daemon.claim_many(topped_up, 0..5)), [100; 5]);
    daemon.claim(topped_up, "late").refused(409, "sold_out");
    assert_eq!(daemon.show(untouched), *untouched);
    let listed =
        [untouched, topped_up, shortened].map(|it| daemon.list(&amendments_path(it)).len());
    assert_eq!(listed, [0, 1, 2]);
    daemon.run(&["audit"]).success();
}
