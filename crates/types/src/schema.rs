//! The OpenAPI schemas of the types whose JSON is not derived.

use std::borrow::Cow;

use serde_json::{Value, json};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, schema::Schema},
};

use crate::{
    Amount, Id, Metadata, OrderId, ReleaseRate, ShareId, Text, Time, Token, UserId, UtcOffset,
};

fn from_json(schema: Value) -> RefOr<Schema> {
    serde_json::from_value(schema).expect("our schemas are well formed")
}

macro_rules! scalars {
    ($($type:ty => $schema:tt)*) => {$(
        impl PartialSchema for $type {
            fn schema() -> RefOr<Schema> {
                from_json(json!($schema))
            }
        }

        impl ToSchema for $type {}
    )*};
}

scalars! {
    Amount => {"type": "integer", "format": "int64", "minimum": 0, "maximum": Amount::MAX,
        "description": "Minor units of the currency."}
    Id => {"type": "string", "description": "An id that hongbao gave out."}
    ShareId => {"type": "string", "description": "Names a share, its entry and its coupon."}
    OrderId => {"type": "string", "description": "Names an order within its sale."}
    Token => {"type": "string", "description": "Shows that the bearer was told of an envelope or sale."}
    ReleaseRate => {"type": "number", "minimum": 0.000_001, "description": "So many each second."}
    Metadata => {"type": "object", "additionalProperties": {"type": "string"},
        "description": "The caller's own strings. Names and values are at most 1,024 bytes in all."}
    UtcOffset => {"type": "string", "description": "From -14:00 to +14:00, such as +08:00."}
    Time => {"type": "string", "format": "date-time"}
    UserId => {"type": "string", "minLength": 1, "maxLength": 64,
        "description": "1 to 64 bytes of UTF-8 without control characters, compared byte for byte."}
}

impl<const MIN: usize, const MAX: usize> PartialSchema for Text<MIN, MAX> {
    fn schema() -> RefOr<Schema> {
        let description = format!("{MIN} to {MAX} bytes of UTF-8.");
        from_json(
            json!({"type": "string", "minLength": MIN, "maxLength": MAX, "description": description}),
        )
    }
}

impl<const MIN: usize, const MAX: usize> ToSchema for Text<MIN, MAX> {
    fn name() -> Cow<'static, str> {
        format!("Text{MIN}To{MAX}").into()
    }
}
