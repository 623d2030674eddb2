//! Each call on an envelope, and each of its terms.

use jiff::{SignedDuration, Timestamp};

use crate::support::*;

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn an_envelope_goes_from_a_deposit_to_its_claimants_balances() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let envelope =
        daemon.send(json!({"total": 888, "count": 3, "greeting": "恭喜发财"})).expect(201);
    let terms = json!({"sender": "alice", "total": 888, "count": 3, "split": "lucky", "greeting": "恭喜发财"});
    let untouched = json!({"state": "open", "claimed_count": 0, "claimed_amount": 0, "refunded": 0, "luckiest": null});
    assert_eq!(envelope, envelope.with(terms).with(untouched));
    assert_eq!(daemon.show(&envelope), envelope);
    assert_eq!(daemon.balance("alice"), 112);

    assert_eq!(daemon.peek(&envelope, "bob")["status"], "available");
    assert_eq!(daemon.show(&envelope)["claimed_count"], 0, "a peek writes nothing");
    let first = daemon.claim(&envelope, "bob").expect(201);
    assert_eq!((first.text("user"), first.int("position")), ("bob", 1));
    assert!(
        time(&first["claimed_at"]).duration_until(Timestamp::now()).abs()
            < SignedDuration::from_mins(5)
    );
    assert_eq!(daemon.claim(&envelope, "bob").expect(200), first);
    let peeked = daemon.peek(&envelope, "bob");
    assert_eq!(peeked["status"], "claimed");
    assert!(peeked.to_string().contains(first.text("id")), "{peeked}");
    assert_eq!(daemon.show(&envelope)["luckiest"], Value::Null);

    let shares =
        [first, daemon.claim(&envelope, "carol").ok(), daemon.claim(&envelope, "alice").ok()];
    daemon.claim(&envelope, "dave").refused(409, "sold_out");
    assert_eq!(daemon.peek(&envelope, "dave")["status"], "sold_out");
    assert_eq!(daemon.claim(&envelope, "bob").expect(200), shares[0]);
    assert_eq!(daemon.shares(&envelope), shares);

    let finished = daemon.show(&envelope);
    let totals =
        json!({"state": "finished", "claimed_count": 3, "claimed_amount": 888, "refunded": 0});
    assert_eq!(finished, finished.with(totals));
    assert_eq!(
        &finished["luckiest"],
        shares.iter().min_by_key(|share| -share.int("amount")).unwrap()
    );

    daemon.await_balance("bob", shares[0].int("amount"));
    daemon.await_balance("alice", 112 + shares[2].int("amount"));
    let credit = &daemon.entries("bob")[0];
    let expected = json!({"id": shares[0]["id"], "kind": "claim", "envelope": envelope["id"], "external": false});
    assert_eq!(credit, &credit.with(expected));

    let shares_of =
        |user| daemon.list(&format!("/v1/envelopes/{}/claims/{user}", envelope.text("id")));
    let [found] = &shares_of("bob")[..] else { panic!("bob has one share") };
    assert_eq!(found, &found.with(shares[0].clone()));
    assert!(shares_of("dave").is_empty());
}

#[test]
fn a_dry_run_checks_and_changes_nothing() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 100);
    let terms = json!({"sender": "alice", "total": 100, "count": 2});
    daemon.post_keyed("/v1/envelopes?dry_run=true", "k", terms.clone()).ok();
    daemon.create("/v1/envelopes?dry_run=true", terms.with(json!({"count": 101}))).invalid("count");
    daemon
        .create("/v1/envelopes?dry_run=true", terms.with(json!({"total": 101})))
        .refused(409, "insufficient_funds");
    assert_eq!(
        (daemon.balance("alice"), daemon.db().int("SELECT COUNT(*) FROM envelopes")),
        (100, 0)
    );

    daemon.post_keyed("/v1/envelopes", "k", terms.with(json!({"total": 60}))).expect(201);
    assert_eq!(daemon.balance("alice"), 40);
}

#[test]
fn a_cancel_refunds_the_remainder_once() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 400, "count": 4, "split": "equal"}));
    let share = daemon.claim(&envelope, "bob").ok();
    for cancelled in at_once(5, |_| daemon.cancel(&envelope).expect(200)) {
        assert_eq!(
            cancelled,
            cancelled.with(json!({"state": "cancelled", "claimed_amount": 100, "refunded": 300}))
        );
    }
    daemon.claim(&envelope, "carol").refused(409, "cancelled");
    assert_eq!(daemon.claim(&envelope, "bob").expect(200), share);
    daemon.await_balance("alice", 300);
    assert_eq!(
        movements(&daemon.entries("alice")),
        [("refund", 300), ("send", -400), ("deposit", 400)]
    );

    let finished = daemon.fund_and_send(json!({"sender": "dave", "total": 5, "count": 1}));
    daemon.claim(&finished, "bob").ok();
    let after = daemon.cancel(&finished).expect(200);
    assert_eq!((after.text("state"), after.int("refunded")), ("finished", 0));
}

