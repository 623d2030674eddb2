"""How a call of the HTTP API becomes a frame, and its answer a model."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar, cast
from urllib import parse

from . import _frames, _json

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(slots=True)
class Call(Generic[T_co]):
    """One request, which takes effect once however often it is sent."""

    frame: _frames.Frame
    read: Callable[[_frames.Frame], T_co]
    key: str | None = None


def _order_target(order: str, *action: str) -> str:
    return _target("sales", order.partition("-")[0], "orders", order, *action)


def _key_or_new(key: str | None) -> str:
    return secrets.token_hex(16) if key is None else key


def _target(*segments: str, **query: object) -> str:
    encoded = (_frames.utf8("an id or a user", segment) for segment in segments)
    path = "/v1/" + "/".join(parse.quote(segment, safe="") for segment in encoded)
    fields = parse.urlencode(_json.given(query))
    return f"{path}?{fields}" if fields else path


def _span(from_: datetime | None, to: datetime | None, **query: object) -> dict[str, object]:
    """A query with a span of time, whose `from` cannot be a keyword argument."""
    return {"from": from_ and from_.isoformat(), "to": to and to.isoformat(), **query}


def _call(
    shape: type[T],
    method: str,
    target: str,
    body: Mapping[str, object] | None = None,
    key: str | None = None,
) -> Call[T]:
    def read(reply: _frames.Frame) -> T:
        value, replayed = _frames.read_document(reply)
        return cast(T, _json.load(shape, value | {"replayed": True} if replayed else value))

    if method == "POST":
        key = _key_or_new(key)
    frame = _frames.call(method, target, key or "", b"" if body is None else _json.dump(body))
    return Call(frame, read, key)


def _batch(shape: type[T], target: str, body: Mapping[str, object]) -> Call[list[T]]:
    """A POST whose answer has one of its `results` for each item."""
    whole = _call(dict[str, Any], "POST", target, body)

    def read(reply: _frames.Frame) -> list[T]:
        return [_json.load(shape, result) for result in whole.read(reply)["results"]]

    return Call(whole.frame, read, whole.key)
