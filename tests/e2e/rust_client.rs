//! The Rust client, against real daemons.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use futures_util::future::join_all;
use hongbao::{
    client::{Client, Holders, InvalidWebhook, NewOrder, Options, Peek, each, verify_webhook},
    domain::{
        Amount, Checkout, Claim, Code, CouponState, EnvelopeFilter, EnvelopeView, ListOptions,
        MoneyKind, NewAmendment, NewBlocks, NewEnvelope, NewReturn, NewSaleAmendment, OrderState,
        PayoutReport, PayoutReports, PayoutState, SaleFilter, Share, Template, Text, Time, Token,
        Transfer, UserId,
    },
};
use tokio::runtime::Runtime;

use crate::support::*;

fn client_of(daemons: &[&Daemon], options: Options) -> Client {
    let addresses = daemons.iter().map(|daemon| daemon.binary_address());
    Client::with_options(addresses, API_KEY, Options { timeout: PATIENCE, ..options })
}

fn user(name: impl ToString) -> UserId {
    name.to_string().parse().unwrap()
}

fn text(text: &str) -> Text {
    text.parse().unwrap()
}

fn transfer(units: u64) -> Transfer {
    Transfer { amount: Amount::of(units), reference: None }
}

async fn send(client: &Client, total: u64, count: u64) -> EnvelopeView {
    client.deposit(&user("alice"), &transfer(total), None).await.unwrap();
    let envelope = NewEnvelope::new(user("alice"), Amount::of(total), count);
    client.send(&envelope, None).await.unwrap().value
}

fn worth(shares: &[Share]) -> Amount {
    shares.iter().map(|share| share.amount).sum()
}

#[tokio::test]
async fn a_crowd_larger_than_the_window_gets_every_share_once() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    let envelope = send(&client, 100_000, 6_000).await;
    let first = envelope.claim_by(user(0));
    assert_eq!(client.peek(envelope.id, &first).await, Ok(Peek::Available));

    let claims: Vec<_> = (0..6_010).map(|n| envelope.claim_by(user(n))).collect();
    let answers = join_all(claims.iter().map(|claim| client.claim(envelope.id, claim))).await;
    let mut shares = Vec::new();
    for (claim, answer) in claims.iter().zip(answers) {
        match answer {
            Ok(answer) => shares.push((claim, answer.value)),
            Err(error) => assert_eq!(error.code, Code::SoldOut),
        }
    }
    let (last, share) = shares[5_999];
    assert_eq!(client.peek(envelope.id, last).await, Ok(Peek::Claimed(share)));
    let shares: Vec<_> = shares.into_iter().map(|(_, share)| share).collect();
    assert_eq!((shares.len(), worth(&shares)), (6_000, envelope.terms.total));
}

#[tokio::test]
async fn a_statement_sums_what_many_claims_took() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    let envelope = send(&client, 100, 2).await;
    let stranger = Claim::by(user("eve"), Token::default());
    let claims = [envelope.claim_by(user("bob")), stranger].map(|claim| (envelope.id, claim));
    let results = client.claim_many(&claims).await;
    let won = results[0].as_ref().unwrap().value.amount.signed();
    assert_eq!(results[1].as_ref().unwrap_err().code, Code::BadToken);
    daemon.await_balance("bob", won);

    let sent_at = envelope.terms.created_at;
    let later = sent_at.plus_secs(86_400);
    let whole = client.statement(None, Some(later)).await.unwrap();
    let expected = (later, 100, won.into(), (100 - won).into());
    assert_eq!((whole.to, whole.funded, whole.claimed, whole.closing), expected);
    let before = client.statement(Some(Time(1)), Some(sent_at)).await.unwrap();
    assert_eq!((before.from, before.closing), (Time(1), 0));
}