#[test]
fn an_envelope_that_no_daemon_has_in_memory_expires_and_is_refunded() {
    let mut daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 70, "count": 7, "ttl_secs": 2}));
    daemon.restart();
    daemon.await_balance("alice", 70);
    daemon.claim(&envelope, "bob").refused(409, "expired");
    assert_eq!(daemon.peek(&envelope, "bob")["status"], "expired");
    let expired = daemon.cancel(&envelope).expect(200);
    assert_eq!((expired.text("state"), expired.int("refunded")), ("expired", 70));
    assert_eq!(
        movements(&daemon.entries("alice")),
        [("refund", 70), ("send", -70), ("deposit", 70)]
    );
}

#[test]
fn a_scheduled_envelope_opens_at_its_time_in_any_zone() {
    let daemon = Daemon::start();
    let start = Timestamp::from_second(Timestamp::now().as_second() + 3_600).unwrap();
    let in_beijing = start.display_with_offset(jiff::tz::offset(8)).to_string();
    let later = daemon.fund_and_send(json!({"total": 10, "count": 1, "starts_at": in_beijing}));
    assert_eq!((later.text("state"), time(&later["starts_at"])), ("scheduled", start));
    daemon.claim(&later, "bob").refused(409, "not_started");
    assert_eq!(daemon.peek(&later, "bob")["status"], "not_started");
    assert_eq!(daemon.cancel(&later).expect(200)["refunded"], 10);

    let start = Timestamp::from_second(Timestamp::now().as_second() + 2).unwrap();
    let soon =
        daemon.fund_and_send(json!({"total": 10, "count": 1, "starts_at": start.to_string()}));
    let share = eventually_some("the start", || {
        Some(daemon.claim(&soon, "bob")).filter(|r| r.code() != "not_started")
    });
    assert!(time(&share.ok()["claimed_at"]) >= start);
}

#[test]
fn only_those_whom_the_terms_admit_may_claim() {
    let daemon = Daemon::start();
    let terms = json!({"total": 100, "count": 2});
    let open = daemon.fund_and_send(terms.clone());

    let recipients: Vec<_> = (0..2_000).map(|n| format!("{n:0>64}")).collect();
    let invited = daemon.fund_and_send(terms.with(json!({"recipients": recipients})));
    daemon.claim(&invited, "bob").refused(403, "not_invited");
    assert_eq!(daemon.peek(&invited, "bob")["status"], "not_invited");
    daemon.claim(&invited, &recipients[1_999]).ok();

    let grouped = daemon.fund_and_send(terms.with(json!({"group": "family"})));
    daemon.claim(&grouped, "bob").refused(403, "not_invited");
    daemon
        .claim_with(&grouped, json!({"user": "bob", "group": "work"}))
        .refused(403, "not_invited");
    daemon.claim_with(&grouped, json!({"user": "bob", "group": "family"})).ok();

    let guarded = daemon.fund_and_send(terms.with(json!({"passphrase": "芝麻开门"})));
    assert!(!format!("{guarded}{}", daemon.show(&guarded)).contains("芝麻"));
    daemon.claim(&guarded, "bob").refused(403, "wrong_passphrase");
    daemon
        .claim_with(&guarded, json!({"user": "bob", "passphrase": "芝麻"}))
        .refused(403, "wrong_passphrase");
    daemon.claim_with(&guarded, json!({"user": "bob", "passphrase": "芝麻开门"})).ok();

    daemon
        .claim_with(&open, json!({"user": "bob", "token": guarded["token"]}))
        .refused(403, "bad_token");
    assert_eq!(daemon.show(&open)["claimed_count"], 0);
}

#[test]
fn a_batch_answers_each_claim_in_order() {
    let daemon = Daemon::start();
    let [one, other] =
        [1, 5].map(|count| daemon.fund_and_send(json!({"total": 50, "count": count})));
    let claim = |envelope: &Value, user| json!({"envelope": envelope["id"], "token": envelope["token"], "user": user});
    let forged = claim(&other, "dave").with(json!({"token": one["token"]}));
    let claims = [
        claim(&one, "bob"),
        claim(&other, "bob"),
        claim(&one, "carol"),
        forged,
        claim(&one, "bob"),
    ];

    let results = daemon.claim_batch(&claims);
    assert_eq!((results[0].int("amount"), results[1].int("position")), (50, 1));
    assert_eq!((results[2].text("code"), results[3].text("code")), ("sold_out", "bad_token"));
    assert_eq!(
        (&results[0]["replayed"], &results[4]),
        (&json!(false), &results[0].with(json!({"replayed": true})))
    );

    assert!(daemon.claim_batch(&[]).is_empty());
    daemon
        .post("/v1/claims", json!({"claims": vec![claim(&other, "erin"); 1_001]}))
        .invalid("claims");
    assert_eq!(daemon.show(&other)["claimed_count"], 1);
}

