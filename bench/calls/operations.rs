//! Every call, as each interface spells it.

use hongbao::{
    client::NewOrder,
    domain::{Claim, Id},
};
use serde_json::{Value, json};

use crate::inputs::{Fresh, Inputs, LIMIT, NearlyFull, SENDER, SHOPPER, WINNER, encode};

pub struct Operation {
    pub name: String,
    /// With its query string.
    pub path: String,
    /// `None` for a GET.
    pub body: Option<Value>,
    pub frame: Frame,
    /// The command's arguments, if there is one.
    pub command: Option<String>,
    /// The Python client's method and its arguments. A last object holds the keyword arguments.
    pub python: Value,
}

/// How the binary protocol carries it.
pub enum Frame {
    Call,
    Claim(Id, Box<Claim>),
    Peek(Id, Box<Claim>),
    Order(Id, NewOrder),
}

/// The calls on a warm daemon. Their order matters: for example, a freeze comes before its thaw.
pub fn warm(inputs: &Inputs, fresh: &Fresh) -> Vec<Operation> {
    let lists = [
        sends(inputs, fresh),
        envelope("big", &inputs.big, fresh),
        envelope("huge", &inputs.huge, fresh),
        wallets(inputs, fresh),
        sales(&inputs.sale, fresh),
        coupons(inputs, fresh),
        searches(inputs, fresh),
        finance(fresh),
        admin(inputs, fresh),
    ];
    lists.into_iter().flatten().collect()
}

/// The first calls after a restart.
pub fn cold(inputs: &Inputs) -> Vec<Operation> {
    vec![
        show("cold: the big envelope", inputs.big.id),
        show("cold: the huge envelope", inputs.huge.id),
        show_sale("cold: the sale", inputs.sale.id),
    ]
}

fn sends(Inputs { invitation, recipients, .. }: &Inputs, fresh: &Fresh) -> Vec<Operation> {
    let terms = json!({"sender": SENDER, "total": 100, "count": 10});
    let top_up = json!({"add_total": 10, "add_count": 1});
    let send = |count| format!("send {SENDER} {count}minor {count}");
    let options: String = recipients.iter().map(|user| format!(" --recipient {user}")).collect();
    let to_recipients =
        json!({"sender": SENDER, "total": 10, "count": 10, "recipients": recipients});
    let (cancelled, invited) = (fresh.envelope, recipients.last().expect("there are some"));
    let (id, token, user) = (invitation.id, invitation.token, invited.clone());
    vec![
        post("send", "envelopes", terms.clone())
            .command(send(10))
            .python(json!(["send", SENDER, 100, 10])),
        post("send, a dry run", "envelopes?dry_run=true", terms)
            .command(send(10) + " --dry-run")
            .python(json!(["check_send", SENDER, 100, 10])),
        post("send to the recipients", "envelopes", to_recipients)
            .command(send(10) + &options)
            .python(json!(["send", SENDER, 10, 10, {"recipients": recipients}])),
        show("show that envelope", id),
        claim("claim as a recipient, again", &NearlyFull { id, token, taken: 0, user }, invited),
        post("top up", format!("envelopes/{cancelled}/amendments"), top_up.clone())
            .command(format!("amend {cancelled} --add-total 10minor --add-count 1"))
            .python(json!(["amend", cancelled, top_up])),
        post("cancel an envelope", format!("envelopes/{cancelled}/cancel"), json!({}))
            .command(format!("cancel {cancelled}"))
            .python(json!(["cancel", cancelled])),
    ]
}