#[tokio::test]
async fn a_refusal_keeps_its_code_and_what_it_names() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    let payment_id = Some("p1".parse().unwrap());
    let paid = NewEnvelope { payment_id, ..NewEnvelope::new(user("a/b?"), Amount::ONE, 1) };
    let first = client.send(&paid, Some("k1")).await.unwrap().value;
    assert!(client.send(&paid, Some("k1")).await.unwrap().replayed);
    let error = client.send(&paid, None).await.unwrap_err();
    assert_eq!((error.code, error.envelope), (Code::PaymentUsed, Some(first.id)));

    let stranger = Client::new([daemon.binary_address()], "wrong");
    assert_eq!(stranger.currency().await.unwrap_err().code, Code::Unauthorized);
}

#[tokio::test]
async fn an_amendment_applies_once_and_is_listed() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    let id = send(&client, 100, 2).await.id;
    daemon.deposit("alice", 50);
    let (add_total, release_per_sec) = (Some(Amount::of(50)), Some(100.into()));
    let changes =
        NewAmendment { add_total, add_count: Some(1), release_per_sec, ..Default::default() };
    let first = client.amend(id, &changes, Some("more")).await.unwrap().value;
    assert_eq!((first.terms.total, first.terms.count), (Amount::of(150), 3));
    assert!(client.amend(id, &changes, Some("more")).await.unwrap().replayed);
    let listed = client.amendments(id, &ListOptions::default()).await.unwrap().items;
    assert_eq!(listed.into_iter().map(|it| it.changes).collect::<Vec<_>>(), [changes]);
}

#[tokio::test]
async fn a_sale_is_amended_and_takes_its_stock_back() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    let terms = serde_json::from_value(json!({"stock": 9, "per_user_limit": 2})).unwrap();
    let sale = client.create_sale(&terms, None).await.unwrap().value;
    let changes = NewSaleAmendment { add_stock: Some(-3), ..Default::default() };
    assert_eq!(client.amend_sale(sale.id, &changes, None).await.unwrap().value.available, 6);
    let listed = client.sale_amendments(sale.id, &ListOptions::default()).await.unwrap();
    assert_eq!(listed.items[0].changes, changes);

    let place = async |name| {
        let order =
            NewOrder { user: user(name), token: sale.token.unwrap(), quantity: 2, reference: None };
        client.place_order(sale.id, &order, None).await.unwrap().value.id
    };
    let [paid, _, _] = [place("ann").await, place("bob").await, place("bot").await];
    client.confirm_order(paid).await.unwrap();
    let kept = client.cancel_order_if(paid, Some(OrderState::Held)).await.unwrap();
    assert_eq!(kept.state, OrderState::Confirmed);
    let one = NewReturn { quantity: 1, reference: None };
    assert_eq!(client.return_order(paid, &one, None).await.unwrap().value.returned, 1);

    let holders = Holders { users: vec![user("bob")] };
    assert_eq!(client.release_holds(sale.id, &holders).await.unwrap().released, 1);
    let blocks = NewBlocks { users: vec![user("bot")], release_holds: Some(true) };
    assert_eq!(client.block_many(&blocks).await.unwrap().items[0].user, user("bot"));
    assert_eq!(client.sale(sale.id).await.unwrap().available, 5);

    let (open, all) =
        (SaleFilter { reference: None, state: Some(sale.state) }, ListOptions::default());
    assert_eq!(client.find_sales(&open, &all).await.unwrap().items[0].id, sale.id);
    eventually_eq(|| daemon.get("/v1/users/ann/orders").expect(200).array("items").len(), 1);
    assert_eq!(client.orders_of(&user("ann"), &all).await.unwrap().items[0].id, paid);
}

