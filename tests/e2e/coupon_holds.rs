//! Coupons at a real checkout: holds, single use, limits for one bill, and each coupon's state.

use hongbao::domain::ShareId;

use crate::{
    amendments::time,
    sale_steering::{CRASHES, Crashable, assert_audit_passes},
    support::*,
};

/// Longer than any test.
const LONG_SECS: u32 = 3_000;

fn path_of(redemption: &Value, rest: &str) -> String {
    format!("/v1/redemptions/{}{rest}", redemption.text("id"))
}

/// Bob's one coupon of a new template.
#[track_caller]
fn win(api: &Api, terms: Value, amount: i64) -> Value {
    api.win_coupons("bob", &api.template(terms), amount, 1).remove(0)
}

#[track_caller]
fn hold(api: &Api, coupon: &Value, bill: i64, hold_secs: u32) -> Reply {
    api.redeem(json!({"amount": bill, "coupons": [coupon], "hold_secs": hold_secs}))
}

/// `action` is `confirm` or `cancel`.
#[track_caller]
fn end(api: &Api, redemption: &Value, action: &str) -> Reply {
    api.post(&path_of(redemption, &format!("/{action}")), Value::Null)
}

#[track_caller]
fn show(api: &Api, coupon: &Value) -> Value {
    api.get(&format!("/v1/coupons/{}", coupon.as_str().unwrap())).expect(200)
}

#[track_caller]
fn assert_coupon(api: &Api, coupon: &Value, state: &str, remaining: i64) {
    let shown = show(api, coupon);
    assert_eq!((shown.text("state"), shown.int("remaining")), (state, remaining));
}

#[test]
fn twenty_off_a_hundred_waits_for_the_card_and_only_a_whole_refund_restores_it() {
    let daemon = Daemon::start();
    let coupon = win(&daemon, json!({"min_spend": 100, "single_use": true}), 20);
    let declined = hold(&daemon, &coupon, 100, LONG_SECS).expect(201);
    assert_eq!(declined, declined.with(json!({"state": "held", "covered": 20, "due": 80})));
    assert_eq!(time(&declined, "expires_at"), time(&declined, "at").plus_secs(LONG_SECS));
    assert_coupon(&daemon, &coupon, "held", 20);
    assert_eq!(show(&daemon, &coupon)["held_by"], declined["id"]);
    hold(&daemon, &coupon, 100, LONG_SECS).refused(409, "limit_reached");
    assert_eq!(daemon.redeem(json!({"amount": 100})).expect(201)["covered"], 0);
    daemon.refund(&declined, 100).refused(409, "limit_reached");
    assert_audit_passes(&daemon);

    let cancelled = end(&daemon, &declined, "cancel").expect(200);
    assert_eq!(cancelled["state"], "cancelled");
    assert_coupon(&daemon, &coupon, "available", 20);
    assert!(daemon.entries("shop").is_empty());

    // Late calls for the first payment leave the second hold alone.
    let accepted = hold(&daemon, &coupon, 100, LONG_SECS).expect(201);
    assert_eq!(end(&daemon, &declined, "cancel").expect(200), cancelled);
    end(&daemon, &declined, "confirm").refused(409, "cancelled");
    daemon.refund(&declined, 100).refused(409, "cancelled");
    assert_eq!(show(&daemon, &coupon)["held_by"], accepted["id"]);
    let other_state = daemon.post(&path_of(&accepted, "/cancel"), json!({"if_state": "confirmed"}));
    assert_eq!(other_state.expect(200), accepted);

    let paid = end(&daemon, &accepted, "confirm").expect(200);
    assert_eq!(paid["state"], "confirmed");
    for action in ["confirm", "cancel"] {
        assert_eq!(end(&daemon, &accepted, action).expect(200), paid);
    }
    assert_coupon(&daemon, &coupon, "spent", 0);
    assert_eq!(movements(&daemon.entries("shop")), [("redemption", 20)]);

    let whole = daemon.refund(&paid, 100).expect(201);
    assert_eq!((whole.int("cash"), whole.int("expired")), (80, 0));
    assert_coupon(&daemon, &coupon, "available", 20);

    let again = hold(&daemon, &coupon, 100, LONG_SECS).expect(201);
    end(&daemon, &again, "confirm").expect(200);
    for returned in [10, 20] {
        let half = daemon.refund(&again, 50).expect(201);
        assert_eq!((half.int("cash"), half.int("expired")), (40, 10));
        assert_coupon(&daemon, &coupon, "spent", 0);
        daemon.await_balance("alice", returned);
        assert_eq!(daemon.balance("shop"), 20 - returned);
    }
    assert_audit_passes(&daemon);
}

