//! What OpenAPI says of each kind of answer, which a declaration's `gives` names.

use hongbao_types::{EventView, Quote, ShareView, Terms};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Description, content,
    plain::{reference, remove},
};

/// The answer to a dry run.
pub trait DryRun: ToSchema {
    /// Clients have a method of its own for the dry run.
    const METHOD: &str;
}

impl DryRun for Terms {
    const METHOD: &str = "check_send";
}

impl DryRun for Quote {
    const METHOD: &str = "quote";
}

impl Description<'_> {
    /// An answer with an array of `results` is that of a batch.
    pub fn one<T: ToSchema>(&mut self) {
        let name = self.schemas.of::<T>();
        self.answer(200, "As it is now", &name);
        match self.schemas.item(&name, "results").map(str::to_owned) {
            Some(result) => self.clients_get("batch", &result),
            None => self.clients_get("one", &name),
        }
    }

    pub fn list<T: ToSchema>(&mut self) {
        self.items::<T>("list", "Part of the list");
    }

    /// A list that is short enough to have no cursor.
    pub fn whole_list<T: ToSchema>(&mut self) {
        self.items::<T>("whole_list", "The whole list");
    }

    pub fn feed(&mut self) {
        self.items::<EventView>("feed", "Part of the feed");
    }

    pub fn created<T: ToSchema>(&mut self) {
        let name = self.schemas.of::<T>();
        self.replayable(201, "What was made", &name);
        self.clients_get("created", &name);
    }

    /// Generators give a call one type of answer, so both statuses have the union of the two.
    pub fn created_or_dry_run<T: ToSchema, Dry: DryRun>(&mut self) {
        let (made, dry) = (self.schemas.of::<T>(), self.schemas.of::<Dry>());
        let meaning = format!("The fields of `{made}`; after a dry run, only those of `{dry}`.");
        let union = json!({"oneOf": [reference(&made), reference(&dry)], "description": meaning});
        let call = self.operation["operationId"].as_str().expect("it has been named");
        let name = self.schemas.define(format!("{call}Result"), union);
        self.replayable(201, "What was made", &name);
        self.answer(200, "A dry run that would succeed", &name);
        self.clients_get("created", &made);
        self.operation["x-hongbao-dry-run"] = json!({"method": Dry::METHOD, "schema": dry});
    }

    pub fn share(&mut self) {
        let name = self.schemas.of::<ShareView>();
        self.replayable(201, "The share", &name);
        self.replayable(200, "A repeat: the same share", &name);
        self.clients_get("created", &name);
    }

    pub fn unspecified(&mut self) {
        let content = content(json!({"type": "object"}));
        self.operation["responses"]["200"] =
            json!({"description": "Its fields are not promised", "content": content});
        remove(&mut self.operation, "x-hongbao-method");
    }

    fn items<T: ToSchema>(&mut self, kind: &str, meaning: &str) {
        let name = self.schemas.list::<T>();
        self.answer(200, meaning, &name);
        self.clients_get(kind, &T::name());
    }

    fn clients_get(&mut self, kind: &str, schema: &str) {
        self.operation["x-hongbao-answer"] = json!({"kind": kind, "schema": schema});
    }

    fn answer(&mut self, status: u16, meaning: &str, name: &str) -> &mut Value {
        self.schemas.answers.push(name.into());
        let answer = &mut self.operation["responses"][status.to_string()];
        *answer = json!({"description": meaning, "content": content(reference(name))});
        answer
    }

    fn replayable(&mut self, status: u16, meaning: &str, name: &str) {
        self.answer(status, meaning, name)["headers"] = json!({"Idempotent-Replayed": {
            "description": "This is the answer to an earlier request, given again.",
            "schema": {"type": "string", "enum": ["true"]},
        }});
    }
}
