"""How a call of the HTTP API becomes a frame, and its answer a model."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar, cast
from urllib import parse

from . import _frames, _json
from ._codes import Code
from ._errors import Error

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(slots=True)
class Call(Generic[T_co]):
    """One request, which takes effect once however often it is sent."""

    frame: _frames.Frame
    read: Callable[[_frames.Frame], T_co]
    key: str | None = None


def key_or_new(key: str | None) -> str:
    return secrets.token_hex(16) if key is None else key


def segment(name: str, value: str) -> str:
    """An argument as part of a path. An empty one would make it another call's path."""
    encoded = _frames.utf8(name, value)
    if not encoded:
        raise Error(Code.INVALID_REQUEST, f"{name}: must not be empty")
    return parse.quote(encoded, safe="")


def prefix(name: str, value: str) -> str:
    """The id that another starts with, as an order's starts with its sale's."""
    return segment(name, value).partition("-")[0]


def to(
    shape: type[T],
    method: str,
    path: str,
    *,
    query: Mapping[str, object] | None = None,
    body: Mapping[str, object] | None = None,
    key: str | None = None,
) -> Call[T]:
    def read(reply: _frames.Frame) -> T:
        value, replayed = _frames.read_document(reply)
        return cast(T, _json.load(shape, value | {"replayed": True} if replayed else value))

    fields = parse.urlencode({name: _text(it) for name, it in _json.given(query or {}).items()})
    target = f"{path}?{fields}" if fields else path
    frame = _frames.call(method, target, key or "", b"" if body is None else _json.dump(body))
    return Call(frame, read, key)


def batch(shape: type[T], method: str, path: str, **parts: Any) -> Call[list[T]]:
    """A call whose answer has one of its `results` for each item of its body."""
    whole = to(dict[str, Any], method, path, **parts)

    def read(reply: _frames.Frame) -> list[T]:
        return [_json.load(shape, result) for result in whole.read(reply)["results"]]

    return Call(whole.frame, read, whole.key)


def _text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, datetime) else value