#[test]
fn a_hold_lapses_with_nobody_asking_also_after_a_restart() {
    let mut daemon = Daemon::start();
    let coupon = win(&daemon, json!({}), 20);
    for is_restarted in [false, true] {
        let body = json!({
            "user": "bob", "merchant": "shop", "amount": 50, "coupons": [coupon], "hold_secs": 1,
        });
        let key = fresh_key();
        let held = daemon.post_keyed("/v1/redemptions", &key, body.clone()).expect(201);
        if is_restarted {
            daemon.restart();
        }
        eventually_eq(|| daemon.db().int("SELECT COUNT(held_by) FROM coupons"), 0);
        let lapsed = daemon.get(&path_of(&held, "")).expect(200);
        assert_eq!(lapsed["state"], "expired");
        end(&daemon, &held, "confirm").refused(409, "expired");
        assert_eq!(end(&daemon, &held, "cancel").expect(200), lapsed);
        assert_eq!(daemon.post_keyed("/v1/redemptions", &key, body).expect(201), held);
        assert_coupon(&daemon, &coupon, "available", 20);
    }
    assert_eq!(daemon.redeem(json!({"amount": 50})).expect(201)["covered"], 20);
    assert_audit_passes(&daemon);
}

#[test]
fn one_of_racing_holds_gets_the_coupon_and_a_confirm_and_a_cancel_agree_on_who_won() {
    let first = Daemon::start();
    let second = first.sibling();
    let apis = [&first.api, &second.api];
    let mut spent = 0;
    for (n, coupon) in
        first.win_coupons("bob", &first.template(json!({})), 10, 20).iter().enumerate()
    {
        let mut holds = at_once(2, |role| hold(apis[role], coupon, 10, LONG_SECS));
        holds.sort_by_key(|reply| reply.status);
        holds.remove(1).refused(409, "limit_reached");
        let held = holds.remove(0).expect(201);

        let ends = at_once(2, |role| end(apis[(n + role) % 2], &held, ["confirm", "cancel"][role]));
        let is_paid = ends[0].status == 200;
        assert!(is_paid || ends[0].code() == "cancelled", "{ends:?}");
        assert_eq!(ends[1].body["state"], if is_paid { "confirmed" } else { "cancelled" });
        assert_eq!(show(&first, coupon)["state"], if is_paid { "spent" } else { "available" });
        spent += 10 * i64::from(is_paid);
    }
    assert_eq!(first.balance("shop"), spent);
    first.await_coupon_books([200 - spent, spent, 0]);
    assert_audit_passes(&first);
}

#[test]
fn a_coupon_that_expires_while_held_still_pays_and_what_it_does_not_pay_goes_back() {
    let daemon = Daemon::start();
    let (brief, mut issued) = (json!({"valid_secs": 2}), 0);
    let [(paying, confirmed), (other, cancelled)] = [0, 1].map(|_| {
        eventually_some("a hold that comes before its coupon expires", || {
            let coupon = win(&daemon, brief.clone(), 100);
            issued += 100;
            let held = hold(&daemon, &coupon, 60, LONG_SECS);
            (held.code() != "expired").then(|| (coupon, held.expect(201)))
        })
    });
    // Once a later coupon has gone back, the sweep has passed over those that are held.
    win(&daemon, brief, 7);
    daemon.await_coupon_books([200, 0, issued - 193]);
    assert_coupon(&daemon, &paying, "held", 100);
    assert_audit_passes(&daemon);

    end(&daemon, &confirmed, "confirm").expect(200);
    end(&daemon, &cancelled, "cancel").expect(200);
    daemon.await_coupon_books([0, 60, issued - 53]);
    assert_coupon(&daemon, &other, "expired", 0);
    assert_eq!([daemon.balance("shop"), daemon.balance("alice")], [60, issued - 53]);
    assert_audit_passes(&daemon);
}

