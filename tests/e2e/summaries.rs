//! What one user sent and won in a span of time, and the caps on what they may send in a day.

use hongbao::domain::Time;

use crate::{
    amendments::{amend, hundreds, paid_by, time, top_up},
    export::await_complete,
    finding::ids,
    support::*,
};

/// Its `from` and `to`.
type Span = (Option<Time>, Option<Time>);

fn query((from, to): Span) -> String {
    let ends = [from.map(|it| format!("from={it}")), to.map(|it| format!("to={it}"))];
    Vec::from_iter(ends.into_iter().flatten()).join("&")
}

fn is_within((from, to): Span, at: Time) -> bool {
    from.is_none_or(|from| from <= at) && to.is_none_or(|to| at < to)
}

/// The events that name bob, in the order posted, each with its time.
fn events_of_bob(api: &Api) -> Vec<(Time, Value)> {
    let events = api.list("/v1/events?limit=1000").into_iter();
    let events = events.filter(|it| it["user"] == "bob" || it["luckiest"]["user"] == "bob");
    events.map(|event| (time(&event, "at"), event)).collect()
}

/// Spans that are open at either end, empty, or that end on an event or just after it.
fn spans(events: &[(Time, Value)], edges: usize) -> Vec<Span> {
    let mut times = Vec::from_iter(events.iter().map(|(at, _)| *at));
    times.sort();
    times.dedup();
    let picked = times.iter().step_by(times.len().div_ceil(edges)).chain(times.last());
    let edges = Vec::from_iter(picked.flat_map(|at| [*at, Time(at.0 + 1)]));
    let mut spans = vec![(None, None), (Some(Time(-5)), Some(Time(4_000_000_000_000)))];
    for (n, &edge) in edges.iter().enumerate() {
        spans.extend([(Some(edge), None), (None, Some(edge))]);
        let later = [0, 1, 6].into_iter().filter_map(|step| edges.get(n + step));
        spans.extend(later.filter(|to| **to >= edge).map(|to| (Some(edge), Some(*to))));
    }
    spans
}

fn summary_by_hand(events: &[(Time, Value)], span: Span) -> Value {
    let (mut totals, mut luckiest_count) = ([(0, 0); 3], 0);
    for (_, event) in events.iter().filter(|(at, _)| is_within(span, *at)) {
        let total = match event.text("kind") {
            "send" => &mut totals[0],
            "claim" if event["coupon"].is_null() => &mut totals[1],
            "claim" => &mut totals[2],
            kind => {
                luckiest_count += i64::from(kind == "envelope_finished");
                continue;
            }
        };
        total.0 += i64::from(!event.text("id").contains("top-up"));
        total.1 += event.int("amount").abs();
    }
    let [sent, received, coupons] =
        totals.map(|(count, amount)| json!({"count": count, "amount": amount}));
    json!({"sent": sent, "received": received, "coupons": coupons, "luckiest_count": luckiest_count})
}

/// Returns the summary of all time.
#[track_caller]
fn assert_summaries(api: &Api) -> Value {
    await_complete(api);
    let events = events_of_bob(api);
    for span in spans(&events, 6) {
        let path = format!("/v1/users/bob/summary?{}", query(span));
        assert_eq!(api.get(&path).expect(200), summary_by_hand(&events, span), "{path}");
    }
    summary_by_hand(&events, (None, None))
}

/// Bob sends 1,000 in two envelopes and a top-up. He wins 3 shares of 160 and 2 coupons of 30 each,
/// and is the luckiest once.
fn play_a_round(daemon: &Daemon) {
    daemon.deposit("bob", 500);
    let own = daemon.send(hundreds(2).with(json!({"sender": "bob"}))).expect(201);
    amend(daemon, &own, top_up(3)).expect(201);
    daemon.claim(&own, "bob").ok();
    daemon.cancel(&own).expect(200);
    daemon.send(hundreds(5).with(json!({"sender": "bob"})).with(paid_by(&fresh_key()))).expect(201);
    let lucky = daemon.fund_and_send(json!({"total": 50, "count": 1}));
    daemon.claim(&lucky, "bob").ok();
    let unfinished = json!({"total": 20, "count": 2, "min_share": 10});
    daemon.claim(&daemon.send(unfinished.with(paid_by(&fresh_key()))).expect(201), "bob").ok();
    daemon.win_coupons("bob", &daemon.template(json!({})), 30, 2);
}

/// In many batches, so that the shares have many times.
fn win_many(api: &Api, count: i64) {
    let terms = json!({"total": count * 50, "count": count, "attempts": count, "max_wins": count});
    let envelope = api.fund_and_send(terms);
    let claim = json!({"envelope": envelope["id"], "token": envelope["token"], "user": "bob"});
    let claims = Vec::from_iter((1..=count).map(|n| claim.with(json!({"attempt": n}))));
    for batch in claims.chunks(170) {
        assert!(api.claim_batch(batch).iter().all(|it| it["code"].is_null()));
    }
}

