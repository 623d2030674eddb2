//! What OpenAPI says of each kind of argument.

use hongbao_types::{
    Claim, Class, EnvelopeFilter, EnvelopeState, Id, ListOptions, OrderFilter, OrderId, OrderState,
    PayoutState, Purchase, SaleFilter, ShareId, Text, Time, UserId,
};
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};

use super::{
    content,
    plain::{elements, reference, remove},
    schemas::Schemas,
};
use crate::{
    argument::*,
    envelope::{Batch, ClaimBody, PeekBatch},
    sale::{Cancellation, Extension, OrderBody},
    wallet::FailedOnly,
};

/// One call's OpenAPI operation, which its declaration fills in.
pub struct Description<'a> {
    pub(super) schemas: &'a mut Schemas,
    pub(super) operation: Value,
    path: &'a str,
}

/// Adds an argument of this kind to a description.
pub trait Describe {
    fn describe(name: &str, call: &mut Description);
}

macro_rules! describe {
    ($($kind:ty => |$call:ident, $name:pat_param| $body:expr;)*) => {$(
        impl Describe for $kind {
            fn describe($name: &str, $call: &mut Description) {
                $body
            }
        }
    )*};
}

describe! {
    EnvelopeId => |call, _| call.id::<Id>();
    SaleId => |call, _| call.id::<Id>();
    LedgerId => |call, _| call.id::<Id>();
    ShareId => |call, _| call.id::<ShareId>();
    UserId => |call, name| call.in_path::<UserId>(name, name);
    OrderId => |call, _| {
        let schema = call.schema::<Id>();
        call.parameter("id", "path", true, schema)["x-hongbao-prefix-of"] = "order".into();
        call.in_path::<OrderId>("order", "order")
    };
    Class => |call, name| {
        let schema = call.choice("CallClass", json!(Class::ALL.map(Class::name)));
        call.parameter(name, "path", true, schema)["x-hongbao-name"] = name.into()
    };
    FailedOnly => |call, name| {
        call.in_query(name, json!({"type": "string", "enum": [PayoutState::Failed]}))
    };
    TimeParam => |call, name| call.takes::<Param<Time>>(name);
    OrderFilter => |call, _| {
        call.takes::<Param<UserId>>("user");
        call.takes::<Param<OrderState>>("state")
    };
    SaleFilter => |call, _| {
        call.takes::<Param<Text>>("reference");
        let schema = call.choice("SearchState", searchable_states());
        call.in_query("state", schema)
    };
    EnvelopeFilter => |call, name| {
        call.takes::<Param<Text>>("payment_id");
        call.takes::<SaleFilter>(name);
        call.in_query("count_min", json!({"type": "integer", "format": "int64", "minimum": 0}))
    };
    PeekBatch => |call, _| call.body::<PeekBatch>(true);
    ListOptions => |call, _| {
        let (most, usual) = (ListOptions::LIMIT_MAX, ListOptions::LIMIT_DEFAULT);
        let limit =
            json!({"type": "integer", "format": "int64", "minimum": 1, "maximum": most, "default": usual});
        let cursor = json!({"type": "string", "description": "The `next` of the answer before."});
        call.in_query("limit", limit);
        call.in_query("cursor", cursor)
    };
    Claim => |call, _| call.body::<ClaimBody>(true);
    Batch => |call, _| call.body::<Batch>(true);
    Extension => |call, _| call.body::<Extension>(false);
    Cancellation => |call, _| call.body::<Cancellation>(false);
    Purchase => |call, name| { call.body::<OrderBody>(true); call.takes::<Key>(name) };
    Key => |call, _| call.key(true, "");
    KeyOrDryRun => |call, _| {
        let meaning = "Decides and answers, and leaves no trace. It needs no `Idempotency-Key`.";
        call.in_query("dry_run", json!({"type": "boolean", "description": meaning}));
        call.key(false, " It is required unless this is a dry run.")
    };
}