#[test]
fn the_rest_of_a_single_use_coupon_goes_to_its_sponsor_in_a_wallet_or_outside() {
    let daemon = Daemon::start();
    let template = daemon.template(json!({"single_use": true}));
    let built_in = daemon.win_coupons("bob", &template, 100, 1).remove(0);
    let terms = json!({"total": 100, "count": 1, "coupon_template": template, "payment_id": "pay"});
    let outside = daemon.claim(&daemon.send(terms).expect(201), "bob").ok()["coupon"].clone();

    let paid = daemon.redeem(json!({"amount": 70, "coupons": [built_in]})).expect(201);
    assert_eq!(paid["coupons"], json!([{"id": built_in, "amount": 70, "unused": 30}]));
    let held = hold(&daemon, &outside, 60, LONG_SECS).expect(201);
    let given_back = || {
        let events = daemon.list("/v1/events").into_iter();
        let fields =
            |it: Value| json!([it["user"], it["amount"], it["external"], it["payment_id"]]);
        events.filter(|it| it["kind"] == "coupon_expiry").map(fields).collect::<Vec<_>>()
    };
    let rests = [json!(["alice", 30, false, null]), json!(["alice", 40, true, "pay"])];
    eventually_eq(given_back, &rests[..1]);
    end(&daemon, &held, "confirm").expect(200);
    eventually_eq(given_back, &rests[..]);
    assert_eq!([daemon.balance("shop"), daemon.balance("alice")], [70, 30]);

    for (coupon, redemption, bill) in [(&built_in, &paid, 70), (&outside, &held, 60)] {
        assert_coupon(&daemon, coupon, "spent", 0);
        daemon.refund(redemption, bill).expect(201);
        assert_coupon(&daemon, coupon, "available", bill);
    }
    assert_eq!([daemon.balance("shop"), daemon.balance("alice")], [0, 30]);
    assert_audit_passes(&daemon);
}

#[test]
fn a_bill_takes_only_max_per_checkout_of_a_template() {
    let daemon = Daemon::start();
    let limited =
        daemon.win_coupons("bob", &daemon.template(json!({"max_per_checkout": 2})), 10, 5);
    win(&daemon, json!({"valid_secs": 9_000}), 7);
    daemon.await_coupons("bob", &[10, 10, 10, 10, 10, 7]);
    daemon.redeem(json!({"amount": 99, "coupons": limited[..3]})).invalid("max_per_checkout");
    for covered in [27, 20, 10] {
        assert_eq!(daemon.redeem(json!({"amount": 99})).expect(201)["covered"], covered);
    }
    assert_audit_passes(&daemon);
}

#[test]
fn a_coupon_ends_at_valid_until_unless_valid_secs_end_it_sooner() {
    let daemon = Daemon::start();
    daemon.deposit("alice", 1);
    let fixed_end = time(&daemon.entries("alice")[0], "at").plus_secs(5_000);
    let terms = |valid_secs: Value| json!({"valid_secs": valid_secs, "valid_until": fixed_end});
    let ends = [json!(null), json!(9_000), json!(1_000)]
        .map(|valid_secs| time(&show(&daemon, &win(&daemon, terms(valid_secs), 10)), "expires_at"));
    assert!(ends[..2] == [fixed_end; 2] && ends[2] < fixed_end, "{ends:?}");

    let template = daemon.template(terms(json!(null)));
    let starts_at = fixed_end.plus_secs(1);
    let late = json!({"total": 1, "count": 1, "coupon_template": template, "starts_at": starts_at});
    daemon.send(late).invalid("valid_until");
    assert_audit_passes(&daemon);
}