fn envelope(size: &str, envelope: &NearlyFull, fresh: &Fresh) -> Vec<Operation> {
    let (NearlyFull { id, token, taken, user }, name) =
        (envelope, |what| format!("{size}: {what}"));
    let shares = |what, limit, after| {
        let cursor = format!("{id}-{after}");
        get(&name(what), format!("envelopes/{id}/claims?limit={limit}&cursor={cursor}"))
            .command(format!("show {id} --limit {limit} --cursor {cursor}"))
            .python(json!(["shares", id, {"limit": limit, "cursor": cursor}]))
    };
    let end = format!("{:.3}", jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24));
    let peek = json!({"user": fresh.user, "token": token});
    vec![
        post(&name("peek"), format!("envelopes/{id}/peek"), peek)
            .frame(Frame::Peek(*id, Claim::by(fresh.user.parse().unwrap(), *token).into()))
            .python(json!(["peek", id, token, fresh.user])),
        claim(&name("claim"), envelope, &fresh.user),
        claim(&name("claim again"), envelope, user),
        show(&name("show"), *id),
        post(&name("amend"), format!("envelopes/{id}/amendments"), json!({"expires_at": end}))
            .command(format!("amend {id} --expires-at {end}"))
            .python(json!(["amend", id, {"expires_at": end}])),
        get(&name("amendments"), format!("envelopes/{id}/amendments"))
            .command(format!("amendments {id}"))
            .python(json!(["amendments", id])),
        shares("1,000 shares", 1_000, 1),
        shares("the last page of shares", LIMIT, taken - LIMIT + 1),
        get(&name("one user's share"), format!("envelopes/{id}/claims/{}", encode(user)))
            .command(format!("show {id} --user {user}"))
            .python(json!(["shares_of", id, user])),
    ]
}

fn claim(name: &str, NearlyFull { id, token, .. }: &NearlyFull, user: &str) -> Operation {
    post(name, format!("envelopes/{id}/claims"), json!({"user": user, "token": token}))
        .frame(Frame::Claim(*id, Claim::by(user.parse().unwrap(), *token).into()))
        .command(format!("claim {id} {user} --token {token}"))
        .python(json!(["claim", id, token, user]))
}

fn show(name: &str, id: Id) -> Operation {
    get(name, format!("envelopes/{id}"))
        .command(format!("show {id}"))
        .python(json!(["envelope", id]))
}

fn wallets(inputs: &Inputs, Fresh { user, .. }: &Fresh) -> Vec<Operation> {
    let transfer = |verb, path| {
        post(verb, format!("users/{user}/{path}"), json!({"amount": 5}))
            .command(format!("{verb} {user} 5minor"))
            .python(json!([verb, user, 5]))
    };
    let entries = |name, options: Value| {
        get(name, format!("users/{}/entries?{}", encode(WINNER), query(&options)))
            .command(format!("history {WINNER}{}", flags(&options)))
            .python(json!(["entries", WINNER, options]))
    };
    let events = |name, options: Value| {
        get(name, format!("events?{}", query(&options))).python(json!(["events", options]))
    };
    let now = jiff::Timestamp::now();
    let [from, to] = [86_400, 2].map(|secs| now - jiff::SignedDuration::from_secs(secs));
    vec![
        transfer("deposit", "deposits"),
        transfer("withdraw", "withdrawals"),
        get("balance", format!("users/{}", encode(WINNER)))
            .command(format!("balance {WINNER}"))
            .python(json!(["wallet", WINNER])),
        entries("1,000 entries", json!({"limit": 1_000})),
        entries("entries of a kind that the user lacks", json!({"kind": "refund"})),
        entries(
            "the last page of entries",
            json!({"limit": LIMIT, "cursor": inputs.oldest_entries}),
        ),
        events("1,000 events", json!({"limit": 1_000, "cursor": inputs.oldest_entries - LIMIT})),
        events("the last page of events", json!({"limit": LIMIT, "cursor": inputs.newest_events})),
        entries("the day's entries", json!({"from": format!("{from:.3}")})).python(json!([
            "call",
            "GET",
            format!("/v1/users/{}/entries?from={from:.3}", encode(WINNER))
        ])),
        get("summary", format!("users/{}/summary", encode(WINNER)))
            .command(format!("summary {WINNER}"))
            .python(json!(["summary", WINNER])),
        get("the day's statement", format!("statement?from={from:.3}&to={to:.3}"))
            .command(format!("statement --from {from:.3} --to {to:.3}")),
        get("1,000 of all users' entries", format!("entries?from={from:.3}&limit=1000")),
        get("currency", "currency").python(json!(["currency"])),
    ]
}

