"""The client for threads."""

import time
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from . import calls
from ._errors import Error
from ._help import document_as
from ._retry import Deployment, Options
from ._socket import Pool
from .calls import Call

P = ParamSpec("P")
T = TypeVar("T")


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """The retry logic is shared with asyncio. Over blocking sockets it ends without suspending."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise AssertionError("a blocking call suspended")


async def _sleep(seconds: float) -> None:
    time.sleep(seconds)  # noqa: ASYNC251


def _method(build: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        (result,) = _finish(self._deployment.run([build(*args, **kwargs)]))
        if isinstance(result, Error):
            raise result
        return result

    document_as(method, build)
    return method


class Client:
    """Safe to share between threads, which borrow connections from its pool, and across `fork`.

    `addresses` are `host:port` of the binary protocol, in order of preference: a list, or one
    string with commas. Nothing connects until the first call. A refused call raises `Error`.
    """

    def __init__(
        self, addresses: str | Iterable[str], api_key: str, options: Options | None = None
    ) -> None:
        self._deployment = Deployment(addresses, api_key, options or Options(), Pool, _sleep)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _finish(self._deployment.close())

    def pipeline(self, calls: Iterable[Call[T]]) -> list[T | Error]:
        """Makes the calls at once, and returns the result or the refusal of each, in order."""
        return _finish(self._deployment.run(list(calls)))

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
