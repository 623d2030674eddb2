"""Chooses a daemon for each attempt, and decides whether to make another."""

import asyncio
import random
import ssl
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ._connection import Connection, Replies
from ._errors import Code, Error
from ._frames import Frame
from .calls import Call

T = TypeVar("T")

_PAUSE_FIRST_SECS = 0.01
_PAUSE_MAX_SECS = 1.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """Times are in seconds."""

    #: How long a call or a pipeline may take, with all its attempts.
    timeout: float = 30.0
    #: How long one attempt waits for its answer.
    attempt_timeout: float = 10.0
    #: How long one address gets to connect and welcome.
    connect_timeout: float = 3.0
    #: When false, a call is sent at most once and returns that attempt's answer.
    retries: bool = True
    #: For example `ssl.create_default_context(cafile="ca.pem")`.
    tls: ssl.SSLContext | None = None


class _Daemon:
    def __init__(self, address: str, api_key: str, options: Options) -> None:
        host, _, port = address.strip().rpartition(":")
        if not (host and port.isdecimal() and int(port) <= 0xFFFF):
            raise ValueError(f"an address is host:port, such as 127.0.0.1:8681, not {address!r}")
        self._to = host.strip("[]"), int(port), api_key, options.tls, options.connect_timeout
        self._connection: Connection | None = None
        self._dialing: asyncio.Task[Connection | Error] | None = None

    def current(self) -> Connection | None:
        connection = self._connection
        return None if connection is None or connection.is_closed else connection

    async def connect(self) -> Connection | Error:
        """A crowd of callers shares one try."""
        if connection := self.current():
            return connection
        if self._dialing is None or self._dialing.done():
            self._dialing = asyncio.create_task(self._dial())
        return await asyncio.shield(self._dialing)

    async def _dial(self) -> Connection | Error:
        try:
            self._connection = await Connection.open(*self._to)
        except Error as error:
            return error
        return self._connection

    async def close(self) -> None:
        if self._dialing:
            await self._dialing
        if self._connection:
            self._connection.close("the client was closed")


class Deployment:
    """The daemons behind one client."""

    def __init__(self, addresses: str | Iterable[str], api_key: str, options: Options) -> None:
        listed = addresses.split(",") if isinstance(addresses, str) else addresses
        self._daemons = [_Daemon(address, api_key, options) for address in listed]
        if not self._daemons:
            raise ValueError("a client needs at least one address")
        self._options = options
        self._preferred = 0
        self._is_closed = False

    async def close(self) -> None:
        self._is_closed = True
        for daemon in self._daemons:
            await daemon.close()
        # Transports release their sockets in the loop's next turn.
        await asyncio.sleep(0)

    async def run(self, calls: Sequence[Call[T]]) -> list[T | Error]:
        """Sends each call until it has a final answer or the time is up."""
        if self._is_closed:
            raise RuntimeError("the client is closed")
        if not calls:
            return []
        now, options = asyncio.get_running_loop().time, self._options
        deadline = now() + options.timeout
        daemon, pause_max = self._preferred, _PAUSE_FIRST_SECS
        results: dict[int, T | Error] = {}
        unsettled: Sequence[int] = range(len(calls))
        while True:
            frames = [calls[index].frame for index in unsettled]
            daemon, replies = await self._attempt(daemon, frames, deadline)
            again, least_pause = [], 0
            for index, reply in zip(unsettled, replies, strict=True):
                result = _read(calls[index], reply)
                if isinstance(result, Error):
                    if result.is_transient:
                        again.append(index)
                        least_pause = max(least_pause, _least_pause(result))
                    result = _keeping_doubt(results.get(index), result)
                results[index] = result
            if not again:
                self._preferred = daemon
                break
            pause = least_pause + random.uniform(0, pause_max)
            if not options.retries or now() + pause >= deadline:
                break
            await asyncio.sleep(pause)
            if self._is_closed:
                break
            unsettled, pause_max = again, min(pause_max * 2, _PAUSE_MAX_SECS)
            daemon = (daemon + 1) % len(self._daemons)
        return list(results.values())

    async def _attempt(
        self, daemon: int, frames: Sequence[Frame], deadline: float
    ) -> tuple[int, Replies]:
        connection = self._daemons[daemon].current()
        if connection is None:
            try:
                async with asyncio.timeout_at(deadline):
                    daemon, connection = await self._connect(daemon)
            except TimeoutError:
                return daemon, [Error(Code.BUSY, "no daemon was reached in time") for _ in frames]
            except Error as error:
                return daemon, [Error(*error.args) for _ in frames]
        patience = asyncio.get_running_loop().time() + self._options.attempt_timeout
        return daemon, await connection.exchange(frames, min(deadline, patience))

    async def _connect(self, first: int) -> tuple[int, Connection]:
        failures = []
        for step in range(len(self._daemons)):
            daemon = (first + step) % len(self._daemons)
            opened = await self._daemons[daemon].connect()
            if isinstance(opened, Connection):
                return daemon, opened
            failures.append(opened)
        # While any daemon may come back, the call is worth another attempt.
        raise max(failures, key=lambda failure: failure.is_transient)


def _read(call: Call[T], reply: Frame | Error) -> T | Error:
    if not isinstance(reply, Error):
        try:
            return call.read(reply)
        except Error as error:
            reply = error.with_traceback(None)
        except (struct.error, ValueError, LookupError, TypeError) as cause:
            reply = Error(Code.UNKNOWN, f"the answer could not be read: {cause}")
    reply.idempotency_key = call.key
    return reply


def _least_pause(error: Error) -> int:
    """`busy` asks for a whole second only because HTTP cannot say less."""
    return error.retry_after_secs if error.code in (Code.RATE_LIMITED, Code.PAUSED) else 0


def _keeping_doubt(earlier: object, error: Error) -> Error:
    """A daemon that turns a request away has not looked at the earlier attempt."""
    turned_away = error.is_transient or error.code in (Code.UNAUTHORIZED, Code.FORBIDDEN)
    if turned_away and isinstance(earlier, Error) and earlier.code is Code.UNKNOWN:
        return earlier
    return error
