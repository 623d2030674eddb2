//! What OpenAPI says of each kind of argument and of answer.

use hongbao_types::{
    Claim, Class, EnvelopeFilter, EnvelopeState, EventView, Id, ListOptions, OrderFilter, OrderId,
    OrderState, Purchase, SaleFilter, ShareId, ShareView, Text, Time, UserId,
};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{content, schemas::Schemas};
use crate::{
    argument::*,
    envelope::{Batch, ClaimBody, PeekBatch},
    sale::{Cancellation, Extension, OrderBody},
};

/// One call's OpenAPI operation, which its declaration fills in.
pub struct Description<'a> {
    schemas: &'a mut Schemas,
    pub(super) operation: Value,
    pub(super) takes_key: bool,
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
    EnvelopeId => |call, _| call.in_path::<Id>("id");
    SaleId => |call, _| call.in_path::<Id>("id");
    LedgerId => |call, _| call.in_path::<Id>("id");
    ShareId => |call, _| call.in_path::<ShareId>("id");
    UserId => |call, name| call.in_path::<UserId>(name);
    OrderId => |call, _| { call.in_path::<Id>("id"); call.in_path::<OrderId>("order") };
    Class => |call, name| {
        let schema = json!({"type": "string", "enum": Class::ALL.map(Class::name)});
        call.parameter(name, "path", true, schema)
    };
    TimeParam => |call, name| call.takes::<Param<Time>>(name);
    OrderFilter => |call, _| {
        call.takes::<Param<UserId>>("user");
        call.takes::<Param<OrderState>>("state")
    };
    SaleFilter => |call, _| {
        call.takes::<Param<Text>>("reference");
        call.takes::<Param<EnvelopeState>>("state")
    };
    EnvelopeFilter => |call, name| {
        call.takes::<Param<Text>>("payment_id");
        call.takes::<SaleFilter>(name);
        call.parameter("count_min", "query", false, json!({"type": "integer", "minimum": 0}))
    };
    PeekBatch => |call, _| call.body::<PeekBatch>(true);
    ListOptions => |call, _| {
        let (most, usual) = (ListOptions::LIMIT_MAX, ListOptions::LIMIT_DEFAULT);
        let limit = json!({"type": "integer", "minimum": 1, "maximum": most, "default": usual});
        let cursor = json!({"type": "string", "description": "The `next` of the answer before."});
        call.parameter("limit", "query", false, limit);
        call.parameter("cursor", "query", false, cursor)
    };
    Claim => |call, _| call.body::<ClaimBody>(true);
    Batch => |call, _| call.body::<Batch>(true);
    Extension => |call, _| call.body::<Extension>(false);
    Cancellation => |call, _| call.body::<Cancellation>(false);
    Purchase => |call, name| { call.body::<OrderBody>(true); call.takes::<Key>(name) };
    Key => |call, _| call.key(true, "");
    KeyOrDryRun => |call, _| {
        let meaning = "Decides and answers, and leaves no trace. It needs no `Idempotency-Key`.";
        call.parameter("dry_run", "query", false, json!({"type": "boolean", "description": meaning}));
        call.key(false, " It is required unless this is a dry run.")
    };
}

impl<T: ToSchema> Describe for Param<T> {
    fn describe(name: &str, call: &mut Description) {
        let schema = call.schemas.of::<T>();
        call.parameter(name, "query", false, schema);
    }
}

impl<T: ToSchema> Describe for Body<T> {
    fn describe(_: &str, call: &mut Description) {
        call.body::<T>(true);
    }
}

/// What a declaration's `gives` can name.
impl Description<'_> {
    pub fn one<T: ToSchema>(&mut self) {
        self.answer(200, "As it is now", Schemas::of::<T>);
    }

    pub fn list<T: ToSchema>(&mut self) {
        self.answer(200, "Part of the list", Schemas::list::<T>);
    }

    /// A list that is short enough to have no cursor.
    pub fn whole_list<T: ToSchema>(&mut self) {
        self.list::<T>();
    }

    pub fn feed(&mut self) {
        self.list::<EventView>();
    }

    pub fn created<T: ToSchema>(&mut self) {
        self.answer(201, "What was made", Schemas::of::<T>);
        self.may_be_replayed(201);
    }

    pub fn created_or_dry_run<T: ToSchema, DryRun: ToSchema>(&mut self) {
        self.created::<T>();
        self.answer(200, "A dry run that would succeed", Schemas::of::<DryRun>);
    }

    pub fn share(&mut self) {
        for (status, meaning) in [(201, "The share"), (200, "A repeat: the same share")] {
            self.answer(status, meaning, Schemas::of::<ShareView>);
            self.may_be_replayed(status);
        }
    }

    pub fn unspecified(&mut self) {
        self.answer(200, "Its fields are not promised", |_| json!({"type": "object"}));
    }
}

impl<'a> Description<'a> {
    pub(super) fn new(schemas: &'a mut Schemas) -> Self {
        Self { schemas, operation: json!({"parameters": []}), takes_key: false }
    }

    pub fn name(&mut self, name: &str, tag: &str, summary: &str) {
        self.operation["operationId"] = name.into();
        self.operation["tags"] = json!([tag]);
        self.operation["summary"] = summary.trim().into();
    }

    pub fn takes<Kind: Describe>(&mut self, name: &str) {
        Kind::describe(name, self);
    }

    fn in_path<T: ToSchema>(&mut self, name: &str) {
        let schema = self.schemas.of::<T>();
        self.parameter(name, "path", true, schema);
    }

    fn key(&mut self, is_required: bool, note: &str) {
        let meaning = format!("The same key and request gives the first answer again.{note}");
        let schema =
            json!({"type": "string", "minLength": 1, "maxLength": 255, "description": meaning});
        self.parameter("Idempotency-Key", "header", is_required, schema);
        self.takes_key = true;
    }

    fn parameter(&mut self, name: &str, place: &str, is_required: bool, schema: Value) {
        let parameter =
            json!({"name": name, "in": place, "required": is_required, "schema": schema});
        self.operation["parameters"].as_array_mut().expect("it is a list").push(parameter);
    }

    fn body<T: ToSchema>(&mut self, is_required: bool) {
        let content = content(self.schemas.of::<T>());
        self.operation["requestBody"] = json!({"required": is_required, "content": content});
    }

    fn answer(&mut self, status: u16, meaning: &str, schema: fn(&mut Schemas) -> Value) {
        let answer = json!({"description": meaning, "content": content(schema(self.schemas))});
        self.operation["responses"][status.to_string()] = answer;
    }

    fn may_be_replayed(&mut self, status: u16) {
        self.operation["responses"][status.to_string()]["headers"] = json!({"Idempotent-Replayed": {
            "description": "This is the answer to an earlier request, given again.",
            "schema": {"type": "string", "enum": ["true"]},
        }});
    }
}
