"""The calls for envelopes and campaigns."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Unpack

from .. import _frames
from .._request import Call, _batch, _call, _target
from .._terms import Changes, Peek, Terms
from ..models import Amendment, Envelope, Page, Peeked, Share, State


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


def peek_many(peeks: Iterable[Peek]) -> Call[list[Peeked]]:
    """Up to 1,000 peeks in one request, each with a result or a refusal of its own, in order."""
    return _batch(Peeked, _target("peeks"), {"peeks": list(peeks)})


def send(
    sender: str,
    total: int,
    count: int,
    *,
    key: str | None = None,
    **terms: Unpack[Terms],
) -> Call[Envelope]:
    """Makes an envelope of `total` minor units in `count` shares."""
    body = {"sender": sender, "total": total, "count": count, **terms}
    return _call(Envelope, "POST", _target("envelopes"), body, key)


def check_send(sender: str, total: int, count: int, **terms: Unpack[Terms]) -> Call[dict[str, Any]]:
    """Fails as `send` would, or returns the terms with their defaults. Nothing is sent."""
    body = {"sender": sender, "total": total, "count": count, **terms}
    return _call(dict[str, Any], "POST", _target("envelopes", dry_run="true"), body)


def envelope(envelope: str) -> Call[Envelope]:
    return _call(Envelope, "GET", _target("envelopes", envelope))


def find_envelopes(
    *,
    payment_id: str | None = None,
    reference: str | None = None,
    state: State | None = None,
    count_min: int | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[Page[Envelope]]:
    """By exactly one of the first three, newest first. Even an empty page may have a `next`."""
    query = {
        "payment_id": payment_id,
        "reference": reference,
        "state": state,
        "count_min": count_min,
    }
    return _call(Page[Envelope], "GET", _target("envelopes", **query, limit=limit, cursor=cursor))


def cancel(envelope: str) -> Call[Envelope]:
    """Closes the envelope, and refunds what is left."""
    return _call(Envelope, "POST", _target("envelopes", envelope, "cancel"))


def amend(envelope: str, *, key: str | None = None, **changes: Unpack[Changes]) -> Call[Envelope]:
    """Tops the envelope up, or changes its rates or its end."""
    return _call(Envelope, "POST", _target("envelopes", envelope, "amendments"), changes, key)


def amendments(
    envelope: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[Page[Amendment]]:
    """The envelope's amendments, oldest first."""
    target = _target("envelopes", envelope, "amendments", limit=limit, cursor=cursor)
    return _call(Page[Amendment], "GET", target)


def shares(
    envelope: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[Page[Share]]:
    """The envelope's shares, by position."""
    target = _target("envelopes", envelope, "claims", limit=limit, cursor=cursor)
    return _call(Page[Share], "GET", target)


def shares_of(envelope: str, user: str) -> Call[Page[Share]]:
    """One user's shares, each with how far its payout has come."""
    return _call(Page[Share], "GET", _target("envelopes", envelope, "claims", user))
