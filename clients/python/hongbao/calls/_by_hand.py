"""The calls that are not generated: those with a frame of their own, and the raw call."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from .. import _frames, _request
from .._request import Call
from ..models import Order, Share


def call(
    method: str, target: str, body: Mapping[str, object] | None = None, *, key: str | None = None
) -> Call[dict[str, Any]]:
    """Any call of the HTTP API. `target` is a path with its query string."""
    if method == "POST":
        key = _request.key_or_new(key)
    return _request.to(dict[str, Any], method, target, body=body, key=key)


def claim(
    envelope: str,
    token: str,
    user: str,
    *,
    attempt: int = 1,
    group: str | None = None,
    passphrase: str | None = None,
) -> Call[Share]:
    """Opens the envelope for a user. A repeat returns the same share."""
    frame = _frames.claim(
        _frames.CLAIM, envelope, token, user, attempt, group or "", passphrase or ""
    )
    return Call(frame, partial(_frames.read_share, envelope, user))


def peek(
    envelope: str,
    token: str,
    user: str,
    *,
    attempt: int = 1,
    group: str | None = None,
    passphrase: str | None = None,
) -> Call[Share | None]:
    """The user's share, or None if there is one to be had. Fails as a claim would."""

    def read(reply: _frames.Frame) -> Share | None:
        return None if reply[0] == _frames.AVAILABLE else _frames.read_share(envelope, user, reply)

    frame = _frames.claim(
        _frames.PEEK, envelope, token, user, attempt, group or "", passphrase or ""
    )
    return Call(frame, read)


def place_order(
    sale: str,
    token: str,
    user: str,
    *,
    quantity: int = 1,
    reference: str | None = None,
    key: str | None = None,
) -> Call[Order]:
    """Holds stock until the order is confirmed, is cancelled or lapses."""
    key = _request.key_or_new(key)
    frame = _frames.order(sale, token, user, quantity, key, reference or "")
    return Call(frame, partial(_frames.read_hold, user, reference or None), key)