fn sales(NearlyFull { id, token, taken, user }: &NearlyFull, fresh: &Fresh) -> Vec<Operation> {
    let (buyer, order, cancelled) = (&fresh.user, fresh.order, fresh.sale);
    let (sold, holders) = (fresh.sold_order, json!({"users": [buyer]}));
    let orders = |name, options: Value| {
        get(name, format!("sales/{id}/orders?{}", query(&options)))
            .command(format!("order list {id}{}", flags(&options)))
            .python(json!(["orders", id, options]))
    };
    let amend = |verb| {
        post(&format!("{verb} an order"), format!("sales/{id}/orders/{order}/{verb}"), json!({}))
            .command(format!("order {verb} {order}"))
            .python(json!([format!("{verb}_order"), order]))
    };
    vec![
        post("create a sale", "sales", json!({"stock": 1_000_000}))
            .command("sale create 1000000")
            .python(json!(["create_sale", 1_000_000])),
        show_sale("show the sale", *id),
        get("the sale's status", format!("sales/{id}/status")).python(json!(["sale_status", id])),
        post(
            "place an order",
            format!("sales/{id}/orders"),
            json!({"user": buyer, "token": token}),
        )
        .frame(Frame::Order(*id, NewOrder::by(buyer.parse().unwrap(), *token)))
        .command(format!("order place {id} {buyer} --token {token}"))
        .python(json!(["place_order", id, token, buyer])),
        get("show an order", format!("sales/{id}/orders/{order}"))
            .command(format!("order show {order}"))
            .python(json!(["order", order])),
        amend("extend"),
        amend("confirm"),
        orders("orders in a rare state", json!({"state": "confirmed"})),
        amend("cancel"),
        orders("one user's orders", json!({"user": user})),
        orders("the last page of orders", json!({"limit": LIMIT, "cursor": taken - LIMIT})),
        post("restock", format!("sales/{id}/amendments"), json!({"add_stock": 1}))
            .command(format!("sale amend {id} --add-stock 1"))
            .python(json!(["amend_sale", id, {"add_stock": 1}])),
        get("the sale's amendments", format!("sales/{id}/amendments"))
            .command(format!("amendments {id}"))
            .python(json!(["sale_amendments", id])),
        post("release a user's holds", format!("admin/sales/{id}/release-holds"), holders)
            .command(format!("admin release-holds {id} {buyer}"))
            .python(json!(["release_holds", id, [buyer]])),
        post("return", format!("sales/{cancelled}/orders/{sold}/returns"), json!({"quantity": 1}))
            .command(format!("order return {sold} 1"))
            .python(json!(["return_order", sold, 1])),
        post("cancel a sale", format!("sales/{cancelled}/cancel"), json!({}))
            .command(format!("sale cancel {cancelled}"))
            .python(json!(["cancel_sale", cancelled])),
    ]
}

fn show_sale(name: &str, id: Id) -> Operation {
    get(name, format!("sales/{id}")).command(format!("sale show {id}")).python(json!(["sale", id]))
}

fn coupons(Inputs { template, .. }: &Inputs, fresh: &Fresh) -> Vec<Operation> {
    let Fresh { redemption, holds: [to_confirm, to_cancel], coupon, .. } = fresh;
    let end_hold = |verb, hold| {
        post(&format!("{verb} a redemption"), format!("redemptions/{hold}/{verb}"), json!({}))
            .command(format!("coupon {verb} {hold}"))
            .python(json!([format!("{verb}_redemption"), hold]))
    };
    let checkout = json!({"user": SHOPPER, "merchant": "shop", "amount": 50});
    let redeem = format!("coupon redeem {SHOPPER} shop 50minor");
    vec![
        post("create a coupon template", "coupon-templates", json!({"valid_secs": 60}))
            .command("coupon template --valid-secs 60")
            .python(json!(["create_coupon_template", 60])),
        get("show a coupon template", format!("coupon-templates/{template}"))
            .python(json!(["coupon_template", template])),
        get("a page of coupons", format!("users/{}/coupons?limit={LIMIT}", encode(SHOPPER)))
            .command(format!("coupon list {SHOPPER} --limit {LIMIT}"))
            .python(json!(["coupons", SHOPPER, {"limit": LIMIT}])),
        get("show a coupon", format!("coupons/{coupon}"))
            .command(format!("coupon show {coupon}"))
            .python(json!(["coupon", coupon])),
        end_hold("confirm", to_confirm),
        end_hold("cancel", to_cancel),
        post("quote", "redemptions?dry_run=true", checkout.clone())
            .command(format!("{redeem} --dry-run"))
            .python(json!(["quote", SHOPPER, "shop", 50])),
        post("redeem", "redemptions", checkout)
            .command(redeem)
            .python(json!(["redeem", SHOPPER, "shop", 50])),
        get("show a redemption", format!("redemptions/{redemption}"))
            .command(format!("coupon redemption {redemption}"))
            .python(json!(["redemption", redemption])),
        post("refund", format!("redemptions/{redemption}/refunds"), json!({"amount": 1}))
            .command(format!("coupon refund {redemption} 1minor"))
            .python(json!(["refund_redemption", redemption, 1])),
    ]
}

