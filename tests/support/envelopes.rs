//! The calls that nearly every test makes. An envelope is the JSON that sending it returned.

use super::{Api, Fields, Reply, Value, encode, eventually_eq, json};

impl Api {
    #[track_caller]
    pub fn deposit(&self, user: &str, amount: i64) -> Value {
        self.create(&format!("/v1/users/{}/deposits", encode(user)), json!({"amount": amount}))
            .expect(201)
    }

    #[track_caller]
    pub fn user(&self, user: &str) -> Value {
        self.get(&format!("/v1/users/{}", encode(user))).expect(200)
    }

    #[track_caller]
    pub fn balance(&self, user: &str) -> i64 {
        self.user(user).int("balance")
    }

    /// Waits for settlement to bring the balance to `expected`.
    #[track_caller]
    pub fn await_balance(&self, user: &str, expected: i64) {
        eventually_eq(|| self.balance(user), expected);
    }

    /// Newest first.
    #[track_caller]
    pub fn entries(&self, user: &str) -> Vec<Value> {
        self.list(&format!("/v1/users/{}/entries", encode(user)))
    }

    /// The sender is alice unless `terms` name another.
    #[track_caller]
    pub fn send(&self, terms: Value) -> Reply {
        self.create("/v1/envelopes", json!({"sender": "alice"}).with(terms))
    }

    /// Deposits exactly the total for the sender, and sends it.
    #[track_caller]
    pub fn fund_and_send(&self, terms: Value) -> Value {
        self.deposit(terms["sender"].as_str().unwrap_or("alice"), terms.int("total"));
        self.send(terms).expect(201)
    }

    /// The envelope as it is now.
    #[track_caller]
    pub fn show(&self, envelope: &Value) -> Value {
        self.get(&format!("/v1/envelopes/{}", envelope.text("id"))).expect(200)
    }

    #[track_caller]
    pub fn claim(&self, envelope: &Value, user: &str) -> Reply {
        self.claim_with(envelope, json!({"user": user}))
    }

    /// The token is the envelope's unless `fields` give another.
    #[track_caller]
    pub fn claim_with(&self, envelope: &Value, fields: Value) -> Reply {
        let path = format!("/v1/envelopes/{}/claims", envelope.text("id"));
        self.post(&path, json!({"token": envelope["token"]}).with(fields))
    }

    #[track_caller]
    pub fn peek(&self, envelope: &Value, user: &str) -> Value {
        let path = format!("/v1/envelopes/{}/peek", envelope.text("id"));
        self.post(&path, json!({"user": user, "token": envelope["token"]})).expect(200)
    }

    /// Claims for the users `u0`, `u1`… of `users`, in batches, and returns the final result of each.
    #[track_caller]
    pub fn claim_many(&self, envelope: &Value, users: std::ops::Range<usize>) -> Vec<Value> {
        let claim = |n| json!({"envelope": envelope["id"], "token": envelope["token"], "user": format!("u{n}")});
        let claims: Vec<_> = users.map(claim).collect();
        claims.chunks(1_000).flat_map(|batch| self.claim_batch(batch)).collect()
    }

    /// `POST /v1/claims`, repeated until no result is `busy` or `unknown`.
    #[track_caller]
    pub fn claim_batch(&self, claims: &[Value]) -> Vec<Value> {
        super::eventually_some("a final result for every claim", || {
            let results = self
                .post("/v1/claims", json!({"claims": claims}))
                .expect(200)
                .array("results")
                .to_vec();
            results
                .iter()
                .all(|result| result["code"] != "busy" && result["code"] != "unknown")
                .then_some(results)
        })
    }

    /// By position.
    #[track_caller]
    pub fn shares(&self, envelope: &Value) -> Vec<Value> {
        self.list(&format!("/v1/envelopes/{}/claims?limit=1000", envelope.text("id")))
    }

    #[track_caller]
    pub fn cancel(&self, envelope: &Value) -> Reply {
        self.post(&format!("/v1/envelopes/{}/cancel", envelope.text("id")), Value::Null)
    }
}

/// The `amount` of each share or entry.
#[track_caller]
pub fn amounts(items: &[Value]) -> Vec<i64> {
    items.iter().map(|item| item.int("amount")).collect()
}

/// The `kind` and `amount` of each entry.
#[track_caller]
pub fn movements(entries: &[Value]) -> Vec<(&str, i64)> {
    entries.iter().map(|entry| (entry.text("kind"), entry.int("amount"))).collect()
}
