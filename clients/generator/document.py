"""Reads the OpenAPI document, with its `x-hongbao-*` extensions, into an `Api`."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from .model import (
    Api,
    Choice,
    Code,
    Field,
    ListOf,
    MapOf,
    Method,
    Model,
    PathValue,
    Scalar,
    Shape,
    Type,
)
from .text import snake

Json = dict[str, Any]

_SHAPES = {
    "one": Shape.ONE,
    "created": Shape.ONE,
    "batch": Shape.ONE,
    "list": Shape.PAGES,
    "whole_list": Shape.WHOLE_LIST,
    "feed": Shape.FEED,
}
_INTEGERS = {None: Scalar.INTEGER, 64: Scalar.SUM, 128: Scalar.BIG_SUM}


def read(document: Json) -> Api:
    schemas = _Schemas(document["components"]["schemas"])
    methods = [
        method
        for path, operations in document["paths"].items()
        for verb, operation in operations.items()
        for method in _methods(schemas, verb.upper(), path, operation)
    ]
    methods.sort(key=lambda method: (method.group, method.name))
    named = [schemas.named("Code"), *schemas.used.values()]
    choices = {it for it in named if isinstance(it, Choice)}
    return Api(
        version=document["info"]["version"],
        methods=tuple(methods),
        models=tuple(with_parts(sorted(_models(named), key=lambda it: it.name))),
        choices=tuple(sorted(choices, key=lambda it: it.name)),
        codes=tuple(map(_code, document["x-hongbao-codes"])),
        requests=frozenset(it.name for it in with_parts(_models(it.body for it in methods))),
        answers=frozenset(it.name for it in with_parts(it.answer for it in methods)),
        replayable=frozenset(it.answer.name for it in methods if it.can_replay),
    )


class _Schemas:
    """Reads each named schema when it is first used, so unused ones are left out."""

    def __init__(self, schemas: Json) -> None:
        self._schemas = schemas
        self.used: dict[str, Choice | Model] = {}

    def named(self, name: str) -> Choice | Model:
        if name not in self.used:
            schema = self._schemas[name]
            if "enum" in schema:
                self.used[name] = Choice(name, _doc(schema), tuple(schema["enum"]))
            else:
                own_name = schema.get("x-hongbao-name", name)
                self.used[name] = Model(own_name, _doc(schema), self._fields(schema))
        return self.used[name]

    def model(self, name: str) -> Model:
        model = self.named(name)
        if not isinstance(model, Model):
            raise TypeError(f"{name}: a body or an answer must be an object")
        return model

    def content(self, holder: Json) -> Model:
        return self.model(_name(holder["content"]["application/json"]["schema"]))

    def type(self, schema: Json) -> Type:
        if "$ref" in schema:
            return self.named(_name(schema))
        if "anyOf" in schema:
            (present,) = (it for it in schema["anyOf"] if it.get("type") != "null")
            return self.type(present)
        kinds = schema.get("type", [])
        match [kinds] if isinstance(kinds, str) else [it for it in kinds if it != "null"]:
            case ["string"]:
                return Scalar.TIME if schema.get("format") == "date-time" else Scalar.STRING
            case ["integer"]:
                return _INTEGERS[schema.get("x-hongbao-bits")]
            case ["number"]:
                return Scalar.FLOAT
            case ["boolean"]:
                return Scalar.BOOLEAN
            case ["array"]:
                return ListOf(self.type(schema["items"]))
            case ["object"] if isinstance(schema.get("additionalProperties"), dict):
                return MapOf(self.type(schema["additionalProperties"]))
        raise TypeError(f"the clients have no type for this schema: {schema}")

    def _fields(self, schema: Json) -> tuple[Field, ...]:
        properties = schema["properties"]
        required = [it for it in schema.get("required", []) if not _is_nullable(properties[it])]
        return tuple(
            Field(name, self.type(properties[name]), name in required, _doc(properties[name]))
            for name in [*required, *sorted(properties.keys() - required)]
        )


def _methods(schemas: _Schemas, verb: str, path: str, operation: Json) -> Iterator[Method]:
    """None for a call that clients leave out, and two for one that has a dry run."""
    if "x-hongbao-method" not in operation:
        return
    parameters = operation.get("parameters", [])
    in_path = {f"{{{it['name']}}}": it for it in parameters if it["in"] == "path"}
    query = [it for it in parameters if it["in"] == "query" and it["name"] != "dry_run"]
    kind, body = operation["x-hongbao-answer"]["kind"], operation.get("requestBody")
    if kind == "batch":
        answer = schemas.content(operation["responses"]["200"])
    else:
        answer = schemas.model(operation["x-hongbao-answer"]["schema"])

    def argument(parameter: Json) -> Field:
        name = parameter.get("x-hongbao-name") or parameter["name"]
        is_required = parameter.get("required", False)
        return Field(name, schemas.type(parameter["schema"]), is_required, _doc(parameter))

    method = Method(
        name=operation["x-hongbao-method"],
        doc=operation["summary"],
        group=snake(operation["tags"][0]),
        verb=verb,
        path=tuple(_path_value(in_path[it]) if it in in_path else it for it in path.split("/")[1:]),
        path_arguments=tuple(argument(it) for it in in_path.values() if "x-hongbao-name" in it),
        query=tuple(map(argument, query)),
        is_dry_run=False,
        body=schemas.content(body) if body else None,
        takes_key=operation.get("x-hongbao-key", False),
        answer=answer,
        shape=_SHAPES[kind],
        can_replay=kind == "created",
        is_batch=kind == "batch",
        frame=operation.get("x-hongbao-frame"),
    )
    yield method
    if dry_run := operation.get("x-hongbao-dry-run"):
        yield dataclasses.replace(
            method,
            name=dry_run["method"],
            doc=f"Check and answer, but do nothing: a dry run of `{method.name}`",
            is_dry_run=True,
            takes_key=False,
            answer=schemas.model(dry_run["schema"]),
            can_replay=False,
        )


def _path_value(parameter: Json) -> PathValue:
    whole = parameter.get("x-hongbao-prefix-of")
    return PathValue(whole, is_prefix=True) if whole else PathValue(parameter["x-hongbao-name"])


def _code(it: Json) -> Code:
    return Code(it["name"], it["number"], it["status"], it["title"], it["transient"], it["final"])


def _models(types: Iterable[Type | None]) -> Iterator[Model]:
    """The models among the types, also those in a list or a map."""
    for it in types:
        match it:
            case Model():
                yield it
            case ListOf(inner) | MapOf(inner):
                yield from _models([inner])


def with_parts(models: Iterable[Model]) -> list[Model]:
    """The models and all that they hold, once each, and each after its parts."""
    ordered: dict[str, Model] = {}
    for model in models:
        for it in [*with_parts(_models(field.type for field in model.fields)), model]:
            ordered.setdefault(it.name, it)
    return list(ordered.values())


def _name(reference: Json) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def _doc(schema: Json) -> str:
    return " ".join(schema.get("description", "").split())


def _is_nullable(schema: Json) -> bool:
    return "anyOf" in schema or "null" in schema.get("type", [])