#[test]
fn bad_input_names_its_field_and_holds_nothing() {
    let daemon = Daemon::start();
    for (terms, field) in [
        (json!({}), "valid_until"),
        (json!({"valid_until": "2020-01-01T00:00:00Z"}), "valid_until"),
        (json!({"valid_until": "2200-01-01T00:00:00Z"}), "valid_until"),
        (json!({"valid_secs": 9, "max_per_checkout": 0}), "max_per_checkout"),
        (json!({"valid_secs": 9, "single_use": "yes"}), "single_use"),
    ] {
        daemon.create("/v1/coupon-templates", terms).invalid(field);
    }
    let coupon = win(&daemon, json!({}), 10);
    for hold_secs in [0, 31 * 86_400] {
        hold(&daemon, &coupon, 10, hold_secs).invalid("hold_secs");
    }
    daemon.get("/v1/users/bob/coupons?state=lost").invalid("state");
    let deposit = daemon.deposit("alice", 1);
    daemon.post(&path_of(&deposit, "/cancel"), json!({"if_state": "lost"})).invalid("if_state");
    for action in ["confirm", "cancel"] {
        end(&daemon, &deposit, action).refused(404, "not_found");
    }
    assert_coupon(&daemon, &coupon, "available", 10);
}

#[test]
fn each_coupon_is_in_the_list_of_its_state_on_pages_of_any_size() {
    let daemon = Daemon::start();
    let expired = daemon.win_coupons("bob", &daemon.template(json!({"valid_secs": 1})), 10, 3);
    let lasting = daemon.win_coupons("bob", &daemon.template(json!({})), 10, 9);
    let (available, held, spent) = (&lasting[..3], &lasting[3..6], &lasting[6..]);
    daemon.redeem(json!({"amount": 30, "coupons": held, "hold_secs": LONG_SECS})).expect(201);
    daemon.redeem(json!({"amount": 30, "coupons": spent})).expect(201);
    daemon.await_coupon_books([60, 30, 30]);

    let states =
        [("available", available), ("held", held), ("spent", spent), ("expired", &expired)];
    for (state, ids) in states {
        let shown: Vec<_> = ids.iter().map(|id| show(&daemon, id)).collect();
        assert!(shown.iter().all(|coupon| coupon["state"] == state), "{shown:?}");
        for limit in [1, 2, 100] {
            let path = format!("/v1/users/bob/coupons?state={state}&limit={limit}");
            assert_eq!(daemon.list(&path), shown);
        }
    }
    assert_eq!(daemon.coupons("bob"), daemon.list("/v1/users/bob/coupons?state=available"));
}

#[test]
fn a_coupon_is_shown_by_any_daemon_before_settlement_has_posted_it() {
    let daemon = Daemon::start();
    let other = daemon.sibling();
    let terms = json!({"total": 20, "count": 2, "split": "equal"});
    let envelope =
        daemon.fund_and_send(terms.with(json!({"coupon_template": daemon.template(json!({}))})));
    let mut settler = daemon.db().session();
    settler.execute("BEGIN; SELECT * FROM beacons WHERE id = 2 FOR UPDATE");

    let coupon = daemon.claim(&envelope, "bob").ok()["coupon"].clone();
    let shown = show(&other, &coupon);
    assert_eq!(shown, shown.with(json!({"user": "bob", "state": "available", "remaining": 10})));
    let unwon = coupon.as_str().unwrap().replace("-1", "-2");
    other.get(&format!("/v1/coupons/{unwon}")).refused(404, "not_found");
    assert!(daemon.db().int("SELECT COUNT(*) FROM outbox") > 0);
    settler.execute("COMMIT");
    eventually_eq(|| daemon.coupons("bob"), [shown]);

    let cash = daemon.claim(&daemon.fund_and_send(json!({"total": 5, "count": 1})), "bob").ok();
    daemon.get(&format!("/v1/coupons/{}", cash.text("id"))).refused(404, "not_found");
}

