//! The named schemas, and the limits that the types alone do not tell.

use hongbao_types::{
    Caps, Checkout, Id, List, NewBlocks, NewEnvelope, NewSale, PayoutReports, SaleTerms, Template,
    Time,
};
use serde_json::{Value, json};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, schema::Schema},
};

use crate::envelope::BATCH_CLAIMS_MAX;

/// Every schema that has been referred to.
#[derive(Default)]
pub struct Schemas {
    derived: Vec<(String, RefOr<Schema>)>,
    lists: Vec<(String, Value)>,
}

impl Schemas {
    /// A reference to the type's schema.
    pub fn of<T: ToSchema>(&mut self) -> Value {
        self.derived.push((T::name().into(), T::schema()));
        T::schemas(&mut self.derived);
        reference(&T::name())
    }

    pub fn list<T: ToSchema>(&mut self) -> Value {
        let (name, mut list) = (format!("{}List", T::name()), json!(List::<String>::schema()));
        list["properties"]["items"]["items"] = self.of::<T>();
        list["required"] = json!(["items", "next"]);
        self.lists.push((name.clone(), list));
        reference(&name)
    }

    pub fn finish(self) -> Value {
        let derived = self.derived.into_iter().map(|(name, schema)| (name, json!(schema)));
        let mut all: Value = derived.chain(self.lists).collect();
        for (name, field, limits) in limits() {
            let schema = all.pointer_mut(&format!("/{name}/properties/{field}"));
            merge(schema.expect("a limit is on a field that exists"), limits);
        }
        // One type reads both, and a claim names its envelope only in a batch.
        all["BatchClaim"] = all["Claim"].clone();
        all["BatchClaim"]["properties"]["envelope"] = reference(&Id::name());
        all["BatchClaim"]["required"] = json!(["envelope", "user", "token"]);
        all["Batch"]["properties"]["claims"]["items"] = reference("BatchClaim");
        all["PeekBatch"]["properties"]["peeks"]["items"] = reference("BatchClaim");
        all["Claim"]["properties"].as_object_mut().expect("it is a struct").remove("envelope");
        // These answers repeat their request, and unlike that may have more fields.
        for (answer, request) in [
            ("CouponTemplate", "NewCouponTemplate"),
            ("Amendment", "NewAmendment"),
            ("SaleAmendment", "NewSaleAmendment"),
        ] {
            let properties = all[request]["properties"].clone();
            all[answer]["allOf"][0] = json!({"type": "object", "properties": properties});
        }
        all
    }
}

/// By schema and field. The tests check that the daemon refuses whatever these exclude.
fn limits() -> Vec<(&'static str, &'static str, Value)> {
    let positive = || json!({"minimum": 1});
    let up_to = |most: u64| json!({"minimum": 1, "maximum": most});
    let positive_u32 = || json!({"minimum": 1, "maximum": u32::MAX, "format": "int64"});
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

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn merge(schema: &mut Value, more: Value) {
    for (keyword, value) in more.as_object().into_iter().flatten() {
        schema[keyword] = value.clone();
    }
}
