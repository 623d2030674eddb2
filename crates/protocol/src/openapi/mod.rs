//! The OpenAPI document: paths from [`Route`], and schemas from the types that are read and written.
//!
//! Its `x-hongbao-*` extensions, which `docs/api.md` lists, are what our own clients are made from.

mod answers;
mod description;
mod plain;
mod schemas;

use std::{collections::BTreeSet, sync::LazyLock};

use bytes::Bytes;
use serde_json::{Map, Value, json};

pub use self::description::Description;
use hongbao_types::{Code, Document, Problem, Refusal, Scope, to_json};

use self::{plain::reference, schemas::Schemas};
use crate::{
    envelope,
    route::{OPENAPI_PATH, Route},
    sale,
};

const INTRODUCTION: &str = "Red envelopes, campaign budgets and flash sales. Amounts are integers \
    in minor units. In a request, an unknown field is an error and `null` means absent; answers may \
    gain fields. A body is at most 1 MiB. After a 429, 503 or 504, send the same request again. \
    An answer's `X-Request-Id` is the request's, or a new one, and names it in the log.";

pub fn document() -> Document {
    static BODY: LazyLock<Bytes> = LazyLock::new(|| to_json(&describe()).into());
    Document::new(200, BODY.clone())
}

fn describe() -> Value {
    let mut schemas = Schemas::default();
    let mut paths = json!({OPENAPI_PATH: {"get": {
        "operationId": "OpenApi",
        "summary": "This document",
        "security": [],
        "responses": {"200": {"description": "OpenAPI 3.1", "content": content(json!({"type": "object"}))}},
    }}});
    for route in Route::all() {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &mut schemas);
    }
    let schema = schemas.of::<Problem>();
    let problems: Map<_, _> =
        statuses().map(|status| (format!("Problem{status}"), problem(status, &schema))).collect();
    schemas.answers.push(schema);
    json!({
        "openapi": "3.1.0",
        "info": {"title": "hongbao", "version": env!("CARGO_PKG_VERSION"), "description": INTRODUCTION},
        "paths": paths,
        "components": {
            "schemas": schemas.finish(),
            "responses": problems,
            "securitySchemes": {"apiKey": {
                "type": "http",
                "scheme": "bearer",
                "description": "An API key. Each call names the scope that its key must have.",
            }},
        },
        "x-hongbao-codes": Code::ALL.iter().copied().map(code).collect::<Value>(),
    })
}

fn operation(route: &Route, schemas: &mut Schemas) -> Value {
    let mut description = Description::new(schemas, route.path);
    (route.describe)(&mut description);
    let mut operation = description.operation;
    if let Some(frame) = own_frame(route) {
        operation["x-hongbao-frame"] = frame.into();
    }
    let takes_key = operation["x-hongbao-key"] == true;
    let conflict = Code::IdempotencyConflict.status();
    for status in statuses().filter(|&status| status != conflict || takes_key) {
        let reference = json!({"$ref": format!("#/components/responses/Problem{status}")});
        operation["responses"][status.to_string()] = reference;
    }
    operation["security"] = match route.scopes {
        any if any == Scope::ALL => json!([{"apiKey": []}]),
        scopes => scopes.iter().map(|scope| json!({"apiKey": [scope]})).collect(),
    };
    operation
}

/// In the binary protocol, every other call goes in the frame that carries a path and JSON.
fn own_frame(route: &Route) -> Option<&'static str> {
    let frames = [
        (&envelope::routes::Claim, "claim"),
        (&envelope::routes::Peek, "peek"),
        (&sale::routes::PlaceOrder, "order"),
    ];
    frames.into_iter().find_map(|(it, frame)| std::ptr::eq(it, route).then_some(frame))
}

fn code(code: Code) -> Value {
    json!({
        "name": code,
        "number": code as u16,
        "status": code.status(),
        "title": code.title(),
        "transient": code.is_transient(),
        "final": code.is_final(),
    })
}

fn statuses() -> impl Iterator<Item = u16> {
    Code::ALL.iter().map(|code| code.status()).collect::<BTreeSet<_>>().into_iter()
}

fn problem(status: u16, schema: &str) -> Value {
    let codes: Vec<Code> = Code::ALL.iter().copied().filter(|it| it.status() == status).collect();
    let meanings: Vec<_> = codes.iter().map(|it| format!("- `{it}`: {}", it.title())).collect();
    let mut problem = json!({
        "description": meanings.join("\n"),
        "content": {"application/problem+json": {"schema": reference(schema)}},
    });
    if codes.iter().any(|&code| Refusal::from(code).retry_after_secs > 0) {
        problem["headers"] = json!({"Retry-After": {
            "description": "Seconds to wait, when waiting may help.",
            "schema": {"type": "integer", "minimum": 1},
        }});
    }
    problem
}

fn content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

#[cfg(test)]
mod tests {
    use super::{plain::target, *};

    fn operations(document: &Value) -> impl Iterator<Item = &Value> {
        let paths = document["paths"].as_object().unwrap().values();
        paths.flat_map(|methods| methods.as_object().unwrap().values())
    }

    #[test]
    fn it_has_no_keyword_that_trips_generators() {
        let text = describe().to_string();
        for keyword in ["oneOf", "allOf", "const", "int32"] {
            assert!(!text.contains(&format!("\"{keyword}\"")), "{keyword}");
        }
    }

    #[test]
    fn the_successes_of_a_call_have_one_schema_which_allows_new_fields() {
        let document = describe();
        for operation in operations(&document).filter(|it| it["x-hongbao-method"].is_string()) {
            let names: BTreeSet<_> = ["200", "201"]
                .map(|status| &operation["responses"][status]["content"]["application/json"])
                .into_iter()
                .filter_map(|content| target(&content["schema"]))
                .collect();
            assert_eq!(names.len(), 1, "{}", operation["operationId"]);
            let schema = &document["components"]["schemas"][names.first().unwrap()];
            assert_eq!(schema["additionalProperties"], true, "{names:?}");
        }
    }

    #[test]
    fn a_search_offers_only_what_it_accepts() {
        let document = describe();
        let states = &document["components"]["schemas"]["SearchState"]["enum"];
        assert_eq!(*states, json!(["scheduled", "open", "frozen"]));
        let reference = &document["paths"]["/v1/redemptions"]["get"]["parameters"][0];
        assert_eq!(json!([reference["name"], reference["required"]]), json!(["reference", true]));
    }
}