#[tokio::test]
async fn a_coupon_is_held_given_back_and_spent() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    let template = Template { valid_secs: Some(3_600), ..Default::default() };
    let template = client.create_coupon_template(&template, None).await.unwrap().value;
    daemon.deposit("alice", 10);
    let terms = NewEnvelope::new(user("alice"), Amount::of(10), 1);
    let terms = NewEnvelope { coupon_template: Some(template.id), ..terms };
    let envelope = client.send(&terms, None).await.unwrap().value;
    let coupon = client.claim(envelope.id, &envelope.claim_by(user("bob"))).await.unwrap().value.id;
    let checkout = Checkout {
        user: user("bob"),
        merchant: user("shop"),
        amount: Amount::of(40),
        coupons: Some(vec![coupon]),
        reference: Some(text("bill")),
        hold_secs: Some(600),
    };

    let first = client.redeem(&checkout, None).await.unwrap().value.id;
    assert_eq!(client.coupon(coupon).await.unwrap().held_by, Some(first));
    assert_eq!(client.cancel_redemption(first).await.unwrap().state, OrderState::Cancelled);
    let second = client.redeem(&checkout, None).await.unwrap().value.id;
    assert_eq!(client.confirm_redemption(second).await.unwrap().state, OrderState::Confirmed);
    let (bob, all) = (user("bob"), ListOptions::default());
    let spent = client.coupons_in(&bob, Some(CouponState::Spent), &all).await.unwrap();
    assert_eq!(spent.items[0].id, coupon);
    let found = client.find_redemptions(checkout.reference, &all).await.unwrap().items;
    assert_eq!(found.iter().map(|it| it.id).collect::<Vec<_>>(), [second, first]);
}

#[tokio::test]
async fn an_outside_payment_is_followed_to_its_payout() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    let (bob, all, payment_id) = (user("bob"), ListOptions::default(), Some(text("p1")));
    let filter = EnvelopeFilter { payment_id: payment_id.clone(), ..Default::default() };
    let terms = NewEnvelope { payment_id, ..NewEnvelope::new(user("alice"), Amount::of(9), 1) };
    let envelope = client.send(&terms, None).await.unwrap().value;
    assert_eq!(client.find_envelopes(&filter, &all).await.unwrap().items[0].id, envelope.id);
    let claims = [bob, user("late")].map(|user| (envelope.id, envelope.claim_by(user)));
    let share = client.claim(envelope.id, &claims[0].1).await.unwrap().value;
    let peeks = client.peek_many(&claims).await;
    assert_eq!(peeks[0], Ok(Peek::Claimed(share)));
    assert_eq!(peeks[1].as_ref().unwrap_err().code, Code::SoldOut);

    let count = |path| daemon.get(path).expect(200).array("items").len();
    eventually_eq(|| ["/v1/users/bob/entries", "/v1/users/bob/pending-shares"].map(count), [1, 0]);
    assert!(client.pending_shares(&bob).await.unwrap().is_empty());
    let (start, money) = (Some(envelope.terms.created_at), Some(MoneyKind::External));
    assert_eq!(client.summary(&bob, start, None).await.unwrap().luckiest_count, 1);
    let won = client.entries_between(&bob, None, start, None, &all).await.unwrap().items;
    assert_eq!(won[0].sender, Some(user("alice")));
    let entries = client.all_entries(start, None, money, &all).await.unwrap().items;
    assert_eq!(entries.iter().map(|it| it.amount).collect::<Vec<_>>(), [-9, 9]);
    assert_eq!(client.statement_of(start, None, money).await.unwrap().funded, 9);

    let report = PayoutReport { id: text(&won[0].id), state: PayoutState::Failed, reason: None };
    let answer = client.report_payouts(&PayoutReports { items: vec![report] }).await.unwrap();
    assert_eq!(answer.results[0].state, Some(PayoutState::Failed));
    assert_eq!(client.failed_payouts(&all).await.unwrap().items[0].entry.user, bob);
}

