"""The API's calls. Each is a method of both clients; here it only builds a `Call` for `pipeline`.

A call that takes a `key` makes one up when given none. That covers the client's own retries; to be
safe across a restart of the caller too, pass a key that is stored with the work.
"""

# `import X as X` tells type checkers that callers may name X from here.
# ruff: noqa: PLC0414

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Unpack

from . import _frames
from ._methods import Method
from ._request import Call as Call
from ._request import _call, _key_or_new, _order_target, _target
from ._terms import Changes as Changes
from ._terms import SaleChanges as SaleChanges
from ._terms import Terms as Terms
from .models import (
    Amendment,
    Blocked,
    Coupon,
    CouponState,
    Currency,
    Entry,
    Envelope,
    Order,
    OrderState,
    Page,
    Quote,
    Receipt,
    Redemption,
    RedemptionRefund,
    Released,
    Sale,
    SaleAmendment,
    SaleStatus,
    Share,
    Statement,
    Template,
    Wallet,
)


def call(
    method: str, target: str, body: Mapping[str, object] | None = None, *, key: str | None = None
) -> Call[dict[str, Any]]:
    """Any call of the HTTP API. `target` is a path with its query string."""
    return _call(dict[str, Any], method, target, body, key)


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
    return call("POST", _target("envelopes", dry_run="true"), body)


def envelope(envelope: str) -> Call[Envelope]:
    return _call(Envelope, "GET", _target("envelopes", envelope))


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
    user: str, *, kind: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[Page[Entry]]:
    """The user's movements of money, newest first."""
    target = _target("users", user, "entries", kind=kind, limit=limit, cursor=cursor)
    return _call(Page[Entry], "GET", target)


def events(*, limit: int | None = None, cursor: str | None = None) -> Call[Page[dict[str, Any]]]:
    """The feed, oldest first. Its items are of several shapes, told apart by `kind`."""
    return _call(Page[dict[str, Any]], "GET", _target("events", limit=limit, cursor=cursor))


def statement(from_: datetime | None = None, to: datetime | None = None) -> Call[Statement]:
    """The money held in envelopes. By default, from the beginning until now."""
    span = {"from": from_ and from_.isoformat(), "to": to and to.isoformat()}
    return _call(Statement, "GET", _target("statement", **span))


def currency() -> Call[Currency]:
    return _call(Currency, "GET", _target("currency"))


def create_sale(
    stock: int,
    *,
    per_user_limit: int | None = None,
    starts_at: datetime | None = None,
    ttl_secs: int | None = None,
    hold_secs: int | None = None,
    hold_secs_max: int | None = None,
    release_per_sec: float | None = None,
    metadata: Mapping[str, str] | None = None,
    reference: str | None = None,
    key: str | None = None,
) -> Call[Sale]:
    body = {
        "stock": stock,
        "per_user_limit": per_user_limit,
        "starts_at": starts_at,
        "ttl_secs": ttl_secs,
        "hold_secs": hold_secs,
        "hold_secs_max": hold_secs_max,
        "release_per_sec": release_per_sec,
        "metadata": metadata,
        "reference": reference,
    }
    return _call(Sale, "POST", _target("sales"), body, key)


def sale(sale: str) -> Call[Sale]:
    return _call(Sale, "GET", _target("sales", sale))


def sale_status(sale: str) -> Call[SaleStatus]:
    return _call(SaleStatus, "GET", _target("sales", sale, "status"))


def cancel_sale(sale: str) -> Call[Sale]:
    """Stops new orders."""
    return _call(Sale, "POST", _target("sales", sale, "cancel"))


def amend_sale(sale: str, *, key: str | None = None, **changes: Unpack[SaleChanges]) -> Call[Sale]:
    """Changes the sale's stock or terms."""
    return _call(Sale, "POST", _target("sales", sale, "amendments"), changes, key)


