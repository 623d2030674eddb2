"""The keyword arguments of the calls that take many."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Required, TypedDict

from .models import Prize, Round, Split


class Terms(TypedDict, total=False):
    """An envelope's optional terms."""

    split: Split | None
    min_share: int | None
    max_share: int | None
    prizes: Sequence[Prize] | None
    greeting: str | None
    starts_at: datetime | None
    ttl_secs: int | None
    recipients: Sequence[str] | None
    group: str | None
    passphrase: str | None
    payment_id: str | None
    reference: str | None
    parts: int | None
    attempts: int | None
    max_wins: int | None
    win_rate: float | None
    release_per_sec: float | None
    coupon_template: str | None
    rounds: Sequence[Round] | None
    max_wins_per_round: int | None
    metadata: Mapping[str, str] | None


class Changes(TypedDict, total=False):
    """What an envelope's amendment changes. What it leaves out stays as it is."""

    add_total: int | None
    add_count: int | None
    add_prizes: Sequence[Prize] | None
    payment_id: str | None
    win_rate: float | None
    release_per_sec: float | None
    expires_at: datetime | None
    reference: str | None


class SaleChanges(TypedDict, total=False):
    """What a sale's amendment changes. A negative `add_stock` takes stock off sale."""

    add_stock: int | None
    per_user_limit: int | None
    release_per_sec: float | None
    hold_secs: int | None
    expires_at: datetime | None
    reference: str | None


class Peek(TypedDict, total=False):
    """The arguments of `peek`, as one item of `peek_many`."""

    envelope: Required[str]
    token: Required[str]
    user: Required[str]
    attempt: int | None
    group: str | None
    passphrase: str | None