#[test]
fn the_scope_redeem_opens_checkouts_but_not_wallets_and_funds_includes_it() {
    let key = |it| format!("[[api_keys]]\nname = '{it}'\nkey = 'sesame-{it}'\nscopes = ['{it}']\n");
    let daemon = Setup::fresh().config(&["redeem", "funds", "claim"].map(key).concat()).start();
    let [till, bank, stranger] =
        ["redeem", "funds", "claim"].map(|scope| daemon.with_key(&format!("sesame-{scope}")));
    let coupon = win(&daemon, json!({}), 10);
    hold(&stranger, &coupon, 10, LONG_SECS).refused(403, "forbidden");
    for api in [&till, &bank] {
        end(api, &hold(api, &coupon, 10, LONG_SECS).expect(201), "cancel").expect(200);
        let held = hold(api, &coupon, 10, LONG_SECS).expect(201);
        for action in ["confirm", "cancel"] {
            end(&stranger, &held, action).refused(403, "forbidden");
        }
        end(api, &held, "confirm").expect(200);
        stranger.refund(&held, 10).refused(403, "forbidden");
        api.refund(&held, 10).expect(201);
    }
    for path in ["/v1/users/shop/deposits", "/v1/users/shop/withdrawals"] {
        till.create(path, json!({"amount": 1})).refused(403, "forbidden");
        bank.create(path, json!({"amount": 1})).expect(201);
    }
}

#[test]
fn the_audit_names_a_changed_held_by_or_state() {
    let mut daemon = Daemon::start();
    let coupons = [10, 20, 30].map(|amount| win(&daemon, json!({}), amount));
    let [held, cancelled, confirmed] =
        coupons.each_ref().map(|coupon| hold(&daemon, coupon, 99, LONG_SECS).expect(201));
    end(&daemon, &cancelled, "cancel").expect(200);
    end(&daemon, &confirmed, "confirm").expect(200);
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.db().await_folded();
    daemon.terminate();

    let envelope_of =
        |coupon: &Value| coupon.as_str().unwrap().parse::<ShareId>().unwrap().log.id();
    let envelopes = coupons.each_ref().map(|coupon| envelope_of(coupon).to_string());
    // Each script also sets `due_at` to match, so that only the comparison of the rows can tell.
    let coupon = |index: usize, change: &str| {
        let script = format!("UPDATE coupons SET {change} WHERE amount = {}", 10 * (index + 1));
        ("coupons", script, "envelope", envelopes[index].as_str())
    };
    let [held, cancelled, confirmed] = [&held, &cancelled, &confirmed].map(|it| it.text("id"));
    let state = |index: usize, change: &str| {
        let id = [held, cancelled, confirmed][index];
        let script = format!("UPDATE redemptions SET {change} WHERE id = {id}");
        ("redemptions", script, "order", id)
    };
    let held_again = state(1, "state = 0, due_at = expires_at").1;
    let cases = [
        coupon(0, "held_by = NULL, due_at = expires_at"),
        coupon(0, &format!("held_by = {cancelled}")),
        coupon(1, &format!("held_by = {held}, due_at = NULL")),
        state(0, "state = 1, due_at = NULL"),
        state(1, "state = 1"),
        state(2, "state = 2"),
        ("redemptions", held_again, "envelope", &envelopes[1]),
        state(0, "state = 2, due_at = NULL"),
    ];
    crate::audit::tamper(&daemon.setup, daemon.db(), &cases);
}

#[test]
fn a_hold_and_its_confirm_pay_once_if_the_daemon_or_the_database_is_killed() {
    let mut servers = Crashable::start();
    for (count, crash) in (1..).zip(CRASHES) {
        let coupon = win(&servers.daemon, json!({"single_use": true}), 100);
        let body = json!({
            "user": "bob", "merchant": "shop", "amount": 70, "coupons": [coupon],
            "hold_secs": LONG_SECS,
        });
        let held = servers.post(crash, "INTO redemptions", "/v1/redemptions", body).expect(201);
        assert_eq!(show(&servers.daemon, &coupon)["held_by"], held["id"]);
        let paid = servers.post(crash, "INTO redemptions", &path_of(&held, "/confirm"), json!({}));
        assert_eq!(paid.expect(200)["state"], "confirmed");

        let daemon = &servers.daemon;
        assert_coupon(daemon, &coupon, "spent", 0);
        assert_eq!(daemon.db().int("SELECT COUNT(*) FROM redemptions"), count);
        assert_eq!([daemon.balance("shop"), daemon.balance("alice")], [70 * count, 30 * count]);
        assert_audit_passes(daemon);
    }
}
