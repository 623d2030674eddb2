//! The kinds of argument that a declaration's `takes` can name.
//!
//! | Kind | Is in | The daemon gets |
//! |---|---|---|
//! | [`EnvelopeId`], [`SaleId`], [`LedgerId`] | the path, as `{id}` | an [`Id`] of that kind |
//! | [`UserId`], [`Class`] | the path, as `{user}` or `{class}` | itself |
//! | [`Param<T>`], [`TimeParam`] | the query string, under the argument's name | an `Option` |
//! | [`RequiredParam<T>`] | the same, and OpenAPI requires it | an `Option`, since a list's cursor can stand in for it |
//! | [`ListOptions`] | the query string, as `limit` and `cursor` | itself |
//! | [`Body<T>`] | the body | a `Box<T>` |
//! | [`Key`], [`KeyOrDryRun`] | `Idempotency-Key` | the key; `None` for a dry run |
//!
//! A kind that only one feature uses is in that feature's module.

use std::marker::PhantomData;

use hongbao_types::{Class, Code, Id, IdempotencyKey, Kind, ListOptions, Refusal, Time, UserId};
use serde::de::{DeserializeOwned, value::StrDeserializer};

use crate::{call::Reader, json};

/// One kind of argument, and how it is read from a call.
pub trait Argument {
    type Value;

    fn read(name: &str, call: &mut Reader) -> Result<Self::Value, Refusal>;
}

pub struct EnvelopeId;
pub struct SaleId;
/// The id of a coupon template or a redemption.
pub struct LedgerId;
/// For a type whose JSON is a string.
pub struct Param<T>(PhantomData<T>);
pub struct RequiredParam<T>(PhantomData<T>);
pub struct TimeParam;
pub struct Body<T>(PhantomData<T>);
pub struct Key;
pub struct KeyOrDryRun;

impl EnvelopeId {
    pub(super) fn parse(text: &str) -> Result<Id, Refusal> {
        id(text, Id::is_envelope, "no envelope has this id")
    }
}

fn id(text: &str, is_of_kind: fn(Id) -> bool, detail: &'static str) -> Result<Id, Refusal> {
    text.parse().ok().filter(|id| is_of_kind(*id)).ok_or_else(|| Code::NotFound.because(detail))
}

impl Argument for EnvelopeId {
    type Value = Id;

    fn read(_: &str, call: &mut Reader) -> Result<Id, Refusal> {
        Self::parse(&call.path_value())
    }
}

impl Argument for SaleId {
    type Value = Id;

    fn read(_: &str, call: &mut Reader) -> Result<Id, Refusal> {
        id(&call.path_value(), Id::is_sale, "no sale has this id")
    }
}

impl Argument for LedgerId {
    type Value = Id;

    fn read(_: &str, call: &mut Reader) -> Result<Id, Refusal> {
        id(&call.path_value(), |id| id.kind() == Kind::Ledger, Code::NotFound.title())
    }
}

impl Argument for UserId {
    type Value = Self;

    fn read(name: &str, call: &mut Reader) -> Result<Self, Refusal> {
        call.path_value().parse().map_err(|rule| Refusal::invalid(format!("{name}: {rule}")))
    }
}

impl Argument for Class {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        call.path_value().parse().map_err(|cause: &str| Code::NotFound.because(cause))
    }
}

impl<T: DeserializeOwned> Argument for Param<T> {
    type Value = Option<T>;

    fn read(name: &str, call: &mut Reader) -> Result<Option<T>, Refusal> {
        call.query_value(name, |text| {
            T::deserialize(StrDeserializer::<serde_json::Error>::new(text))
        })
    }
}

impl<T: DeserializeOwned> Argument for RequiredParam<T> {
    type Value = Option<T>;

    fn read(name: &str, call: &mut Reader) -> Result<Option<T>, Refusal> {
        Param::read(name, call)
    }
}

impl Argument for TimeParam {
    type Value = Option<Time>;

    /// An offset's `+` arrives as a space unless it was percent-encoded, which people seldom do.
    fn read(name: &str, call: &mut Reader) -> Result<Option<Time>, Refusal> {
        let parse = |text: &str| match text {
            "" => Ok(None),
            _ => text.parse().or_else(|_| text.replace(' ', "+").parse()).map(Some),
        };
        call.query_value(name, parse).map(Option::flatten)
    }
}

impl Argument for ListOptions {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        let limit = call.query_value("limit", str::parse)?;
        let cursor = call.query_value("cursor", str::parse::<String>)?;
        Ok(Self { limit, cursor: cursor.filter(|cursor| !cursor.is_empty()) })
    }
}

impl<T: DeserializeOwned> Argument for Body<T> {
    type Value = Box<T>;

    fn read(_: &str, call: &mut Reader) -> Result<Box<T>, Refusal> {
        json::body(call.body())
    }
}

impl Argument for Key {
    type Value = IdempotencyKey;

    fn read(_: &str, call: &mut Reader) -> Result<IdempotencyKey, Refusal> {
        let missing = Refusal::invalid("Idempotency-Key: this call needs one, of 1 to 255 bytes");
        IdempotencyKey::new(call.idempotency_key).ok_or(missing)
    }
}

impl Argument for KeyOrDryRun {
    type Value = Option<IdempotencyKey>;

    fn read(name: &str, call: &mut Reader) -> Result<Self::Value, Refusal> {
        match call.query_value("dry_run", str::parse)? {
            Some(true) => Ok(None),
            _ => Key::read(name, call).map(Some),
        }
    }
}
