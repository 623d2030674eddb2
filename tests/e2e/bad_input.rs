//! Each wrong request gets an error that names its cause, costs nothing, and disturbs no other.

use crate::support::*;

#[test]
fn impossible_terms_name_their_field_and_debit_nothing() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let too_far = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(91 * 24);
    let cases = [
        ("count", json!({"total": 10, "count": 15})),
        ("total", json!({"total": 19.9})),
        ("total", json!({"total": "1990"})),
        ("total", json!({"total": 0})),
        ("total", json!({"total": -1})),
        ("total", json!({"total": 1u64 << 63})),
        ("total", json!({"total": 1_000_000_000_000_001u64})),
        ("total", json!({"total": null})),
        ("count", json!({"count": 0})),
        ("count", json!({"count": 1u64 << 32})),
        ("sender", json!({"sender": ""})),
        ("sender", json!({"sender": "x".repeat(65)})),
        ("sender", json!({"sender": "红".repeat(22)})),
        ("sender", json!({"sender": "a\nb"})),
        ("sender", json!({"sender": 7})),
        ("split", json!({"split": "random"})),
        ("min_share", json!({"min_share": 51})),
        ("min_share", json!({"min_share": 0})),
        (
            "min_share",
            json!({"count": 100_000, "total": 100_000, "min_share": 1_000_000_000_000_000u64}),
        ),
        ("max_share", json!({"max_share": 49})),
        ("max_share", json!({"max_share": 90, "split": "fair"})),
        ("greeting", json!({"greeting": "x".repeat(257)})),
        ("ttl_secs", json!({"ttl_secs": 0})),
        ("ttl_secs", json!({"ttl_secs": 91 * 86_400})),
        ("starts_at", json!({"starts_at": "tomorrow"})),
        ("starts_at", json!({"starts_at": "2030-01-01T00:00:00"})),
        ("starts_at", json!({"starts_at": too_far.to_string()})),
        ("recipients", json!({"recipients": []})),
        ("recipients", json!({"recipients": ["bob", ""]})),
        (
            "recipients",
            json!({"recipients": (0..2_001).map(|n| n.to_string()).collect::<Vec<_>>()}),
        ),
        ("colour", json!({"colour": "red"})),
    ];
    for (field, terms) in cases {
        daemon.send(json!({"total": 100, "count": 2}).with(terms)).invalid(field);
    }
    daemon.send(json!({"total": 100})).invalid("count");
    assert_eq!(
        (daemon.balance("alice"), daemon.db().int("SELECT COUNT(*) FROM envelopes")),
        (1_000, 0)
    );

    let absent = json!({"split": null, "min_share": null, "starts_at": null, "recipients": null, "reference": null});
    daemon.send(absent.with(json!({"total": 100, "count": 2}))).expect(201);
}

#[test]
fn a_wrong_key_id_token_or_user_is_a_coded_problem() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 2}));
    let nearly_right = [&API_KEY[1..], &format!("{API_KEY}x"), &API_KEY.to_uppercase()]
        .map(|key| daemon.with_key(key));
    for stranger in nearly_right.into_iter().chain([daemon.without_key()]) {
        let reply = stranger.claim(&envelope, "bob");
        assert_eq!(reply.header("Content-Type"), Some("application/problem+json"));
        assert!(
            reply
                .header("WWW-Authenticate")
                .is_some_and(|challenge| challenge.starts_with("Bearer"))
        );
        assert_eq!(reply.refused(401, "unauthorized")["status"], 401);
    }

    let token = envelope.text("token");
    for wrong in ["", "x", &token[1..], &format!("{token}A"), &"A".repeat(token.len()), "🧧"] {
        daemon
            .claim_with(&envelope, json!({"user": "bob", "token": wrong}))
            .refused(403, "bad_token");
    }
    daemon.claim_with(&envelope, json!({"user": "bob", "token": null})).invalid("token");
    daemon.claim(&envelope, "").invalid("user");
    daemon.claim(&envelope, "bell\u{7}").invalid("user");
    daemon.get("/v1/users/%FF").invalid("user");
    daemon.get("/v1/users/a%00b").invalid("user");
    daemon.create("/v1/users/bob/deposits", json!({"amount": -5})).invalid("amount");
    daemon
        .create("/v1/envelopes?dryrun=true", json!({"sender": "alice", "total": 1, "count": 1}))
        .invalid("dryrun");

    let neighbour = (envelope.text("id").parse::<u64>().unwrap() + (1 << 12)).to_string();
    for id in [&neighbour, "0", "64", "abc", "-1", "18446744073709551615", "99999999999999999999"] {
        daemon.get(&format!("/v1/envelopes/{id}")).refused(404, "not_found");
        daemon.cancel(&json!({"id": id})).refused(404, "not_found");
    }
    daemon.get("/v1/nothing").refused(404, "not_found");
    assert_eq!(daemon.show(&envelope)["claimed_count"], 0);
    assert!(!daemon.log().contains(&API_KEY[1..]) && !daemon.log().contains(SECRET));
}

#[test]
fn a_malformed_or_oversized_body_is_refused() {
    let daemon = Daemon::start();
    let deposit = |body: &[u8]| {
        daemon.request("POST", "/v1/users/bob/deposits", &[("Idempotency-Key", "k")], body)
    };
    let nested =
        format!(r#"{{"amount": 1, "reference": {}{}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    let bodies: [&[u8]; 10] = [
        b"",
        b"{",
        b"null",
        b"[5]",
        b"amount=5",
        br#"{"amount": 5} {"amount": 5}"#,
        br#"{"amount": 5, "amount": 6}"#,
        br#"{"amount": 5, "reference": "\ud800"}"#,
        b"{\"amount\": 5, \"reference\": \"\xff\"}",
        nested.as_bytes(),
    ];
    for body in bodies {
        let reply = deposit(body);
        assert_eq!(
            reply.code(),
            "invalid_request",
            "{:.60}: {reply:?}",
            String::from_utf8_lossy(body)
        );
    }

    let head = request_head(
        "POST",
        "/v1/users/bob/deposits",
        &["Idempotency-Key: k", "Content-Length: 1000000000"],
    );
    RawConnection::open(&daemon.address).write(head).reply().refused(413, "too_large");
    assert_eq!(deposit(br#"{"amount": 5}"#).expect(201)["balance"], 5);
}

#[test]
fn garbage_closes_only_its_own_connection() {
    let daemon = Daemon::start();
    let request = request_head("GET", "/v1/users/bob", &[]);
    let mut bystander = RawConnection::open(&daemon.address);
    bystander.write(&request[..20]);

    let ambiguous = request_head("POST", "/v1/claims", &["Content-Length: 2", "Content-Length: 3"]);
    for garbage in
        [&[0xff; 64][..], b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03", ambiguous.as_bytes()]
    {
        for address in [&daemon.address, daemon.binary_address(), &daemon.admin.address] {
            RawConnection::open(address).write(garbage).await_close();
        }
    }
    bystander.write(&request[20..]).reply().expect(200);
}
