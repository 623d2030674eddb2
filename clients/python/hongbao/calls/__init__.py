"""The API's calls. Each is a method of both clients; here it only builds a `Call` for `pipeline`.

A call that takes a `key` makes one up when given none. That covers the client's own retries; to be
safe across a restart of the caller too, pass a key that is stored with the work.
"""

# `import X as X` tells type checkers that callers may name X from here.

from collections.abc import Mapping
from typing import Any

from .._methods import Method
from .._request import Call as Call
from .._request import _call
from .._terms import Changes as Changes
from .._terms import Peek as Peek
from .._terms import SaleChanges as SaleChanges
from .._terms import Terms as Terms
from ._coupon import *
from ._envelope import *
from ._sale import *
from ._wallet import *


def call(
    method: str, target: str, body: Mapping[str, object] | None = None, *, key: str | None = None
) -> Call[dict[str, Any]]:
    """Any call of the HTTP API. `target` is a path with its query string."""
    return _call(dict[str, Any], method, target, body, key)


class Methods:
    """What `Client` and `AsyncClient` both have."""

    call = Method(call)
    claim = Method(claim)
    peek = Method(peek)
    peek_many = Method(peek_many)
    send = Method(send)
    check_send = Method(check_send)
    envelope = Method(envelope)
    find_envelopes = Method(find_envelopes)
    cancel = Method(cancel)
    amend = Method(amend)
    amendments = Method(amendments)
    shares = Method(shares)
    shares_of = Method(shares_of)
    deposit = Method(deposit)
    withdraw = Method(withdraw)
    wallet = Method(wallet)
    entries = Method(entries)
    summary = Method(summary)
    pending_shares = Method(pending_shares)
    events = Method(events)
    statement = Method(statement)
    all_entries = Method(all_entries)
    report_payouts = Method(report_payouts)
    failed_payouts = Method(failed_payouts)
    currency = Method(currency)
    create_sale = Method(create_sale)
    sale = Method(sale)
    find_sales = Method(find_sales)
    sale_status = Method(sale_status)
    cancel_sale = Method(cancel_sale)
    amend_sale = Method(amend_sale)
    sale_amendments = Method(sale_amendments)
    place_order = Method(place_order)
    order = Method(order)
    orders = Method(orders)
    orders_of = Method(orders_of)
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
    find_redemptions = Method(find_redemptions)
    confirm_redemption = Method(confirm_redemption)
    cancel_redemption = Method(cancel_redemption)
    refund_redemption = Method(refund_redemption)
