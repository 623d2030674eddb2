//! Sales as a shop uses them: checkout, bad input, races and the guide.

use hongbao::{
    client::Client,
    domain::{self, Code, Purchase, SaleView},
};
use hongbao_protocol::frame;

use crate::support::*;

#[test]
fn an_order_is_held_extended_confirmed_and_returned() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 5, "per_user_limit": 3, "reference": "kettle"}));
    assert_eq!((sale.text("state"), sale.int("hold_secs")), ("open", 900));
    let fields = json!({"user": "小明 '\\", "quantity": 2, "reference": "🧧'\\</script>\u{0}"});
    let order = daemon.order_with(&sale, "cart", fields.clone()).expect(201);
    assert_eq!(order, order.with(fields.clone()).with(json!({"state": "held"})));
    assert_eq!(daemon.get(&order_path(&order, "")).expect(200), order);
    assert_eq!(daemon.stock(&sale), [3, 2, 0]);

    let extend = json!({"hold_secs": 3_600});
    let extended = daemon.post(&order_path(&order, "/extend"), extend).expect(200);
    assert!(extended.text("expires_at") > order.text("expires_at"));
    assert_eq!(daemon.amend(&order, "confirm").expect(200)["state"], "confirmed");
    assert_eq!(daemon.stock(&sale), [3, 0, 2]);
    let repeat = daemon.order_with(&sale, "cart", fields.clone());
    assert_eq!(repeat.header("Idempotent-Replayed"), Some("true"));
    assert_eq!(repeat.expect(201), order);

    let other = daemon.order(&sale, "bob").expect(201);
    let listed = |query: &str| daemon.list(&sale_path(&sale, &format!("/orders?limit=1&{query}")));
    assert_eq!(listed("").len(), 2);
    assert_eq!(listed("state=held"), std::slice::from_ref(&other));
    assert_eq!(listed(&format!("user={}", encode(fields.text("user"))))[0]["state"], "confirmed");

    assert_eq!(
        daemon.post(&sale_path(&sale, "/cancel"), Value::Null).expect(200)["state"],
        "cancelled"
    );
    daemon.order(&sale, "cat").refused(409, "cancelled");
    assert_eq!(daemon.amend(&order, "cancel").expect(200)["state"], "cancelled");
    daemon.amend(&order, "confirm").refused(409, "cancelled");
    daemon.amend(&other, "confirm").expect(200);
    assert_eq!(daemon.stock(&sale), [4, 0, 1]);
}

#[test]
fn a_sale_is_made_once_for_its_key() {
    let daemon = Daemon::start();
    let sales =
        at_once(5, |_| daemon.post_keyed("/v1/sales", "k", json!({"stock": 3})).expect(201));
    assert!(sales.iter().all(|sale| *sale == sales[0]));
    daemon.post_keyed("/v1/sales", "k", json!({"stock": 4})).refused(422, "idempotency_conflict");
    assert_eq!(daemon.db().int("SELECT COUNT(*) FROM envelopes"), 1);
}

#[test]
fn bad_input_gets_its_code_and_moves_no_stock() {
    let daemon = Daemon::start();
    for field in ["stock", "per_user_limit", "ttl_secs", "hold_secs", "release_per_sec"] {
        let fraction = (field != "release_per_sec").then(|| json!(1.5));
        for value in [json!(0), json!(-1), json!("2")].into_iter().chain(fraction) {
            daemon
                .create("/v1/sales", json!({"stock": 1}).with(json!({field: value})))
                .invalid(field);
        }
    }
    let [sale, other] =
        [(); 2].map(|()| daemon.open_sale(json!({"stock": 9, "per_user_limit": 2})));
    let [mine, theirs] = [&sale, &other]
        .map(|sale| daemon.order_with(sale, "k", json!({"user": "ann"})).expect(201));
    let order =
        |fields| daemon.order_with(&sale, &fresh_key(), json!({"user": "bob"}).with(fields));
    for quantity in [json!(0), json!(-1), json!(1.5), json!("1"), json!(1_u64 << 32)] {
        order(json!({"quantity": quantity})).invalid("quantity");
    }
    order(json!({"quantity": 3})).refused(409, "limit_reached");
    order(json!({"quantity": u32::MAX})).refused(409, "limit_reached");
    order(json!({"user": "ann", "quantity": 2})).refused(409, "limit_reached");
    order(json!({"token": other["token"]})).refused(403, "bad_token");
    order(json!({"token": "guess"})).refused(403, "bad_token");
    order(json!({"user": ""})).invalid("user");
    order(json!({"colour": "red"})).invalid("colour");
    let body = json!({"user": "ann", "token": sale["token"], "quantity": 2});
    daemon.post(&sale_path(&sale, "/orders"), body.clone()).invalid("Idempotency-Key");
    daemon.order_with(&sale, "k", body).refused(422, "idempotency_conflict");

    let misplaced = theirs.with(json!({"sale": sale["id"]}));
    daemon.get(&order_path(&misplaced, "")).refused(404, "not_found");
    for action in ["confirm", "extend", "cancel"] {
        daemon.amend(&misplaced, action).refused(404, "not_found");
    }
    daemon.post(&order_path(&mine, "/extend"), json!({"hold_secs": 0})).invalid("hold_secs");
    daemon.get(&sale_path(&sale, "/orders?state=lost")).invalid("state");

    let envelope = daemon.fund_and_send(json!({"total": 1, "count": 1}));
    daemon.order(&envelope, "bob").refused(404, "not_found");
    daemon.claim(&sale, "bob").refused(404, "not_found");
    let unmade = sale.text("id").parse::<u64>().unwrap() + (1 << 20);
    daemon.get(&format!("/v1/sales/{unmade}/status")).refused(404, "not_found");
    assert_eq!([daemon.stock(&sale), daemon.stock(&other)], [[8, 1, 0]; 2]);
}

