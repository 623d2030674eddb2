//! The named schemas, and the limits that the types alone do not tell.

use hongbao_types::{
    Caps, Checkout, Id, List, NewBlocks, NewEnvelope, NewSale, PayoutReports, SaleTerms, Template,
    Time,
};
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};

use super::plain::{Named, Plain, elements, merged, properties, reference, remove, target};
use crate::envelope::BATCH_CLAIMS_MAX;

/// Every schema that has been referred to, as it is derived.
#[derive(Default)]
pub struct Schemas {
    derived: Named,
    /// The bodies of requests: each one's derived name, and the name that it is published under.
    requests: Vec<(String, String)>,
    /// The names of the bodies of answers.
    pub(super) answers: Vec<String>,
    /// The enums of parameters.
    of_parameters: Named,
}

impl Schemas {
    /// Adds the type's schema, and returns its name.
    pub fn of<T: ToSchema>(&mut self) -> String {
        let mut found = vec![(T::name().into(), T::schema())];
        T::schemas(&mut found);
        self.derived.extend(found.into_iter().map(|(name, schema)| (name, json!(schema))));
        T::name().into()
    }

    /// As [`Self::of`], for a request's body. `NewSale` is published as `SaleInput`, because a
    /// generated Go client needs the first name for the function that makes a `Sale`.
    pub fn request<T: ToSchema>(&mut self) -> String {
        let name = self.of::<T>();
        let published = name.strip_prefix("New").map_or(name.clone(), |it| format!("{it}Input"));
        self.requests.push((name, published.clone()));
        published
    }

    pub fn define(&mut self, name: String, schema: Value) -> String {
        self.derived.insert(name.clone(), schema);
        name
    }

    pub fn list<T: ToSchema>(&mut self) -> String {
        let mut list = json!(List::<String>::schema());
        list["properties"]["items"]["items"] = reference(&self.of::<T>());
        list["required"] = json!(["items", "next"]);
        self.define(format!("{}List", T::name()), list)
    }

    /// A parameter's schema: a scalar, or a reference to an enum.
    pub fn of_parameter(&mut self, name: &str) -> Value {
        let mut plain = Plain::new(&self.derived);
        let schema = plain.rewrite(name, &reference(name));
        self.of_parameters.extend(plain.named);
        schema
    }

    /// The name of the items of an answer's array.
    pub fn item(&self, answer: &str, array: &str) -> Option<&str> {
        target(&self.derived[answer]["properties"][array]["items"])
    }

    pub fn finish(mut self) -> Named {
        for (name, field, more) in limits().into_iter().chain(wide_integers()) {
            let schema = self.derived.get_mut(name).and_then(|it| it["properties"].get_mut(field));
            let schema = schema.expect("a limit is on a field that exists");
            *schema = merged(schema.take(), &more);
        }
        self.split_claim();
        let mut plain = Plain::new(&self.derived);
        self.requests.iter().for_each(|(name, _)| plain.add(name));
        self.answers.iter().for_each(|name| plain.add(name));
        let mut all = plain.named;
        for (name, published) in self.requests.into_iter().filter(|(name, it)| name != it) {
            if let Some(schema) = all.remove(&name) {
                all.insert(published, merged(schema, &json!({"x-hongbao-name": name})));
            }
        }
        self.answers.iter().for_each(|name| allow_new_fields(&mut all, name));
        all.extend(self.of_parameters);
        all
    }

    /// One type reads both, and a claim names its envelope only in a batch.
    fn split_claim(&mut self) {
        let mut all: Value = std::mem::take(&mut self.derived).into_iter().collect();
        all["BatchClaim"] = all["Claim"].clone();
        all["BatchClaim"]["properties"]["envelope"] = reference(&Id::name());
        all["BatchClaim"]["required"] = json!(["envelope", "user", "token"]);
        all["Batch"]["properties"]["claims"]["items"] = reference("BatchClaim");
        all["PeekBatch"]["properties"]["peeks"]["items"] = reference("BatchClaim");
        remove(&mut all["Claim"]["properties"], "envelope");
        self.derived = serde_json::from_value(all).expect("it is an object");
    }
}

/// In an answer and in all its parts. Some generators refuse unknown fields unless they are told.
fn allow_new_fields(all: &mut Named, name: &str) {
    let schema = all.get_mut(name).expect("it has been added");
    if schema["type"] != "object" {
        return;
    }
    schema["additionalProperties"] = true.into();
    let variants = elements(&schema["x-hongbao-variants"]).iter().filter_map(Value::as_str);
    let fields = properties(schema).flat_map(|(_, it)| [it, &it["items"], &it["anyOf"][0]]);
    let parts: Vec<String> = fields.filter_map(target).chain(variants).map(Into::into).collect();
    parts.iter().for_each(|part| allow_new_fields(all, part));
}

