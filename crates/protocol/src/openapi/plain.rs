//! Rewrites derived schemas into the few forms that code generators get right.
//!
//! | Derived | Becomes |
//! |---|---|
//! | a reference to a scalar | the scalar itself, with its name in `x-hongbao-type` |
//! | `allOf`, from a flattened struct | one object with all the fields |
//! | `oneOf` of objects | one object with every variant's fields, which names them in `x-hongbao-variants` |
//! | `oneOf` with null | a second `type`; or `anyOf`, for a reference |
//! | any integer, any number | `int64`, `double`. A `u32` does not fit `int32` |

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

const PREFIX: &str = "#/components/schemas/";

pub type Named = BTreeMap<String, Value>;

/// Rewrites schemas, and collects the named ones that they still refer to.
pub struct Plain<'a> {
    derived: &'a Named,
    pub named: Named,
}

impl<'a> Plain<'a> {
    pub fn new(derived: &'a Named) -> Self {
        Self { derived, named: Named::new() }
    }

    pub fn add(&mut self, name: &str) {
        if !self.named.contains_key(name) {
            let schema = self.rewrite(name, &self.derived[name]);
            self.named.insert(name.into(), schema);
        }
    }

    /// `name` is that of the named schema which this one is, or is part of.
    pub fn rewrite(&mut self, name: &str, schema: &Value) -> Value {
        let mut schema = schema.clone();
        let mut take = |keyword| schema.as_object_mut()?.remove(keyword);
        let (all, one) = (take("allOf"), take("oneOf"));
        match (&all, one.as_ref().map(elements)) {
            (Some(parts), _) => merged(self.join(name, elements(parts)), &schema),
            (_, Some([some, null] | [null, some])) if null["type"] == "null" => {
                nullable(self.rewrite(name, &merged(some.clone(), &schema)))
            }
            (_, Some(variants)) => merged(self.unite(name, variants), &schema),
            _ if schema.get("$ref").is_some() => self.follow(schema),
            _ => self.rewrite_within(name, schema),
        }
    }

    fn follow(&mut self, mut reference: Value) -> Value {
        let name = target(&reference).expect("it is a reference").to_owned();
        let schema = &self.derived[&name];
        if ["properties", "enum", "allOf", "oneOf"].iter().any(|it| schema.get(it).is_some()) {
            self.add(&name);
            return reference;
        }
        remove(&mut reference, "$ref");
        reference["x-hongbao-type"] = name.as_str().into();
        merged(self.rewrite(&name, schema), &reference)
    }

    fn rewrite_within(&mut self, name: &str, mut schema: Value) -> Value {
        let is = |kind: &str| {
            schema["type"] == kind || elements(&schema["type"]).iter().any(|it| it == kind)
        };
        if is("integer") {
            schema["format"] = "int64".into();
        } else if is("number") {
            schema["format"] = "double".into();
        }
        if let Some(items) = schema.get_mut("items") {
            *items = self.rewrite(name, items);
        }
        if let Some(Value::Object(fields)) = schema.get_mut("properties") {
            fields.values_mut().for_each(|field| *field = self.rewrite(name, field));
        }
        schema
    }

    fn join(&mut self, name: &str, parts: &[Value]) -> Value {
        let (mut fields, mut required) = (json!({}), Vec::new());
        for part in parts {
            let part = self.rewrite(name, target(part).map_or(part, |it| &self.derived[it]));
            fields = merged(fields, &part["properties"]);
            required.extend_from_slice(elements(&part["required"]));
        }
        json!({"type": "object", "properties": fields, "required": required})
    }

    fn unite(&mut self, name: &str, variants: &[Value]) -> Value {
        let names: Vec<_> =
            variants.iter().map(|it| target(it).expect("each variant is a named type")).collect();
        names.iter().for_each(|variant| self.add(variant));
        let variants: Vec<_> = names.iter().map(|variant| self.named[*variant].clone()).collect();
        let mut fields = Map::new();
        for (field, schema) in variants.iter().flat_map(properties) {
            let schema = match fields.get(field) {
                Some(other) => self.widen(format!("{name}{}", capitalised(field)), other, schema),
                None => schema.clone(),
            };
            fields.insert(field.clone(), schema);
        }
        let mut required = elements(&variants[0]["required"]).to_vec();
        required.retain(|it| variants.iter().all(|one| elements(&one["required"]).contains(it)));
        json!({"type": "object", "properties": fields, "required": required, "x-hongbao-variants": names})
    }

    /// A schema for a field that two variants have. If they differ in their enum, a new one of this
    /// name has the values of both.
    fn widen(&mut self, name: String, first: &Value, second: &Value) -> Value {
        if let Some((first, second)) = target(first).zip(target(second)).filter(|(a, b)| a != b) {
            let values = [first, second].map(|it| elements(&self.named[it]["enum"])).concat();
            let widened = reference(&name);
            self.named.insert(name, json!({"type": "string", "enum": values}));
            return widened;
        }
        let mut widened = if second["type"].is_array() { second } else { first }.clone();
        if first["description"] != second["description"] {
            remove(&mut widened, "description");
        }
        widened
    }
}

pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("{PREFIX}{name}")})
}

/// The name that a reference points to.
pub fn target(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix(PREFIX)
}

/// `more` wins where both have a keyword.
pub fn merged(mut schema: Value, more: &Value) -> Value {
    for (keyword, value) in more.as_object().into_iter().flatten() {
        schema[keyword] = value.clone();
    }
    schema
}

/// None, unless it is an array.
pub fn elements(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

fn nullable(mut schema: Value) -> Value {
    match remove(&mut schema, "$ref") {
        Some(named) => schema["anyOf"] = json!([{"$ref": named}, {"type": "null"}]),
        None => schema["type"] = json!([schema["type"], "null"]),
    }
    schema
}

fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}