#[test]
fn of_orders_for_three_and_two_with_a_stock_of_two_the_second_wins() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 2, "per_user_limit": 3}));
    let order =
        |n| daemon.order_with(&sale, "k", json!({"user": format!("u{n}"), "quantity": 3 - n}));
    let [three, two] = at_once(2, order).try_into().unwrap();
    three.refused(409, "sold_out");
    two.expect(201);
    let refused = daemon.order(&sale, "bob");
    assert_eq!((refused.code(), refused.header("Retry-After")), ("all_held", Some("5")));
}

#[test]
fn one_users_hundred_clicks_take_one_unit_and_leave_the_rest() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 100}));
    let click = |_| daemon.order_with(&sale, "cart", json!({"user": "ann"})).expect(201);
    let clicks = at_once(100, click);
    assert!(clicks.iter().all(|order| *order == clicks[0]));
    at_once(20, |_| daemon.order(&sale, "ann").refused(409, "limit_reached"));
    at_once(99, |n| daemon.order(&sale, &format!("u{n}")).expect(201));
    assert_eq!(daemon.stock(&sale), [0, 100, 0]);
}

#[test]
fn two_daemons_sell_the_stock_exactly_once() {
    let first = Daemon::start();
    let daemons = [&first, &first.sibling()];
    let sale = first.open_sale(json!({"stock": 7}));
    let replies = at_once(50, |n| daemons[n % 2].order(&sale, &format!("u{n}")));
    let count = |code| replies.iter().filter(|reply| reply.code() == code).count();
    assert_eq!((count(""), count("all_held")), (7, 43));
    eventually_eq(|| first.sale_events(&sale).len(), 7);
}

#[test]
fn an_order_placed_on_one_daemon_can_be_confirmed_on_another_at_once() {
    let first = Daemon::start();
    let second = first.sibling();
    let sale = first.open_sale(json!({"stock": 9}));
    for user in ["ann", "bob", "cat"] {
        second.stock(&sale);
        let order = first.order(&sale, user).expect(201);
        second.amend(&order, "confirm").expect(200);
        first.amend(&order, "cancel").expect(200);
        second.amend(&order, "confirm").refused(409, "cancelled");
        let next = first.order(&sale, user).expect(201);
        assert_eq!(second.get(&order_path(&next, "")).expect(200), next);
    }
}

#[test]
fn paced_stock_comes_out_no_faster_than_its_rate() {
    let daemon = Daemon::start();
    let sale =
        daemon.open_sale(json!({"stock": 10_000, "per_user_limit": 10_000, "release_per_sec": 2}));
    let order =
        |quantity| daemon.order_with(&sale, "k", json!({"user": "ann", "quantity": quantity}));
    let refused = order(10_000);
    assert_eq!((refused.code(), refused.header("Retry-After")), ("all_held", Some("1")));
    let held =
        eventually_some("the third batch", || Some(order(5)).filter(|reply| reply.status == 201));
    assert!(time(&held.body, "created_at") >= time(&sale, "starts_at").plus_secs(2));
}

#[tokio::test]
async fn the_order_frame_and_http_share_their_orders() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 2, "per_user_limit": 2}));
    let view: SaleView = serde_json::from_value(sale.clone()).unwrap();
    let client = Client::new([daemon.binary_address()], API_KEY);
    let order = async |token, user: &str, quantity| {
        let reference = "cart 7".parse().unwrap();
        let purchase =
            Purchase::new(token, user.parse().unwrap(), quantity, b"k", Some(&reference));
        let put =
            |out: &mut _, id| purchase.clone().map(|it| frame::put_order(out, id, view.id, &it));
        client.request(put).await.map_err(|error| error.code)
    };
    let token = view.token.unwrap();
    let Ok(domain::Reply::Hold { hold, .. }) = order(token, "ann", 2).await else {
        panic!("no hold")
    };
    assert_eq!(order(token, "ann", 2).await, Ok(domain::Reply::Hold { hold, replayed: true }));
    assert_eq!(order(token, "ann", 1).await, Err(Code::IdempotencyConflict));
    assert_eq!(order(token, "bob", 1).await, Err(Code::AllHeld));
    assert_eq!(order(domain::Token::default(), "bob", 1).await, Err(Code::BadToken));

    let fields = json!({"user": "ann", "quantity": 2, "reference": "cart 7"});
    let repeat = daemon.order_with(&sale, "k", fields).expect(201);
    assert_eq!(
        (repeat.text("id"), time(&repeat, "expires_at")),
        (&*hold.id.to_string(), hold.expires_at)
    );
    let confirmed = client.post::<Value>(&order_path(&repeat, "/confirm"), &json!({}), None).await;
    assert_eq!(confirmed.unwrap().value["state"], "confirmed");
}

#[test]
fn the_guides_examples_print_what_it_says() {
    Daemon::start().follow_guide(include_str!("../../docs/sales.md"));
}

pub fn time(object: &Value, field: &str) -> domain::Time {
    object.text(field).parse().unwrap()
}
