"""The client for threads, which runs the asyncio machinery on one thread of its own."""

import asyncio
import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Concatenate, ParamSpec, Self, TypeVar

from . import calls
from ._errors import Error
from ._retry import Deployment, Options
from .calls import Call

P = ParamSpec("P")
T = TypeVar("T")


class _Worker:
    """An event loop on a thread, which ends when it is stopped or nothing refers to it."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.pid = os.getpid()
        self.loop = asyncio.new_event_loop()
        stopping = asyncio.Event()
        self.thread = threading.Thread(
            target=_serve, args=(self.loop, deployment, stopping), name="hongbao", daemon=True
        )
        self.stop = weakref.finalize(self, _stop, self.pid, self.loop, stopping)
        self.thread.start()


def _serve(loop: asyncio.AbstractEventLoop, deployment: Deployment, stop: asyncio.Event) -> None:
    loop.run_until_complete(stop.wait())
    loop.run_until_complete(deployment.close())
    while unfinished := asyncio.all_tasks(loop):
        loop.run_until_complete(asyncio.wait(unfinished))
    loop.close()


def _stop(pid: int, loop: asyncio.AbstractEventLoop, stopping: asyncio.Event) -> None:
    if pid == os.getpid():
        loop.call_soon_threadsafe(stopping.set)


def _method(build: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        (result,) = self.pipeline([build(*args, **kwargs)])
        if isinstance(result, Error):
            raise result
        return result

    functools.update_wrapper(method, build, updated=())
    return method


class Client:
    """Safe to share between threads, whose concurrent calls share a connection, and across `fork`.

    `addresses` are `host:port` of the binary protocol, in order of preference: a list, or one
    string with commas. Nothing connects until the first call. A refused call raises `Error`.
    """

    def __init__(
        self, addresses: str | Iterable[str], api_key: str, options: Options | None = None
    ) -> None:
        listed = addresses if isinstance(addresses, str) else list(addresses)
        self._deploy = functools.partial(Deployment, listed, api_key, options or Options())
        self._workers = {os.getpid(): _Worker(self._deploy())}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        worker = self._worker()
        worker.stop()
        worker.thread.join()

    def pipeline(self, calls: Iterable[Call[T]]) -> list[T | Error]:
        """Makes the calls at once, and returns the result or the refusal of each, in order."""
        worker, listed = self._worker(), list(calls)
        if not worker.stop.alive:
            raise RuntimeError("the client is closed")
        return asyncio.run_coroutine_threadsafe(worker.deployment.run(listed), worker.loop).result()

    def _worker(self) -> _Worker:
        # A forked child has no thread, and must leave its parent's sockets alone.
        pid = os.getpid()
        return self._workers.get(pid) or self._workers.setdefault(pid, _Worker(self._deploy()))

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