#[test]
fn a_summary_and_a_history_cover_exactly_their_span_folded_or_not() {
    let daemon = Daemon::start();
    assert_eq!(daemon.get("/v1/users/bob/summary").expect(200), summary_by_hand(&[], (None, None)));
    play_a_round(&daemon);
    await_complete(&daemon);
    daemon.db().stop_folds();
    play_a_round(&daemon);
    let check = || {
        let whole = json!({
            "sent": {"count": 4, "amount": 2_000}, "received": {"count": 6, "amount": 320},
            "coupons": {"count": 4, "amount": 120}, "luckiest_count": 2,
        });
        assert_eq!(assert_summaries(&daemon), whole);
        let events = events_of_bob(&daemon);
        for span in spans(&events, 3) {
            let within =
                events.iter().rev().filter(|(at, it)| is_within(span, *at) && it["user"] == "bob");
            let within = within.map(|(_, event)| event);
            let list =
                |more| ids(&daemon.list(&format!("/v1/users/bob/entries?{more}&{}", query(span))));
            assert_eq!(list("limit=4"), ids(within.clone()), "{span:?}");
            assert_eq!(
                list("kind=claim"),
                ids(within.filter(|it| it["kind"] == "claim")),
                "{span:?}"
            );
        }
    };
    check();
    daemon.db().resume_folds();
    daemon.db().await_folded();
    check();

    for path in ["/v1/users/bob/summary", "/v1/users/bob/entries", "/v1/entries"] {
        daemon.get(&format!("{path}?to=yesterday")).invalid("to:");
        daemon
            .get(&format!("{path}?from=2021-01-01T00:00:00Z&to=2020-01-01T00:00:00Z"))
            .invalid("from:");
        daemon
            .get(&format!("{path}?from=0001-01-01T00:00:00Z&to=9999-12-01T00:00:00Z"))
            .expect(200);
    }
    daemon.run(&["audit"]).success();
}

#[test]
fn the_summary_of_a_user_with_thousands_of_entries_stays_exact_as_more_arrive() {
    let daemon = Daemon::start();
    win_many(&daemon, 1_300);
    play_a_round(&daemon);
    daemon.win_coupons("bob", &daemon.template(json!({})), 3, 900);
    win_many(&daemon, 1_100);
    await_complete(&daemon);
    daemon.db().await_folded();
    assert_eq!(assert_summaries(&daemon)["received"]["count"], 2_403);

    // The daemon now remembers sums of the older entries.
    daemon.db().stop_folds();
    play_a_round(&daemon);
    win_many(&daemon, 2_100);
    let whole = assert_summaries(&daemon);
    assert_eq!((whole["received"].int("count"), whole.int("luckiest_count")), (4_506, 5));
    assert_eq!(daemon.sibling().get("/v1/users/bob/summary").expect(200), whole);
    daemon.db().resume_folds();
    daemon.db().await_folded();
    assert_eq!(assert_summaries(&daemon), whole);
    daemon.run(&["audit"]).success();
}

#[test]
fn a_capped_day_begins_at_the_utc_offset_and_a_sponsor_may_send_more_at_once() {
    let server = PrivateMysql::start(&[]);
    let setup = Setup::on(Database::on(&server));
    server.stop_clock_at("2031-05-01T15:00:00Z");
    let mut daemon = setup.start();
    let caps = json!({
        "envelope_total": 200, "daily_total": 1_000, "daily_count": 2,
        "utc_offset": "+08:00", "exempt_senders": ["赞助商"],
    });
    assert_eq!(daemon.post("/v1/admin/caps", caps.clone()).expect(200)["caps"], caps);
    let send = |api: &Api, sender: &str, count| {
        api.send(hundreds(count).with(paid_by(&fresh_key())).with(json!({"sender": sender})))
    };
    // These are 23:00, 01:00 and 09:00 in Beijing. Only the last is on a new UTC day.
    for (now, is_new_day) in [("01T15", true), ("01T17", true), ("02T01", false)] {
        server.stop_clock_at(&format!("2031-05-{now}:00:00Z"));
        daemon.restart();
        send(&daemon, "alice", 3).refused(409, "limit_reached");
        if is_new_day {
            send(&daemon, "alice", 2).expect(201);
            send(&daemon, "alice", 2).expect(201);
            let campaign = send(&daemon, "赞助商", 5).expect(201);
            amend(&daemon, &campaign, top_up(5).with(paid_by(&fresh_key()))).expect(201);
        }
        send(&daemon, "alice", 1).refused(409, "limit_reached");
        let refusal = send(&daemon, "赞助商", 1).refused(409, "limit_reached");
        assert!(refusal.text("detail").ends_with("day is 1000"), "{refusal}");
    }

    let set = |caps: Value| daemon.post("/v1/admin/caps", caps);
    for offset in [json!("+25:00"), json!("Asia/Shanghai"), json!(8)] {
        set(json!({"utc_offset": offset})).invalid("utc_offset");
    }
    set(json!({"exempt_senders": vec!["x"; 1_001]})).invalid("exempt_senders");
    assert_eq!(daemon.get("/v1/admin/settings").expect(200)["caps"], caps);
    let plain = json!({"envelope_total": 200, "daily_total": null, "daily_count": null});
    assert_eq!(set(plain.clone()).expect(200)["caps"], plain);
    send(&daemon, "赞助商", 3).refused(409, "limit_reached");
    daemon.run(&["audit"]).success();
}