#[tokio::test]
async fn calls_leave_a_frozen_daemon_for_one_that_answers() {
    let mut frozen = Daemon::start();
    let healthy = frozen.sibling();
    let attempt_timeout = std::time::Duration::from_secs(2);
    let client = client_of(&[&frozen, &healthy], Options { attempt_timeout, ..Options::default() });
    client.currency().await.unwrap();
    frozen.signal(Signal::STOP);
    let receipt = client.deposit(&user("bob"), &transfer(5), None).await.unwrap().value;
    assert_eq!(receipt.balance, 5);

    // It now reads the attempt that it was sent, whose key has been used.
    frozen.signal(Signal::CONT);
    frozen.terminate();
    assert_eq!(healthy.balance("bob"), 5);
}

#[test]
fn a_rolling_restart_under_load_fails_no_call() {
    const CALLERS: u64 = 64;
    let first = Daemon::start();
    let mut daemons = [first.sibling(), first];
    let (runtime, client) =
        (Runtime::new().unwrap(), client_of(&daemons.each_ref(), Options::default()));
    let envelope = runtime.block_on(send(&client, 1_000_000_000, 10_000_000));
    let load = Arc::new((AtomicU64::new(0), AtomicBool::new(false)));

    let caller = |_| {
        let (client, envelope, load) = (client.clone(), envelope.clone(), Arc::clone(&load));
        runtime.spawn(async move {
            let (calls, is_over) = &*load;
            let mut shares = Vec::new();
            while !is_over.load(Relaxed) {
                let number = calls.fetch_add(1, Relaxed);
                if number % 10 == 0 {
                    client.deposit(&user("bob"), &transfer(1), None).await.unwrap();
                } else {
                    let claim = envelope.claim_by(user(number));
                    shares.push(client.claim(envelope.id, &claim).await.unwrap().value);
                }
            }
            shares
        })
    };
    let callers: Vec<_> = (0..CALLERS).map(caller).collect();
    let await_traffic = || {
        let goal = load.0.load(Relaxed) + 5 * CALLERS;
        eventually("calls to go on", || load.0.load(Relaxed) > goal);
    };
    for index in [0, 1, 0, 1] {
        await_traffic();
        assert!(daemons[index].terminate().success());
        await_traffic();
        daemons[index].restart();
    }
    load.1.store(true, Relaxed);

    let shares: Vec<_> =
        runtime.block_on(join_all(callers)).into_iter().flat_map(Result::unwrap).collect();
    let stored = || {
        let stored = runtime.block_on(client.envelope(envelope.id)).unwrap();
        (stored.claimed_count, stored.claimed_amount)
    };
    eventually_eq(stored, (shares.len() as u64, worth(&shares)));
    assert_eq!(daemons[0].balance("bob") as u64, load.0.load(Relaxed).div_ceil(10));
}

#[tokio::test]
async fn the_feed_is_read_up_to_its_newest_event() {
    let daemon = Daemon::start();
    let client = client_of(&[&daemon], Options::default());
    for units in 1..=3 {
        client.deposit(&user("alice"), &transfer(units), None).await.unwrap();
    }
    let first = ListOptions { limit: Some(2), cursor: None };
    let (mut events, mut amounts) = (each(first, async |page| client.events(&page).await), vec![]);
    while let Some(event) = events.next().await.unwrap() {
        amounts.push(event["amount"].as_u64().unwrap());
    }
    assert_eq!(amounts, [1, 2, 3]);
}

#[test]
fn a_webhook_that_the_reference_library_signed_is_accepted() {
    let (secret, body) = ("whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX", br#"{"items":[{"id":"7"}]}"#);
    let now = jiff::Timestamp::now().as_second();
    let signature = standardwebhooks::Webhook::new(secret).unwrap().sign("m", now, body).unwrap();
    let headers = [("id", "m".into()), ("timestamp", now.to_string()), ("signature", signature)];
    let headers =
        http::HeaderMap::from_iter(headers.map(|(name, value)| {
            (format!("webhook-{name}").parse().unwrap(), value.parse().unwrap())
        }));
    assert_eq!(verify_webhook(secret, &headers, body).unwrap()[0]["id"], "7");
    assert_eq!(verify_webhook("", &headers, body), Err(InvalidWebhook::Secret));
}