impl<T: ToSchema> Describe for Param<T> {
    fn describe(name: &str, call: &mut Description) {
        let schema = call.schema::<T>();
        call.in_query(name, schema);
    }
}

impl<T: ToSchema> Describe for RequiredParam<T> {
    fn describe(name: &str, call: &mut Description) {
        let schema = call.schema::<T>();
        call.parameter(name, "query", true, schema);
    }
}

impl<T: ToSchema> Describe for Body<T> {
    fn describe(_: &str, call: &mut Description) {
        call.body::<T>(true);
    }
}

impl<'a> Description<'a> {
    pub(super) fn new(schemas: &'a mut Schemas, path: &'a str) -> Self {
        Self { schemas, operation: json!({"parameters": [], "x-hongbao-key": false}), path }
    }

    pub fn name(&mut self, name: &str, feature: &str, tag: &str, summary: &str) {
        self.operation["operationId"] = name.into();
        self.operation["tags"] = json!([tag]);
        self.operation["summary"] = summary.trim().into();
        self.operation["x-hongbao-method"] = snake_case(name).into();
        self.operation["x-hongbao-feature"] = feature.into();
    }

    pub fn takes<Kind: Describe>(&mut self, name: &str) {
        Kind::describe(name, self);
    }

    fn schema<T: ToSchema>(&mut self) -> Value {
        let name = self.schemas.of::<T>();
        self.schemas.of_parameter(&name)
    }

    fn choice(&mut self, name: &str, values: Value) -> Value {
        self.schemas.define(name.into(), json!({"type": "string", "enum": values}));
        self.schemas.of_parameter(name)
    }

    /// Clients name it after its collection: that of `/coupon-templates/{id}` is `template`.
    fn id<T: ToSchema>(&mut self) {
        let (before, _) = self.path.split_once("s/{id}").expect("an id follows its collection");
        self.in_path::<T>("id", before.rsplit(['/', '-']).next().unwrap_or(before));
    }

    fn in_path<T: ToSchema>(&mut self, name: &str, name_in_clients: &str) {
        let schema = self.schema::<T>();
        self.parameter(name, "path", true, schema)["x-hongbao-name"] = name_in_clients.into();
    }

    fn in_query(&mut self, name: &str, schema: Value) {
        self.parameter(name, "query", false, schema);
    }

    fn key(&mut self, is_required: bool, note: &str) {
        let meaning = format!("The same key and request gives the first answer again.{note}");
        let schema =
            json!({"type": "string", "minLength": 1, "maxLength": 255, "description": meaning});
        self.parameter("Idempotency-Key", "header", is_required, schema);
        self.operation["x-hongbao-key"] = true.into();
    }

    fn parameter(
        &mut self,
        name: &str,
        place: &str,
        is_required: bool,
        mut schema: Value,
    ) -> &mut Value {
        let mut parameter = json!({"name": name, "in": place, "required": is_required});
        if let Some(meaning) = remove(&mut schema, "description") {
            parameter["description"] = meaning;
        }
        parameter["schema"] = schema;
        self.operation["parameters"].as_array_mut().expect("it is a list").push_mut(parameter)
    }

    fn body<T: ToSchema>(&mut self, is_required: bool) {
        let content = content(reference(&self.schemas.request::<T>()));
        self.operation["requestBody"] = json!({"required": is_required, "content": content});
    }
}

fn searchable_states() -> Value {
    let is_accepted = |state: &&Value| {
        let filter = serde_json::from_value::<SaleFilter>(json!({"state": state}));
        filter.is_ok_and(|filter| filter.check().is_ok())
    };
    let all = json!(EnvelopeState::schema());
    elements(&all["enum"]).iter().filter(is_accepted).cloned().collect()
}

fn snake_case(name: &str) -> String {
    let letters =
        name.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it]));
    letters.skip(1).collect::<String>().to_lowercase()
}