fn searches(Inputs { big, huge, .. }: &Inputs, Fresh { user, .. }: &Fresh) -> Vec<Operation> {
    let find = |name, things: &str, filter: Value| {
        get(name, format!("{things}?{}", query(&filter)))
            .command(format!("find {things}{}", flags(&filter)))
            .python(json!([format!("find_{things}"), filter]))
    };
    let peek = |n| json!({"envelope": big.id, "token": big.token, "user": format!("reader-{n}")});
    vec![
        find("find by payment", "envelopes", json!({"payment_id": user})),
        find("find by reference", "envelopes", json!({"reference": user})),
        find("open envelopes", "envelopes", json!({"state": "open"})),
        find("large open envelopes", "envelopes", json!({"state": "open", "count_min": LIMIT})),
        find("open sales", "sales", json!({"state": "open"})),
        find("find a redemption", "redemptions", json!({"reference": user})),
        get("a user's orders in all sales", format!("users/{}/orders", encode(SHOPPER)))
            .command(format!("find orders {SHOPPER}"))
            .python(json!(["orders_of", SHOPPER])),
        get("pending shares", format!("users/{}/pending-shares", encode(&huge.user)))
            .command(format!("find pending {}", huge.user))
            .python(json!(["pending_shares", huge.user])),
        post("1,000 peeks", "peeks", json!({"peeks": Vec::from_iter((0..1_000).map(peek))})),
    ]
}

fn finance(Fresh { payout, .. }: &Fresh) -> Vec<Operation> {
    vec![
        post("report a payout", "payouts", json!({"items": [{"id": payout, "state": "failed"}]}))
            .command(format!("payout report failed {payout}")),
        get("failed payouts", "payouts?state=failed")
            .command("payout failed")
            .python(json!(["failed_payouts"])),
    ]
}

fn admin(Inputs { huge, last_blocks, .. }: &Inputs, Fresh { user, .. }: &Fresh) -> Vec<Operation> {
    let act = |verb, kind, subject: &str| {
        post(verb, format!("admin/{kind}/{subject}/{verb}"), json!({}))
            .command(format!("admin {verb} {subject}"))
    };
    let bots: Vec<_> = (0..LIMIT).map(|n| format!("a-bot-{n}")).collect();
    vec![
        act("freeze", "envelopes", &huge.id.to_string()),
        act("thaw", "envelopes", &huge.id.to_string()),
        act("block", "users", user),
        act("unblock", "users", user),
        post("block 100 users", "admin/blocks", json!({"users": bots}))
            .command(format!("admin block {}", bots.join(" ")))
            .python(json!(["block_many", bots])),
        act("pause", "classes", "sends"),
        act("resume", "classes", "sends"),
        get("the last page of blocks", format!("admin/blocks?limit={LIMIT}&cursor={last_blocks}"))
            .command(format!("admin blocks --limit {LIMIT} --cursor {last_blocks}")),
        get("settings", "admin/settings").command("admin settings"),
        get("hot spots", "admin/hot-spots").command("admin hot-spots"),
        get("the webhook's state", "admin/webhook"),
    ]
}

fn get(name: &str, path: impl AsRef<str>) -> Operation {
    let path = format!("/v1/{}", path.as_ref());
    let python = json!(["call", "GET", path]);
    Operation { name: name.into(), path, body: None, frame: Frame::Call, command: None, python }
}

fn post(name: &str, path: impl AsRef<str>, body: Value) -> Operation {
    let plain = get(name, path);
    Operation { python: json!(["call", "POST", plain.path, body, {}]), body: Some(body), ..plain }
}

impl Operation {
    fn frame(self, frame: Frame) -> Self {
        Self { frame, ..self }
    }

    fn command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    fn python(self, python: Value) -> Self {
        Self { python, ..self }
    }
}

fn query(options: &Value) -> String {
    serde_urlencoded::to_string(options).expect("the options are flat")
}

fn flags(options: &Value) -> String {
    let query = query(options);
    let pairs = form_urlencoded::parse(query.as_bytes());
    pairs.map(|(name, value)| format!(" --{} {value}", name.replace('_', "-"))).collect()
}
