"""Chooses a daemon for each attempt, and decides whether to make another."""

import random
import ssl
import struct
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Protocol, TypeVar

from ._codes import FINAL, Code
from ._errors import Error
from ._frames import Frame, read_welcome
from .calls import Call

T = TypeVar("T")
Replies = list[Frame | Error]

#: How late a deadline may be noticed.
LATENESS_SECS = 0.05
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


class Endpoint:
    """How to reach one daemon."""

    def __init__(self, address: str, api_key: str, options: Options) -> None:
        host, _, port = address.strip().rpartition(":")
        if not (host and port.isdecimal() and int(port) <= 0xFFFF):
            raise ValueError(f"an address is host:port, such as 127.0.0.1:8681, not {address!r}")
        self.host, self.port = host.strip("[]"), int(port)
        self.api_key, self.options = api_key, options

    def connect_deadline(self, deadline: float) -> float:
        return min(deadline, monotonic() + self.options.connect_timeout)

    def attempt_deadline(self, deadline: float) -> float:
        return min(deadline, monotonic() + self.options.attempt_timeout)

    def unreachable(self, cause: object) -> Error:
        code = Code.UNAUTHORIZED if isinstance(cause, ssl.SSLCertVerificationError) else Code.BUSY
        return Error(
            code, f"cannot connect to {self.host}:{self.port}: {str(cause) or 'timed out'}"
        )

    def welcome(self, reply: Frame | Error) -> tuple[int, int]:
        if isinstance(reply, Error):
            raise self.unreachable(reply.detail)
        return read_welcome(reply)


class Daemon(Protocol):
    async def exchange(self, frames: Sequence[Frame], deadline: float) -> Replies:
        """Sends each frame at most once. Raises `Error` if it cannot connect."""

    async def close(self) -> None: ...


class Deployment:
    """The daemons behind one client, which brings its own ways to connect and to sleep."""

    def __init__(
        self,
        addresses: str | Iterable[str],
        api_key: str,
        options: Options,
        daemon: Callable[[Endpoint], Daemon],
        sleep: Callable[[float], Awaitable[None]],
    ) -> None:
        listed = addresses.split(",") if isinstance(addresses, str) else addresses
        self._daemons = [daemon(Endpoint(address, api_key, options)) for address in listed]
        if not self._daemons:
            raise ValueError("a client needs at least one address")
        self._options, self._sleep = options, sleep
        self._preferred = 0
        self._is_closed = False

    async def close(self) -> None:
        self._is_closed = True
        for daemon in self._daemons:
            await daemon.close()

    async def run(self, calls: Sequence[Call[T]]) -> list[T | Error]:
        """Sends each call until it has a final answer or the time is up."""
        if self._is_closed:
            raise RuntimeError("the client is closed")
        if not calls:
            return []
        deadline = monotonic() + self._options.timeout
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
            if not self._options.retries or monotonic() + pause >= deadline:
                break
            await self._sleep(pause)
            if self._is_closed:
                break
            unsettled, pause_max = again, min(pause_max * 2, _PAUSE_MAX_SECS)
            daemon = (daemon + 1) % len(self._daemons)
        return list(results.values())

    async def _attempt(
        self, first: int, frames: Sequence[Frame], deadline: float
    ) -> tuple[int, Replies]:
        """Asks the first daemon from `first` on that can be reached."""
        failures = []
        for step in range(len(self._daemons)):
            daemon = (first + step) % len(self._daemons)
            try:
                return daemon, await self._daemons[daemon].exchange(frames, deadline)
            except Error as error:
                failures.append(error)
        # While any daemon may come back, the call is worth another attempt.
        failure = max(failures, key=lambda failure: failure.is_transient)
        return first, [Error(*failure.args) for _ in frames]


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
    """What to report of a call's last error, given what the attempt before it ended in."""
    is_in_doubt = isinstance(earlier, Error) and earlier.code is Code.UNKNOWN
    if not is_in_doubt or error.code in FINAL or error.code is Code.UNKNOWN:
        return error
    detail = f"an earlier attempt may have happened, and the last got {error.code}"
    doubt = Error(Code.UNKNOWN, detail)
    doubt.idempotency_key = error.idempotency_key
    return doubt