/// The integers that can pass 2^53, and so need more than a JavaScript number.
fn wide_integers() -> impl Iterator<Item = (&'static str, &'static str, Value)> {
    let sums = ["opening", "funded", "claimed", "refunded", "closing"];
    [("Wallet", "balance", 64), ("Receipt", "balance", 64), ("Total", "amount", 64)]
        .into_iter()
        .chain(sums.map(|field| ("Statement", field, 128)))
        .map(|(name, field, bits)| (name, field, json!({"x-hongbao-bits": bits})))
}

/// By schema and field. The tests check that the daemon refuses whatever these exclude.
fn limits() -> Vec<(&'static str, &'static str, Value)> {
    let positive = || json!({"minimum": 1});
    let up_to = |most: u64| json!({"minimum": 1, "maximum": most});
    let positive_u32 = || up_to(u32::MAX.into());
    let items = |least: usize, most: usize| json!({"minItems": least, "maxItems": most});
    let ttl_secs = || up_to(Time::HORIZON_SECS.into());
    let hold_secs = || up_to(SaleTerms::HOLD_SECS_MAX.into());
    let attempts = || up_to(NewEnvelope::ATTEMPTS_MAX.into());
    let shares_max = NewEnvelope::PART_SHARES_MAX * u64::from(Id::PARTS_MAX);
    vec![
        ("NewEnvelope", "total", positive()),
        ("NewEnvelope", "count", up_to(shares_max)),
        ("NewEnvelope", "min_share", positive()),
        ("NewEnvelope", "max_share", positive()),
        ("NewEnvelope", "prizes", items(1, NewEnvelope::TIERS_MAX)),
        ("NewEnvelope", "ttl_secs", ttl_secs()),
        ("NewEnvelope", "recipients", items(1, NewEnvelope::RECIPIENTS_MAX)),
        ("NewEnvelope", "parts", up_to(Id::PARTS_MAX.into())),
        ("NewEnvelope", "attempts", attempts()),
        ("NewEnvelope", "max_wins", attempts()),
        ("NewEnvelope", "win_rate", json!({"minimum": 0, "maximum": 1})),
        ("NewEnvelope", "rounds", items(1, NewEnvelope::ROUNDS_MAX)),
        ("NewEnvelope", "max_wins_per_round", attempts()),
        ("Round", "count", up_to(shares_max)),
        ("NewAmendment", "add_total", positive()),
        ("NewAmendment", "add_count", up_to(shares_max)),
        ("NewAmendment", "add_prizes", items(1, NewEnvelope::TIERS_MAX)),
        ("NewAmendment", "win_rate", json!({"minimum": 0, "maximum": 1})),
        ("Prize", "amount", positive()),
        ("Prize", "count", up_to(shares_max)),
        ("Claim", "attempt", attempts()),
        ("Batch", "claims", items(0, BATCH_CLAIMS_MAX)),
        ("PeekBatch", "peeks", items(0, BATCH_CLAIMS_MAX)),
        ("PayoutReports", "items", items(0, PayoutReports::ITEMS_MAX)),
        ("Caps", "exempt_senders", items(0, Caps::EXEMPT_MAX)),
        ("Transfer", "amount", positive()),
        ("NewSale", "stock", up_to(NewSale::STOCK_MAX.into())),
        ("NewSale", "per_user_limit", positive_u32()),
        ("NewSale", "ttl_secs", ttl_secs()),
        ("NewSale", "hold_secs", hold_secs()),
        ("NewSale", "hold_secs_max", hold_secs()),
        ("NewSaleAmendment", "per_user_limit", positive_u32()),
        ("NewSaleAmendment", "hold_secs", hold_secs()),
        ("NewReturn", "quantity", positive_u32()),
        ("NewBlocks", "users", items(1, NewBlocks::USERS_MAX)),
        ("Holders", "users", items(1, NewBlocks::USERS_MAX)),
        ("NewOrder", "quantity", positive_u32()),
        ("Extension", "hold_secs", hold_secs()),
        ("NewCouponTemplate", "valid_secs", up_to(Template::VALID_SECS_MAX.into())),
        ("NewCouponTemplate", "merchants", items(1, Template::MERCHANTS_MAX)),
        ("NewCouponTemplate", "max_per_checkout", positive_u32()),
        ("Checkout", "hold_secs", hold_secs()),
        ("Checkout", "amount", positive()),
        ("Checkout", "coupons", json!({"maxItems": Checkout::COUPONS_MAX, "uniqueItems": true})),
    ]
}
