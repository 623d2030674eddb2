"""The calls for wallets, the feed, the statement and payouts."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from .._request import Call, _batch, _call, _span, _target
from ..models import (
    Currency,
    Entry,
    FailedPayout,
    MoneyKind,
    Page,
    PayoutReport,
    PayoutResult,
    Receipt,
    Share,
    Statement,
    Summary,
    Wallet,
)


def deposit(
    user: str, amount: int, *, reference: str | None = None, key: str | None = None
) -> Call[Receipt]:
    body = {"amount": amount, "reference": reference}
    return _call(Receipt, "POST", _target("users", user, "deposits"), body, key)


def withdraw(
    user: str, amount: int, *, reference: str | None = None, key: str | None = None
) -> Call[Receipt]:
    body = {"amount": amount, "reference": reference}
    return _call(Receipt, "POST", _target("users", user, "withdrawals"), body, key)


def wallet(user: str) -> Call[Wallet]:
    return _call(Wallet, "GET", _target("users", user))


def entries(
    user: str,
    *,
    kind: str | None = None,
    from_: datetime | None = None,
    to: datetime | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[Page[Entry]]:
    """The user's movements of money, newest first."""
    query = _span(from_, to, kind=kind, limit=limit, cursor=cursor)
    return _call(Page[Entry], "GET", _target("users", user, "entries", **query))


def summary(user: str, from_: datetime | None = None, to: datetime | None = None) -> Call[Summary]:
    """What the user sent and won. By default, from the beginning until now."""
    return _call(Summary, "GET", _target("users", user, "summary", **_span(from_, to)))


def pending_shares(user: str) -> Call[Page[Share]]:
    """The shares that the user has won, and that are not among their entries yet."""
    return _call(Page[Share], "GET", _target("users", user, "pending-shares"))


def events(*, limit: int | None = None, cursor: str | None = None) -> Call[Page[dict[str, Any]]]:
    """The feed, oldest first. Its items are of several shapes, told apart by `kind`."""
    return _call(Page[dict[str, Any]], "GET", _target("events", limit=limit, cursor=cursor))


def statement(
    from_: datetime | None = None, to: datetime | None = None, *, money: MoneyKind | None = None
) -> Call[Statement]:
    """The money held in envelopes. By default, every kind, from the beginning until now."""
    return _call(Statement, "GET", _target("statement", **_span(from_, to, money=money)))


def all_entries(
    from_: datetime | None = None,
    to: datetime | None = None,
    *,
    money: MoneyKind | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[Page[Entry]]:
    """Every user's entries, in the order posted. Even an empty page may have a `next`."""
    query = _span(from_, to, money=money, limit=limit, cursor=cursor)
    return _call(Page[Entry], "GET", _target("entries", **query))


def report_payouts(reports: Iterable[PayoutReport]) -> Call[list[PayoutResult]]:
    """Says what became of up to 1,000 entries that you pay out. `paid` is final."""
    return _batch(PayoutResult, _target("payouts"), {"items": list(reports)})


def failed_payouts(
    *, limit: int | None = None, cursor: str | None = None
) -> Call[Page[FailedPayout]]:
    """The entries whose payout failed, until they are paid."""
    target = _target("payouts", state="failed", limit=limit, cursor=cursor)
    return _call(Page[FailedPayout], "GET", target)


def currency() -> Call[Currency]:
    return _call(Currency, "GET", _target("currency"))
