//! Requests that arrive together, at two daemons that know nothing of each other.

use crate::support::*;

fn two_daemons() -> [Daemon; 2] {
    let first = Daemon::start();
    [first.sibling(), first]
}

#[test]
fn a_hundred_clicks_by_one_user_take_one_share() {
    let daemons = two_daemons();
    let envelope = daemons[0].fund_and_send(json!({"total": 10_000, "count": 100}));
    let clicks = at_once(100, |n| daemons[n % 2].claim(&envelope, "eager"));
    assert!(clicks.iter().filter(|click| click.status == 201).count() <= 1);
    let share = clicks[0].clone().ok();
    assert!(clicks.iter().all(|click| click.body == share), "{clicks:?}");

    let others = at_once(99, |n| daemons[n % 2].claim(&envelope, &format!("u{n}")).ok());
    assert_eq!(share.int("amount") + amounts(&others).iter().sum::<i64>(), 10_000);
    daemons[0].claim(&envelope, "late").refused(409, "sold_out");
}

#[test]
fn the_last_share_has_one_winner_and_one_credit() {
    let daemons = two_daemons();
    for round in 1..=5 {
        let envelope = daemons[0].fund_and_send(json!({"total": 100, "count": 1}));
        let replies = at_once(50, |n| daemons[n % 2].claim(&envelope, &format!("u{n}")));
        let (winners, losers): (Vec<_>, Vec<_>) =
            replies.into_iter().partition(|reply| reply.status < 300);
        assert_eq!(winners.len(), 1, "{winners:?}");
        assert!(losers.iter().all(|reply| reply.code() == "sold_out"), "{losers:?}");
        assert_eq!(daemons[1].shares(&envelope), [winners[0].body.clone()]);
        eventually_eq(|| daemons[0].db().int("SELECT SUM(balance) FROM wallets"), 100 * round);
    }
}

#[test]
fn copies_of_one_keyed_request_are_applied_once() {
    let daemons = two_daemons();
    let requests = [
        ("/v1/users/alice/deposits", json!({"amount": 500}), 500),
        ("/v1/envelopes", json!({"sender": "alice", "total": 100, "count": 2}), 400),
        ("/v1/users/alice/withdrawals", json!({"amount": 50}), 350),
    ];
    for (path, body, balance) in requests {
        let answers =
            at_once(5, |n| daemons[n % 2].post_keyed(path, path, body.clone()).expect(201));
        assert!(answers.iter().all(|answer| answer == &answers[0]), "{answers:?}");
        assert_eq!(daemons[0].balance("alice"), balance);
    }
    assert_eq!(daemons[0].db().int("SELECT COUNT(*) FROM envelopes"), 1);
}

#[test]
fn sends_at_once_cannot_overdraw() {
    let daemons = two_daemons();
    daemons[0].deposit("alice", 5_000);
    let replies = at_once(6, |n| daemons[n % 2].send(json!({"total": 1_000, "count": 1})));
    let mut codes: Vec<_> = replies.iter().map(Reply::code).collect();
    codes.sort_unstable();
    assert_eq!(codes, ["", "", "", "", "", "insufficient_funds"]);
    assert_eq!(
        (daemons[0].balance("alice"), daemons[0].db().int("SELECT COUNT(*) FROM envelopes")),
        (0, 5)
    );
}

#[test]
fn a_cancel_among_claims_refunds_exactly_the_rest() {
    let daemons = two_daemons();
    let envelope = daemons[0].fund_and_send(json!({"total": 100_000, "count": 100}));
    let replies = at_once(40, |n| match n {
        20 | 21 => daemons[n % 2].cancel(&envelope),
        _ => daemons[n % 2].claim(&envelope, &format!("u{n}")),
    });
    assert!(replies.iter().all(|reply| matches!(reply.code(), "" | "cancelled")), "{replies:?}");
    let claimed: i64 = replies.iter().filter_map(|reply| reply.body["amount"].as_i64()).sum();
    assert_eq!(
        [replies[20].body.int("refunded"), replies[21].body.int("refunded")],
        [100_000 - claimed; 2]
    );
    daemons[0].await_balance("alice", 100_000 - claimed);
    eventually_eq(|| daemons[0].db().int("SELECT SUM(balance) FROM wallets"), 100_000);
}

#[test]
fn a_daemon_learns_what_another_has_done() {
    let daemons = two_daemons();
    let envelope = daemons[0].fund_and_send(json!({"total": 100, "count": 5}));
    assert_eq!(daemons[1].peek(&envelope, "bob")["status"], "available");
    let share = daemons[0].claim(&envelope, "bob").ok();
    eventually_eq(|| daemons[1].show(&envelope).int("claimed_count"), 1);
    assert_eq!(daemons[1].claim(&envelope, "bob").expect(200), share);
    daemons[0].cancel(&envelope).expect(200);
    daemons[1].claim(&envelope, "carol").refused(409, "cancelled");
}
