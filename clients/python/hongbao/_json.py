"""Between the API's JSON and the models."""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from datetime import datetime
from types import UnionType
from typing import Any, Union, cast, get_args, get_origin

from ._pages import Page


def given(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def dump(fields: Mapping[str, object]) -> bytes:
    return json.dumps(given(fields), separators=(",", ":"), default=_plain).encode()


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # A field that is left out of comparisons belongs to answers, and no request takes it.
        names = (it.name for it in dataclasses.fields(value) if it.compare)
        return given({name.removesuffix("_"): getattr(value, name) for name in names})
    raise TypeError(f"the API takes no {type(value).__name__}; amounts are integers in minor units")


def load(shape: Any, value: Any) -> Any:
    """Builds `shape` from parsed JSON. Answers may gain fields, so those it lacks are dropped."""
    return None if value is None else _loader(shape)(value)


@functools.cache
def _loader(shape: Any) -> Callable[[Any], Any]:
    """Looks into a type once, and not for each item of a long list."""
    origin = get_origin(shape)
    if origin in (UnionType, Union):
        return _loader(get_args(shape)[0])
    if origin is list:
        item = _loader(get_args(shape)[0])
        return lambda value: list(map(item, value))
    if origin is dict and get_args(shape)[1] is not Any:
        item = _loader(get_args(shape)[1])
        return lambda value: {key: item(it) for key, it in value.items()}
    if origin is Page:
        item = _loader(get_args(shape)[0])
        return lambda value: Page(list(map(item, value["items"])), value.get("next"))
    if shape is datetime:
        return datetime.fromisoformat
    if isinstance(shape, type) and dataclasses.is_dataclass(shape):
        # A field's name ends in `_` if its key in JSON is a keyword.
        fields = [
            (it.name.removesuffix("_"), it.name, _loader(cast(Any, it.type)))
            for it in dataclasses.fields(shape)
        ]
        return lambda value: shape(
            **{
                name: None if value[key] is None else build(value[key])
                for key, name, build in fields
                if key in value
            }
        )
    return lambda value: value
