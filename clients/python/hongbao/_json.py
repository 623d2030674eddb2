"""Between the API's JSON and the models."""

import dataclasses
import functools
import json
from collections.abc import Mapping
from datetime import datetime
from types import UnionType
from typing import Any, get_args, get_origin

from .models import Page


def given(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def dump(fields: Mapping[str, object]) -> bytes:
    return json.dumps(given(fields), separators=(",", ":"), default=_plain).encode()


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"the API takes no {type(value).__name__}; amounts are integers in minor units")


def load(shape: Any, value: Any) -> Any:
    """Builds `shape` from parsed JSON. Answers may gain fields, so those it lacks are dropped."""
    origin = get_origin(shape)
    if value is None:
        return None
    if origin is UnionType:
        return load(get_args(shape)[0], value)
    if origin is list:
        return [load(get_args(shape)[0], item) for item in value]
    if origin is Page:
        return Page([load(get_args(shape)[0], item) for item in value["items"]], value.get("next"))
    if shape is datetime:
        return datetime.fromisoformat(value)
    if isinstance(shape, type) and dataclasses.is_dataclass(shape):
        known = (field for field in _fields(shape) if field[0] in value)
        return shape(**{name: load(kind, value[key]) for key, name, kind in known})
    return value


@functools.cache
def _fields(shape: type) -> list[tuple[str, str, Any]]:
    """Each field's key in JSON, its name, which ends in `_` if the key is a keyword, and its type."""
    return [(it.name.removesuffix("_"), it.name, it.type) for it in dataclasses.fields(shape)]
