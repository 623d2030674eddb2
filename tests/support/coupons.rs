//! Winning and spending coupons. The sponsor is alice, and the merchant is the shop.

use super::{Api, Daemon, Fields, Reply, Value, encode, eventually_eq, json};

impl Api {
    /// Its id. Coupons last an hour unless `terms` say otherwise.
    #[track_caller]
    pub fn template(&self, terms: Value) -> Value {
        let terms = json!({"valid_secs": 3_600}).with(terms);
        self.create("/v1/coupon-templates", terms).expect(201)["id"].clone()
    }

    /// Has `user` win all of a new envelope of `count` equal coupons, and returns their ids.
    #[track_caller]
    pub fn win_coupons(&self, user: &str, template: &Value, each: i64, count: i64) -> Vec<Value> {
        let envelope = self.fund_and_send(json!({
            "total": each * count, "count": count, "split": "equal",
            "attempts": count, "max_wins": count, "coupon_template": template,
        }));
        let claim = json!({"envelope": envelope["id"], "token": envelope["token"], "user": user});
        let claims: Vec<_> = (1..=count).map(|n| claim.with(json!({"attempt": n}))).collect();
        let shares = claims.chunks(1_000).flat_map(|batch| self.claim_batch(batch));
        shares.map(|share| share.text("coupon").into()).collect()
    }

    #[track_caller]
    pub fn coupons(&self, user: &str) -> Vec<Value> {
        self.list(&format!("/v1/users/{}/coupons", encode(user)))
    }

    /// Waits until the user's coupons, soonest to expire first, have this much left.
    #[track_caller]
    pub fn await_coupons(&self, user: &str, remaining: &[i64]) {
        let read = || self.coupons(user).iter().map(|it| it.int("remaining")).collect::<Vec<_>>();
        eventually_eq(read, remaining);
    }

    /// For bob at the shop, unless `fields` name others.
    #[track_caller]
    pub fn redeem(&self, fields: Value) -> Reply {
        self.create("/v1/redemptions", json!({"user": "bob", "merchant": "shop"}).with(fields))
    }

    #[track_caller]
    pub fn refund(&self, redemption: &Value, amount: i64) -> Reply {
        let path = format!("/v1/redemptions/{}/refunds", redemption.text("id"));
        self.create(&path, json!({"amount": amount}))
    }
}

impl Daemon {
    /// Waits until the coupons hold this much that is unspent, spent and returned, and the entries
    /// say the same.
    #[track_caller]
    pub fn await_coupon_books(&self, [unspent, spent, returned]: [i64; 3]) {
        let sums = [
            "remaining), 0) FROM coupons",
            "amount - remaining - returned), 0) FROM coupons",
            "returned), 0) FROM coupons",
            "amount), 0) FROM entries WHERE coupon_template IS NOT NULL",
            "amount), 0) FROM entries WHERE kind IN (6, 7)",
            "amount), 0) FROM entries WHERE kind = 8",
        ];
        let read = || sums.map(|sum| self.db().int(&format!("SELECT COALESCE(SUM({sum}")));
        eventually_eq(
            read,
            [unspent, spent, returned, unspent + spent + returned, spent, returned],
        );
    }
}
