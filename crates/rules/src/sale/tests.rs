//! The sale machine as tables of request and outcome, on a clock in seconds from the start.

use std::{fmt::Write, sync::Arc};

use hongbao_types::{
    Id, Kind, NewReturn, NewSale, OrderFilter, Paging, Purchase, Reply, Time, Token, to_json,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{LAPSES_MAX, Sale};
use crate::{
    engine::{
        AmendSale, Command, OrderChange, SaleCommand,
        machine::{Draft, Machine, MachineContext, Verdict},
    },
    format::{BadPage, Keyring, Record},
};

const START: Time = Time(1_800_000_000_000);

/// A sale, and a copy of it that knows only the pages.
struct Shop {
    sale: Sale,
    replica: Sale,
    draft: Draft,
    keys: Keyring,
}

impl Shop {
    /// Holds last 10 seconds and the sale 100, unless `terms` say otherwise.
    fn new(terms: Value) -> Self {
        let mut new: NewSale = serde_json::from_value(terms).unwrap();
        new.starts_at = Some(START);
        new.hold_secs.get_or_insert(10);
        new.ttl_secs.get_or_insert(100);
        let terms = Arc::new(new.terms(at(-60.0)).unwrap());
        let [sale, replica] =
            [(); 2].map(|()| Sale::new(Id::new(START, 0, Kind::Sale, 1), terms.clone()));
        assert_eq!(Record::Sale(terms).first_row(), Some(sale.row()));
        Self { sale, replica, draft: Draft::default(), keys: Keyring::new("a secret", []) }
    }

    fn decide(&mut self, asked_at: Time, now: Time, request: &str) -> Verdict {
        let (keys, rng, draft) = (&self.keys, &mut StdRng::seed_from_u64(0), &mut self.draft);
        self.sale.decide(
            &command(request),
            &mut MachineContext {
                seat: 0,
                now,
                asked_at,
                has_fresh_terms: true,
                keys,
                controls: &Default::default(),
                rng,
                draft,
                memory: &mut Default::default(),
            },
        )
    }

    fn reply(&mut self, secs: f64, request: &str) -> Reply {
        match self.decide(at(secs), at(secs), request) {
            Verdict::Immediate(reply) | Verdict::IfRecent(reply) | Verdict::IfLatest(reply) => {
                reply
            }
            Verdict::NeedsOtherParts => unreachable!("a sale has no parts"),
        }
    }

    /// Stores the page, and returns the number of its events.
    fn commit(&mut self) -> usize {
        let Draft { records, events, .. } = std::mem::take(&mut self.draft);
        for record in serde_json::from_slice::<Vec<Record>>(&to_json(&records)).unwrap() {
            self.replica.apply(&record).unwrap();
        }
        self.sale.commit();
        self.replica.commit();
        assert_eq!(self.sale.row(), self.replica.row());
        events
    }

    fn roll_back(&mut self) {
        self.draft = Draft::default();
        self.sale.roll_back();
    }

    /// Each row is decided, rolled back, decided to the same outcome, and committed.
    #[track_caller]
    fn run(mut self, table: &[(f64, &str, &str)]) -> Self {
        for &(secs, request, expected) in table {
            assert_eq!(outcome(self.reply(secs, request)), expected, "{request} at {secs}");
            self.roll_back();
            assert_eq!(outcome(self.reply(secs, request)), expected, "{request} again at {secs}");
            self.commit();
        }
        self
    }
}

fn at(secs: f64) -> Time {
    Time(START.0 + (secs * 1000.0).round() as i64)
}

fn command(request: &str) -> Command {
    let words: Vec<&str> = request.split(' ').collect();
    let int = |word: &str| word.parse::<u32>().unwrap();
    let change = |number, how| Command::Sale(SaleCommand::ChangeOrder(int(number), how));
    match words[..] {
        ["order", user, key, quantity, ref reference @ ..] => {
            let reference = reference.first().map(|text| text.parse().unwrap());
            let (token, user) = (Token::default(), user.parse().unwrap());
            let purchase =
                Purchase::new(token, user, int(quantity), key.as_bytes(), reference.as_ref());
            Command::Purchase(purchase.unwrap())
        }
        ["confirm", number] => change(number, OrderChange::Confirm),
        ["cancel", number] => change(number, OrderChange::Cancel { if_state: None }),
        ["extend", number, secs] => {
            change(number, OrderChange::Extend { hold_secs: Some(int(secs)) })
        }
        ["return", order, key, quantity] => Command::Sale(SaleCommand::Return {
            order: int(order),
            key: int(key).into(),
            request: Box::new(NewReturn { quantity: int(quantity), reference: None }),
        }),
        ["amend", key, field, value] => {
            let changes = serde_json::from_str(&format!(r#"{{"{field}": {value}}}"#)).unwrap();
            let (key, key_name) = (int(key).into(), String::new());
            let request = AmendSale { key, key_name, changes, stock_max: u64::MAX };
            Command::Sale(SaleCommand::Amend(Box::new(request)))
        }
        ["get", number] => Command::Sale(SaleCommand::Order(int(number))),
        ["list", user, state, limit, cursor] => Command::Sale(SaleCommand::Orders(
            OrderFilter {
                user: (user != "*").then(|| user.parse().unwrap()),
                state: serde_json::from_value(json!(state)).ok(),
            },
            Paging { limit: int(limit) as usize, cursor: cursor.parse().ok() },
        )),
        ["show"] => Command::Sale(SaleCommand::Show),
        ["status"] => Command::Sale(SaleCommand::Status),
        ["close"] => Command::Sale(SaleCommand::Cancel),
        ["sweep"] => Command::Sweep,
        ["freeze"] => Command::Freeze(true),
        ["thaw"] => Command::Freeze(false),
        _ => panic!("no such request: {request}"),
    }
}

/// A sale reads `STATE available/held/sold`, and a list as its numbers and any cursor.
fn outcome(reply: Reply) -> String {
    let secs = |time: Time| (time.0 - START.0) as f64 / 1000.0;
    let document = match reply {
        Reply::Hold { hold, replayed } => {
            let again = if replayed { " again" } else { "" };
            return format!("#{} until {}{again}", hold.id.number, secs(hold.expires_at));
        }
        Reply::Refused(refusal) if refusal.retry_after_secs > 0 => {
            return format!("{} for {}", refusal.code, refusal.retry_after_secs);
        }
        Reply::Refused(refusal) => return format!("{}!", refusal.code),
        Reply::Document(document) => document,
        _ => return "done".into(),
    };
    let body: Value = serde_json::from_slice(&document.body).unwrap();
    let text = |name: &str| body[name].as_str().unwrap_or_default();
    let token = if body["token"].is_null() { " without token" } else { "" };
    if let Some(items) = body["items"].as_array() {
        let mut list = String::new();
        for item in items {
            write!(list, "{} ", item["id"].as_str().unwrap().split_once('-').unwrap().1).unwrap();
        }
        list + "| " + body["next"].as_str().and_then(|next| next.split('.').next()).unwrap_or("end")
    } else if body["now"].is_string() {
        format!("{}{token}, cached {}", text("state"), document.max_age_secs)
    } else if body["stock"].is_number() {
        format!("{} {}/{}/{}{token}", text("state"), body["available"], body["held"], body["sold"])
    } else if text("state") == "held" {
        format!("held until {}", secs(text("expires_at").parse().unwrap()))
    } else {
        text("state").into()
    }
}

#[test]
fn stock_is_held_then_sold_and_returned_stock_is_sold_again() {
    Shop::new(json!({"stock": 2, "per_user_limit": 3})).run(&[
        (0.0, "order ann a 3", "sold_out!"),
        (0.0, "order bob a 2", "#1 until 10"),
        (1.0, "order ann a 1", "all_held for 5"),
        (8.5, "order ann a 1", "all_held for 2"),
        (9.999, "show", "open 0/2/0"),
        (10.0, "order ann a 1", "#2 until 20"),
        (10.0, "order cat a 1", "#3 until 20"),
        (11.0, "confirm 2", "confirmed"),
        (11.0, "order dan a 2", "sold_out!"),
        (11.0, "order dan a 1", "all_held for 5"),
        (12.0, "confirm 3", "confirmed"),
        (50.0, "show", "finished 0/0/2"),
        (50.0, "order dan a 1", "sold_out!"),
        (51.0, "cancel 3", "cancelled"),
        (51.0, "show", "open 1/0/1"),
        (51.0, "order dan a 1", "#4 until 61"),
    ]);
}

#[test]
fn a_users_limit_counts_what_is_held_or_confirmed() {
    Shop::new(json!({"stock": 100, "per_user_limit": 3})).run(&[
        (0.0, "order ann a 4", "limit_reached!"),
        (0.0, "order ann a 2", "#1 until 10"),
        (1.0, "order ann b 2", "limit_reached!"),
        (1.0, "order ann b 1", "#2 until 11"),
        (1.0, "order Ann b 3", "#3 until 11"),
        (2.0, "confirm 2", "confirmed"),
        (9.0, "order ann c 1", "limit_reached!"),
        (10.0, "order ann c 2", "#4 until 20"),
        (12.0, "order ann d 1", "limit_reached!"),
        (12.0, "cancel 2", "cancelled"),
        (12.0, "order ann d 1", "#5 until 22"),
        (12.0, "show", "open 97/3/0"),
    ]);
}

#[test]
fn a_key_gives_its_first_answer_for_ever_and_belongs_to_its_user() {
    Shop::new(json!({"stock": 9, "per_user_limit": 9})).run(&[
        (0.0, "order ann a 1 cart-1", "#1 until 10"),
        (1.0, "order ann b 1", "#2 until 11"),
        (1.0, "order bob a 1", "#3 until 11"),
        (2.0, "order ann a 2 cart-1", "idempotency_conflict!"),
        (2.0, "order ann a 1", "idempotency_conflict!"),
        (2.0, "order ann b 1 cart-2", "idempotency_conflict!"),
        (3.0, "extend 1 60", "held until 63"),
        (4.0, "order ann a 1 cart-1", "#1 until 10 again"),
        (200.0, "order ann b 1", "#2 until 11 again"),
        (200.0, "show", "expired 9/0/0"),
    ]);
}

#[test]
fn an_order_is_confirmed_or_released_and_never_both() {
    Shop::new(json!({"stock": 9})).run(&[
        (0.0, "order ann a 1", "#1 until 10"),
        (0.0, "order bob a 1", "#2 until 10"),
        (0.0, "order cat a 1", "#3 until 10"),
        (0.0, "order dan a 1", "#4 until 10"),
        (1.0, "cancel 3", "cancelled"),
        (1.0, "cancel 3", "cancelled"),
        (1.0, "confirm 3", "cancelled!"),
        (1.0, "extend 3 60", "cancelled!"),
        (1.0, "extend 4 5", "held until 10"),
        (9.0, "extend 4 5", "held until 14"),
        (9.999, "confirm 1", "confirmed"),
        (10.0, "confirm 2", "expired!"),
        (10.0, "extend 2 60", "expired!"),
        (10.0, "cancel 2", "expired"),
        (11.0, "confirm 1", "confirmed"),
        (11.0, "extend 1 60", "confirmed"),
        (13.0, "get 4", "held until 14"),
        (14.0, "get 4", "expired"),
        (13.0, "confirm 4", "expired!"),
        (14.0, "get 0", "not_found!"),
        (14.0, "confirm 5", "not_found!"),
        (14.0, "show", "open 8/0/1"),
    ]);
}

#[test]
fn nothing_shows_the_token_or_outlives_a_cache_before_the_start() {
    Shop::new(json!({"stock": 1})).run(&[
        (-30.0, "show", "scheduled 1/0/0 without token"),
        (-30.0, "order ann a 1", "not_started for 30"),
        (-3.001, "status", "scheduled without token, cached 1"),
        (-3.0, "status", "scheduled without token, cached 0"),
        (-0.001, "status", "scheduled without token, cached 0"),
        (0.0, "status", "open, cached 1"),
        (100.0, "status", "expired, cached 1"),
    ]);
    Shop::new(json!({"stock": 1})).run(&[(-30.0, "close", "cancelled 1/0/0 without token")]);
}

#[test]
fn holds_outlive_the_end_or_the_cancelling_of_their_sale() {
    for (request, state) in [("close", "cancelled"), ("sweep", "expired")] {
        let mut shop = Shop::new(json!({"stock": 3})).run(&[
            (95.0, "order ann a 1", "#1 until 105"),
            (96.0, "order bob a 1", "#2 until 106"),
        ]);
        assert_eq!(shop.sale.row().due_at, Some(at(100.0)));
        shop.reply(if request == "close" { 97.0 } else { 100.0 }, request);
        shop.commit();
        assert_eq!(shop.sale.row().due_at, Some(at(105.0)));
        let shop = shop.run(&[
            (101.0, "order cat a 1", &format!("{state}!")),
            (101.0, "confirm 1", "confirmed"),
            (106.0, "sweep", "done"),
            (106.0, "close", &format!("{state} 2/0/1")),
        ]);
        assert_eq!((shop.sale.row().due_at, shop.sale.row().count), (None, 2));
    }
}

#[test]
fn stock_comes_out_in_paced_batches() {
    Shop::new(json!({"stock": 5, "release_per_sec": 2, "per_user_limit": 5})).run(&[
        (0.0, "order ann a 3", "all_held for 1"),
        (0.0, "order ann a 2", "#1 until 10"),
        (0.999, "order bob a 1", "all_held for 1"),
        (1.0, "order bob a 2", "#2 until 11"),
        (1.0, "order cat a 1", "all_held for 1"),
        (1.0, "cancel 1", "cancelled"),
        (1.0, "order cat a 2", "#3 until 11"),
        (2.0, "order dan a 1", "#4 until 12"),
    ]);
}

#[test]
fn a_frozen_sale_changes_nothing() {
    let shop = Shop::new(json!({"stock": 2})).run(&[
        (0.0, "order ann a 1", "#1 until 10"),
        (1.0, "freeze", "done"),
        (1.0, "order bob a 1", "frozen!"),
        (1.0, "order ann a 1", "#1 until 10 again"),
        (1.0, "confirm 1", "frozen!"),
        (1.0, "close", "frozen!"),
        (20.0, "get 1", "held until 10"),
        (20.0, "show", "frozen 1/1/0"),
    ]);
    assert_eq!(shop.sale.row().due_at, None);
    shop.run(&[(21.0, "thaw", "done"), (21.0, "show", "open 2/0/0")]);
}

#[test]
fn orders_are_listed_by_user_and_state() {
    let mut shop = Shop::new(json!({"stock": 999, "per_user_limit": 999}));
    for number in 1..=200 {
        shop.reply(0.0, &format!("order u{} k{number} 1", number % 70));
    }
    for number in [63, 64, 134, 200] {
        shop.reply(0.0, &format!("confirm {number}"));
    }
    shop.commit();
    shop.run(&[
        (1.0, "list * * 2 -", "1 2 | 2"),
        (1.0, "list * * 2 198", "199 200 | end"),
        (1.0, "list * * 2 4294967295", "| end"),
        (1.0, "list * confirmed 3 -", "63 64 134 | 134"),
        (1.0, "list * confirmed 3 63", "64 134 200 | end"),
        (1.0, "list * held 2 61", "62 65 | 65"),
        (1.0, "list u60 * 2 -", "60 130 | 130"),
        (1.0, "list u60 * 2 130", "200 | end"),
        (1.0, "list u60 held 2 -", "60 130 | end"),
        (1.0, "list u60 * 2 131", "invalid_request!"),
        (1.0, "list nobody * 2 -", "| end"),
        (10.0, "list * held 2 -", "| end"),
        (10.0, "list u63 expired 2 -", "133 | end"),
    ]);
}

#[test]
fn a_mass_lapse_takes_bounded_pages_and_orders_pass_it() {
    let stock = 2 * LAPSES_MAX + 10;
    let mut shop = Shop::new(json!({"stock": stock}));
    (1..=stock).for_each(|user| _ = shop.reply(0.0, &format!("order u{user} a 1")));
    shop.commit();
    let mut step = |request: &str| (outcome(shop.reply(10.0, request)), shop.commit());
    assert_eq!(step("order ann a 1"), (format!("#{} until 20", stock + 1), 2));
    assert_eq!(step(&format!("confirm {stock}")), ("expired!".into(), 1));
    assert_eq!(step(&format!("order u{} b 1", stock - 1)), ("busy for 1".into(), LAPSES_MAX));
    assert_eq!([(); 3].map(|()| step("sweep").1), [LAPSES_MAX, 8, 0]);
}

#[test]
fn only_a_committed_order_is_firm_and_an_extension_decided_twice_writes_once() {
    let mut shop = Shop::new(json!({"stock": 1}));
    let is_immediate = |shop: &mut Shop, request| {
        matches!(shop.decide(START, START, request), Verdict::Immediate(_))
    };
    assert!(!is_immediate(&mut shop, "order ann a 1") && !is_immediate(&mut shop, "order ann a 1"));
    shop.commit();
    assert!(is_immediate(&mut shop, "order ann a 1"));
    let events = [1.0, 3.0].map(|secs| {
        shop.decide(at(1.0), at(secs), "extend 1 60");
        shop.commit()
    });
    assert_eq!(events, [1, 0]);
    shop.reply(4.0, "confirm 1");
    shop.commit();
    assert!(!is_immediate(&mut shop, "order bob a 1"), "a confirmed order may yet be cancelled");
}

#[test]
fn stock_follows_amendments_and_returns_once_for_each_key() {
    Shop::new(json!({"stock": 5, "per_user_limit": 3, "hold_secs_max": 15})).run(&[
        (0.0, "order ann a 3", "#1 until 10"),
        (1.0, "extend 1 60", "held until 15"),
        (1.0, "return 1 1 1", "limit_reached!"),
        (1.0, "amend 1 add_stock -3", "limit_reached!"),
        (1.0, "amend 1 add_stock -2", "open 0/3/0"),
        (2.0, "confirm 1", "confirmed"),
        (2.0, "amend 1 add_stock -2", "open 0/3/0"),
        (2.0, "amend 1 add_stock 1", "idempotency_conflict!"),
        (3.0, "return 1 1 1", "confirmed"),
        (3.0, "return 1 1 1", "confirmed"),
        (3.0, "return 1 2 3", "limit_reached!"),
        (3.0, "amend 2 per_user_limit 1", "open 1/0/2"),
        (3.0, "order ann b 1", "limit_reached!"),
        (4.0, "cancel 1", "cancelled"),
        (4.0, "show", "open 3/0/0"),
        (100.0, "amend 3 add_stock 1", "expired!"),
    ]);
}

#[test]
fn a_page_that_breaks_the_rules_is_refused() {
    let holds = |sequence, first, orders| json!({"holds": {"at": START.0, "sequence": sequence, "first": first, "hold_secs": 10, "orders": orders}});
    let steps = |step, number| json!({"steps": {"at": START.0, "sequence": 2, "step": step, "orders": [[number, "ann", 1]]}});
    let mut shop = Shop::new(json!({"stock": 3, "per_user_limit": 2}));
    shop.reply(0.0, "order ann a 1");
    shop.commit();
    for record in [
        holds(2, 2, json!([["bob", 2, 1], ["cat", 1, 1]])),
        holds(2, 2, json!([["ann", 2, 1]])),
        holds(2, 2, json!([["bob", 1, 1], ["bob", 1, 1]])),
        holds(3, 2, json!([["bob", 1, 1]])),
        holds(2, 3, json!([["bob", 1, 1]])),
        steps("order_expired", 1),
        steps("order_confirmed", 2),
    ] {
        let applied = shop.sale.apply(&serde_json::from_value(record.clone()).unwrap());
        assert_eq!(applied, Err(BadPage::Rules), "{record}");
        shop.roll_back();
    }
    shop.sale.apply(&serde_json::from_value(holds(2, 2, json!([["bob", 2, 1]]))).unwrap()).unwrap();
}

#[test]
fn rolling_back_any_page_leaves_what_the_stored_pages_say() {
    let mut rng = StdRng::seed_from_u64(5);
    let mut shop = Shop::new(json!({"stock": 40, "per_user_limit": 6, "ttl_secs": 1_000}));
    let everything = |sale: &Sale| {
        let users = (0..12).map(|user| format!("u{user}")).chain(["*".into()]);
        let states = ["*", "held", "confirmed", "cancelled", "expired"];
        let lists = users.flat_map(|user| states.map(|state| format!("list {user} {state} 999 -")));
        let list = |request: String| match command(&request) {
            Command::Sale(SaleCommand::Orders(filter, paging)) => {
                sale.list(&filter, paging).unwrap()
            }
            _ => unreachable!(),
        };
        (sale.row(), lists.map(list).collect::<Vec<_>>())
    };
    for page in 0..200 {
        for _ in 0..rng.random_range(1..20) {
            let (user, key) = (rng.random_range(0..12), rng.random_range(0..60));
            let number = shop.sale.orders.len().saturating_sub(rng.random_range(0..30));
            let request = match rng.random_range(0..16) {
                0 | 12 => format!("confirm {number}"),
                13 | 14 => format!("return {number} {key} 1"),
                15 => format!("amend {} add_stock {}", page * 60 + key, key % 2 * 5 - 2),
                1..4 => format!("cancel {number}"),
                4 => format!("extend {number} {}", key + 1),
                5 => "sweep".into(),
                _ => format!("order u{user} k{key} {}", key % 3 + 1),
            };
            shop.reply(f64::from(page), &request);
        }
        if rng.random_bool(0.4) {
            shop.roll_back();
            assert_eq!(everything(&shop.sale), everything(&shop.replica));
        } else {
            shop.commit();
        }
    }
    assert!(shop.sale.orders.len() > 100);
}