#[test]
fn shares_are_paged_by_position_and_match_the_sql_view() {
    let mut daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 1_000_000, "count": 2_500}));
    let claimed = daemon.claim_many(&envelope, 0..2_500);
    daemon.restart();

    let path = format!("/v1/envelopes/{}/claims", envelope.text("id"));
    let shares = daemon.list(&format!("{path}?limit=333"));
    assert!(shares.iter().map(|share| share.int("position")).eq(1..=2_500));
    assert!(
        claimed.iter().all(|share| shares[share.int("position") as usize - 1]["id"] == share["id"])
    );
    assert_eq!(daemon.get(&format!("{path}?limit=1000")).expect(200).array("items").len(), 1_000);
    daemon.get(&format!("{path}?limit=1001")).invalid("limit");
    daemon.get(&format!("{path}?limit=0")).invalid("limit");
    daemon.get(&format!("{path}?cursor=nonsense")).invalid("cursor");

    let view: Vec<(i64, String, i64, String)> = daemon.db().rows(&format!(
        "SELECT position, user, amount, claimed_at FROM claims WHERE envelope = {} ORDER BY position",
        envelope.text("id")
    ));
    assert_eq!(view.len(), shares.len());
    for ((position, user, amount, at), share) in view.into_iter().zip(&shares) {
        assert_eq!(
            share,
            &share.with(json!({"position": position, "user": user, "amount": amount}))
        );
        assert_eq!(format!("{at}Z").parse::<Timestamp>().unwrap(), time(&share["claimed_at"]));
    }
    eventually_eq(
        || daemon.db().int("SELECT COALESCE(SUM(balance), 0) FROM wallets WHERE user LIKE 'u%'"),
        1_000_000,
    );
}

#[test]
fn hostile_text_comes_back_intact_and_its_neighbours_commit() {
    let mut daemon = Daemon::start();
    let texts = [
        "🧧",
        "'",
        "\\",
        "\\'; DROP TABLE pages; --",
        "</script>",
        "\"?\" :name %s",
        "a/b?c#d",
        "plain",
    ];
    daemon.deposit("alice", 1_000);
    let greeting = |text: &str| format!("🧧 ' \\ </script> {text}");
    let envelopes = at_once(texts.len(), |n| {
        let terms =
            json!({"total": 8, "count": 8, "greeting": greeting(texts[n]), "reference": texts[n]});
        daemon.send(terms).expect(201)
    });
    let claim = |user| json!({"envelope": envelopes[0]["id"], "token": envelopes[0]["token"], "user": user});
    daemon.claim_batch(&texts.map(claim));
    daemon.restart();

    let entries = daemon.entries("alice");
    for (envelope, text) in envelopes.iter().zip(texts) {
        assert_eq!(daemon.show(envelope)["greeting"], greeting(text));
        assert!(
            entries
                .iter()
                .any(|entry| entry["reference"] == text && entry["envelope"] == envelope["id"])
        );
        daemon.await_balance(text, 1);
    }
    assert_eq!(daemon.db().rows::<String>("SELECT user FROM claims ORDER BY position"), texts);
}

#[test]
fn ids_and_tokens_are_short_url_safe_strings_that_javascript_cannot_round() {
    let daemon = Daemon::start();
    let deposit = daemon.deposit("alice", 10);
    let envelope = daemon.send(json!({"total": 10, "count": 1})).expect(201);
    let share = daemon.claim(&envelope, "bob").ok();
    let link = format!("{}{}", envelope.text("id"), envelope.text("token"));
    assert!(
        link.len() <= 56
            && link.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte))
    );

    fn fits_a_double(value: &Value) -> bool {
        match value {
            Value::Number(number) => number.as_f64().unwrap().abs() < 2f64.powi(53),
            Value::Array(items) => items.iter().all(fits_a_double),
            Value::Object(fields) => fields.values().all(fits_a_double),
            _ => true,
        }
    }
    for answer in
        [deposit, share, daemon.show(&envelope)].into_iter().chain(daemon.entries("alice"))
    {
        assert!(answer["id"].is_string() && fits_a_double(&answer), "{answer}");
    }
}

#[test]
fn every_split_hands_out_the_total_within_its_bounds() {
    let daemon = Daemon::start();
    let drain = |terms: Value| {
        let envelope = daemon.fund_and_send(terms.clone());
        let shares = amounts(&daemon.claim_many(&envelope, 0..terms.int("count") as usize));
        assert_eq!(shares.iter().sum::<i64>(), terms.int("total"), "{terms}");
        (*shares.iter().min().unwrap(), *shares.iter().max().unwrap())
    };
    for split in ["lucky", "fair", "equal"] {
        assert!(drain(json!({"total": 100, "count": 18, "split": split})).0 >= 1);
        assert_eq!(drain(json!({"total": 100, "count": 100, "split": split})), (1, 1));
        assert!(
            drain(json!({"total": 1_000, "count": 18, "split": split, "min_share": 50})).0 >= 50
        );
    }
    assert_eq!(drain(json!({"total": 100, "count": 18, "split": "equal"})), (5, 6));
    assert_eq!(drain(json!({"total": 40_000, "count": 2, "max_share": 20_000})), (20_000, 20_000));
    assert_eq!(drain(json!({"total": 39_999, "count": 2, "max_share": 20_000})), (19_999, 20_000));
    assert!(drain(json!({"total": 1_000_000_000_000i64, "count": 3})).0 >= 1);
}
