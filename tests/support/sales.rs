//! The calls that tests of sales make. A sale or an order is the JSON that making it returned.

use super::{Api, Fields, Reply, Value, fresh_key, json};

impl Api {
    #[track_caller]
    pub fn open_sale(&self, terms: Value) -> Value {
        self.create("/v1/sales", terms).expect(201)
    }

    /// `available`, `held` and `sold`, as they are now.
    #[track_caller]
    pub fn stock(&self, sale: &Value) -> [i64; 3] {
        let sale = self.get(&sale_path(sale, "")).expect(200);
        ["available", "held", "sold"].map(|name| sale.int(name))
    }

    /// One unit, under a new key.
    #[track_caller]
    pub fn order(&self, sale: &Value, user: &str) -> Reply {
        self.order_with(sale, &fresh_key(), json!({"user": user}))
    }

    /// The token is the sale's unless `fields` give another.
    #[track_caller]
    pub fn order_with(&self, sale: &Value, key: &str, fields: Value) -> Reply {
        let body = json!({"token": sale["token"]}).with(fields);
        self.post_keyed(&sale_path(sale, "/orders"), key, body)
    }

    /// `action` is `confirm`, `extend` or `cancel`.
    #[track_caller]
    pub fn amend(&self, order: &Value, action: &str) -> Reply {
        self.post(&order_path(order, &format!("/{action}")), Value::Null)
    }

    /// The sale's events that have reached the feed.
    #[track_caller]
    pub fn sale_events(&self, sale: &Value) -> Vec<Value> {
        let events = self.list("/v1/events?limit=1000").into_iter();
        events.filter(|event| event["sale"] == sale["id"]).collect()
    }
}

pub fn sale_path(sale: &Value, rest: &str) -> String {
    format!("/v1/sales/{}{rest}", sale.text("id"))
}

pub fn order_path(order: &Value, rest: &str) -> String {
    format!("/v1/sales/{}/orders/{}{rest}", order.text("sale"), order.text("id"))
}