def sale_amendments(
    sale: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[Page[SaleAmendment]]:
    """The sale's amendments, oldest first."""
    target = _target("sales", sale, "amendments", limit=limit, cursor=cursor)
    return _call(Page[SaleAmendment], "GET", target)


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
    key = _key_or_new(key)
    frame = _frames.order(sale, token, user, quantity, key, reference or "")
    return Call(frame, partial(_frames.read_hold, user, reference or None), key)


def order(order: str) -> Call[Order]:
    return _call(Order, "GET", _order_target(order))


def orders(
    sale: str,
    *,
    user: str | None = None,
    state: OrderState | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[Page[Order]]:
    """The sale's orders, oldest first."""
    target = _target("sales", sale, "orders", user=user, state=state, limit=limit, cursor=cursor)
    return _call(Page[Order], "GET", target)


def confirm_order(order: str) -> Call[Order]:
    return _call(Order, "POST", _order_target(order, "confirm"))


def extend_order(order: str, hold_secs: int | None = None) -> Call[Order]:
    """Holds it until at least `hold_secs` from now; by default, the sale's."""
    return _call(Order, "POST", _order_target(order, "extend"), {"hold_secs": hold_secs})


def cancel_order(order: str, *, if_state: OrderState | None = None) -> Call[Order]:
    """Gives its stock back. An order in another state than `if_state` is returned as it is."""
    body = None if if_state is None else {"if_state": if_state}
    return _call(Order, "POST", _order_target(order, "cancel"), body)


def return_order(
    order: str, quantity: int, *, reference: str | None = None, key: str | None = None
) -> Call[Order]:
    """Puts part of a confirmed order back on sale."""
    body = {"quantity": quantity, "reference": reference}
    return _call(Order, "POST", _order_target(order, "returns"), body, key)


def block_many(users: Sequence[str], *, release_holds: bool = False) -> Call[Blocked]:
    """Blocks up to 1,000 users. `release_holds` also cancels their held orders in every sale."""
    body = {"users": users, "release_holds": release_holds}
    return _call(Blocked, "POST", _target("admin", "blocks"), body)


def release_holds(sale: str, users: Sequence[str]) -> Call[Released]:
    """Cancels the held orders of up to 1,000 users in one sale."""
    target = _target("admin", "sales", sale, "release-holds")
    return _call(Released, "POST", target, {"users": users})


def create_coupon_template(
    valid_secs: int | None = None,
    *,
    valid_until: datetime | None = None,
    single_use: bool | None = None,
    max_per_checkout: int | None = None,
    min_spend: int | None = None,
    merchants: Sequence[str] | None = None,
    reference: str | None = None,
    key: str | None = None,
) -> Call[Template]:
    """Needs `valid_secs`, `valid_until` or both. A coupon expires at the earlier of the two."""
    body = {
        "valid_secs": valid_secs,
        "valid_until": valid_until,
        "single_use": single_use,
        "max_per_checkout": max_per_checkout,
        "min_spend": min_spend,
        "merchants": merchants,
        "reference": reference,
    }
    return _call(Template, "POST", _target("coupon-templates"), body, key)


def coupon_template(template: str) -> Call[Template]:
    return _call(Template, "GET", _target("coupon-templates", template))


def coupon(coupon: str) -> Call[Coupon]:
    return _call(Coupon, "GET", _target("coupons", coupon))


def coupons(
    user: str,
    *,
    state: CouponState | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[Page[Coupon]]:
    """The user's coupons in one state, by default `available`, the soonest to expire first."""
    target = _target("users", user, "coupons", state=state, limit=limit, cursor=cursor)
    return _call(Page[Coupon], "GET", target)


def quote(
    user: str, merchant: str, amount: int, *, coupons: Sequence[str] | None = None
) -> Call[Quote]:
    """How `redeem` would pay now. Nothing is spent."""
    body = {"user": user, "merchant": merchant, "amount": amount, "coupons": coupons}
    return _call(Quote, "POST", _target("redemptions", dry_run="true"), body)


def redeem(
    user: str,
    merchant: str,
    amount: int,
    *,
    coupons: Sequence[str] | None = None,
    hold_secs: int | None = None,
    reference: str | None = None,
    key: str | None = None,
) -> Call[Redemption]:
    """Pays as much of a purchase as the named coupons cover; by default, any that apply.

    With `hold_secs` it only reserves them, until it is confirmed, is cancelled or lapses.
    """
    body = {
        "user": user,
        "merchant": merchant,
        "amount": amount,
        "coupons": coupons,
        "hold_secs": hold_secs,
        "reference": reference,
    }
    return _call(Redemption, "POST", _target("redemptions"), body, key)


def redemption(redemption: str) -> Call[Redemption]:
    return _call(Redemption, "GET", _target("redemptions", redemption))


def confirm_redemption(redemption: str) -> Call[Redemption]:
    """Spends the coupons that it holds."""
    return _call(Redemption, "POST", _target("redemptions", redemption, "confirm"))


def cancel_redemption(redemption: str) -> Call[Redemption]:
    """Gives a hold's coupons back. A redemption in another state is returned as it is."""
    return _call(Redemption, "POST", _target("redemptions", redemption, "cancel"))


def refund_redemption(
    redemption: str, amount: int, *, reference: str | None = None, key: str | None = None
) -> Call[RedemptionRefund]:
    """Undoes part or all of a redemption."""
    body = {"amount": amount, "reference": reference}
    return _call(RedemptionRefund, "POST", _target("redemptions", redemption, "refunds"), body, key)


class Methods:
    """What `Client` and `AsyncClient` both have."""

    call = Method(call)
    claim = Method(claim)
    peek = Method(peek)
    send = Method(send)
    check_send = Method(check_send)
    envelope = Method(envelope)
    cancel = Method(cancel)
    amend = Method(amend)
    amendments = Method(amendments)
    shares = Method(shares)
    shares_of = Method(shares_of)
    deposit = Method(deposit)
    withdraw = Method(withdraw)
    wallet = Method(wallet)
    entries = Method(entries)
    events = Method(events)
    statement = Method(statement)
    currency = Method(currency)
    create_sale = Method(create_sale)
    sale = Method(sale)
    sale_status = Method(sale_status)
    cancel_sale = Method(cancel_sale)
    amend_sale = Method(amend_sale)
    sale_amendments = Method(sale_amendments)
    place_order = Method(place_order)
    order = Method(order)
    orders = Method(orders)
    confirm_order = Method(confirm_order)
    extend_order = Method(extend_order)
    cancel_order = Method(cancel_order)
    return_order = Method(return_order)
    block_many = Method(block_many)
    release_holds = Method(release_holds)
    create_coupon_template = Method(create_coupon_template)
    coupon_template = Method(coupon_template)
    coupon = Method(coupon)
    coupons = Method(coupons)
    quote = Method(quote)
    redeem = Method(redeem)
    redemption = Method(redemption)
    confirm_redemption = Method(confirm_redemption)
    cancel_redemption = Method(cancel_redemption)
    refund_redemption = Method(refund_redemption)
