"""The client for asyncio."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from . import calls
from ._connection import Link
from ._errors import Error
from ._help import document_as
from ._retry import Deployment, Options
from .calls import Call

P = ParamSpec("P")
T = TypeVar("T")


def _method(
    build: Callable[P, Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        (result,) = await self._deployment.run([build(*args, **kwargs)])
        if isinstance(result, Error):
            raise result
        return result

    document_as(method, build)
    return method


class AsyncClient:
    """Belongs to one event loop, whose concurrent calls share a connection.

    `addresses` are `host:port` of the binary protocol, in order of preference: a list, or one
    string with commas. Nothing connects until the first call. A refused call raises `Error`.
    """

    def __init__(
        self, addresses: str | Iterable[str], api_key: str, options: Options | None = None
    ) -> None:
        self._deployment = Deployment(addresses, api_key, options or Options(), Link, asyncio.sleep)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._deployment.close()

    async def pipeline(self, calls: Iterable[Call[T]]) -> list[T | Error]:
        """Makes the calls at once, and returns the result or the refusal of each, in order."""
        return await self._deployment.run(list(calls))

    call = _method(calls.call)
    claim = _method(calls.claim)
    peek = _method(calls.peek)
    send = _method(calls.send)
    check_send = _method(calls.check_send)
    envelope = _method(calls.envelope)
    cancel = _method(calls.cancel)
    shares = _method(calls.shares)
    shares_of = _method(calls.shares_of)
    deposit = _method(calls.deposit)
    withdraw = _method(calls.withdraw)
    wallet = _method(calls.wallet)
    entries = _method(calls.entries)
    events = _method(calls.events)
    statement = _method(calls.statement)
    currency = _method(calls.currency)
    create_sale = _method(calls.create_sale)
    sale = _method(calls.sale)
    sale_status = _method(calls.sale_status)
    cancel_sale = _method(calls.cancel_sale)
    place_order = _method(calls.place_order)
    order = _method(calls.order)
    orders = _method(calls.orders)
    confirm_order = _method(calls.confirm_order)
    extend_order = _method(calls.extend_order)
    cancel_order = _method(calls.cancel_order)
    create_coupon_template = _method(calls.create_coupon_template)
    coupon_template = _method(calls.coupon_template)
    coupons = _method(calls.coupons)
    quote = _method(calls.quote)
    redeem = _method(calls.redeem)
    redemption = _method(calls.redemption)
    refund_redemption = _method(calls.refund_redemption)
