"""The calls for flash sales."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Unpack

from .. import _frames
from .._request import Call, _call, _key_or_new, _order_target, _target
from .._terms import SaleChanges
from ..models import (
    Blocked,
    Order,
    OrderState,
    Page,
    Released,
    Sale,
    SaleAmendment,
    SaleStatus,
    State,
)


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


def find_sales(
    *,
    reference: str | None = None,
    state: State | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[Page[Sale]]:
    """By exactly one of the first two, newest first. Even an empty page may have a `next`."""
    target = _target("sales", reference=reference, state=state, limit=limit, cursor=cursor)
    return _call(Page[Sale], "GET", target)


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


def orders_of(
    user: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[Page[Order]]:
    """The user's orders in all sales, newest first."""
    return _call(Page[Order], "GET", _target("users", user, "orders", limit=limit, cursor=cursor))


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
