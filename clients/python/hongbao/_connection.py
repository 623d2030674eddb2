"""The asyncio connection to one daemon, which concurrent calls share. It tries nothing twice."""

import asyncio
import math
from collections import deque
from collections.abc import Sequence
from time import monotonic
from typing import Self, cast

from . import _frames
from ._codes import Code
from ._errors import Error
from ._frames import Frame
from ._retry import LATENESS_SECS, Endpoint, Replies


class Link:
    """A connection that is opened when it is needed, and again after it has closed."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._connection: Connection | None = None
        self._dialing: asyncio.Task[Connection | Error] | None = None

    async def exchange(self, frames: Sequence[Frame], deadline: float) -> Replies:
        connection = self._connection
        if connection is None or connection.is_closed:
            connection = await self._connect(deadline)
        return await connection.exchange(frames, self._endpoint.attempt_deadline(deadline))

    async def close(self) -> None:
        if self._dialing:
            await self._dialing
        if self._connection:
            self._connection.close("the client was closed")
        # A transport releases its socket in the loop's next turn.
        await asyncio.sleep(0)

    async def _connect(self, deadline: float) -> "Connection":
        """A crowd of callers shares one try."""
        if self._dialing is None or self._dialing.done():
            self._dialing = asyncio.create_task(self._dial())
        try:
            opened = await asyncio.wait_for(asyncio.shield(self._dialing), deadline - monotonic())
        except TimeoutError as error:
            raise self._endpoint.unreachable(error) from error
        if isinstance(opened, Error):
            raise Error(*opened.args)
        return opened

    async def _dial(self) -> "Connection | Error":
        try:
            self._connection = await Connection.open(self._endpoint)
        except Error as error:
            return error
        return self._connection


class _Batch:
    """Frames that one caller waits for together. Those before `sent` may have taken effect."""

    __slots__ = ("deadline", "done", "frames", "heard", "replies", "sent")

    def __init__(
        self, frames: Sequence[Frame], deadline: float, heard: int, done: asyncio.Future[Replies]
    ) -> None:
        self.frames = frames
        self.deadline = deadline
        self.heard = heard
        self.done = done
        self.replies: dict[int, Frame | Error] = {}
        self.sent = 0

    def finish(self, cause: str = "") -> None:
        if not self.done.done():
            self.done.set_result(_frames.complete(self.replies, len(self.frames), self.sent, cause))


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.is_closed = False
        self._loop = asyncio.get_running_loop()
        self._window = 1
        self._length_max = _frames.REPLY_BYTES_MAX
        self._waiting: set[_Batch] = set()
        self._unsent: deque[_Batch] = deque()
        self._sent: dict[int, tuple[_Batch, int]] = {}
        self._last_id = 0
        self._heard = 0
        self._buffer = bytearray()
        self._will_write = False
        self._will_sweep = False

    @classmethod
    async def open(cls, endpoint: Endpoint) -> Self:
        loop, deadline = asyncio.get_running_loop(), endpoint.connect_deadline(math.inf)
        try:
            async with asyncio.timeout(deadline - monotonic()):
                _, connection = await loop.create_connection(
                    cls, endpoint.host, endpoint.port, ssl=endpoint.options.tls
                )
        except OSError as error:
            raise endpoint.unreachable(error) from error
        try:
            (reply,) = await connection.exchange([_frames.hello(endpoint.api_key)], deadline)
            connection._window, connection._length_max = endpoint.welcome(reply)
        except BaseException:
            connection.close("it was not welcomed")
            raise
        return connection

    def exchange(self, frames: Sequence[Frame], deadline: float) -> asyncio.Future[Replies]:
        """Frames from all callers in one turn of the event loop share a write."""
        batch = _Batch(frames, deadline, self._heard, self._loop.create_future())
        if self.is_closed:
            batch.finish("the connection has closed")
            return batch.done
        self._waiting.add(batch)
        self._unsent.append(batch)
        if not self._will_write:
            self._will_write = True
            self._loop.call_soon(self._write)
        if not self._will_sweep:
            self._will_sweep = True
            self._loop.call_later(LATENESS_SECS, self._sweep)
        return batch.done

    def close(self, cause: str) -> None:
        self.is_closed = True
        self._transport.abort()
        for batch in self._waiting:
            batch.finish(cause)
        self._waiting.clear()
        self._unsent.clear()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close(str(exc or "the daemon closed the connection"))

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        try:
            replies = _frames.take_whole(self._buffer)
        except ConnectionError as error:
            self.close(str(error))
            return
        self._heard += len(replies)
        for frame_id, reply in replies:
            if request := self._sent.pop(frame_id, None):
                self._answer(*request, reply)
        self._write()

    def _answer(self, batch: _Batch, index: int, reply: Frame | Error) -> None:
        batch.replies[index] = reply
        if len(batch.replies) == len(batch.frames):
            self._waiting.discard(batch)
            batch.finish()

    def _write(self) -> None:
        self._will_write = False
        out = []
        while self._unsent and len(self._sent) < self._window:
            batch = self._unsent[0]
            index = batch.sent
            if index == len(batch.frames) or batch.done.done():
                self._unsent.popleft()
                continue
            frame = batch.frames[index]
            batch.sent += 1
            if len(frame[1]) > self._length_max:
                # The daemon would close the connection under every other caller.
                self._answer(batch, index, Error(Code.TOO_LARGE, "the request is too large"))
                continue
            self._last_id = (self._last_id + 1) & 0xFFFF_FFFF
            self._sent[self._last_id] = batch, index
            out.append(_frames.framed(self._last_id, frame))
        if out:
            self._transport.write(b"".join(out))

    def _sweep(self) -> None:
        now = monotonic()
        for batch in [batch for batch in self._waiting if batch.deadline <= now]:
            self._waiting.discard(batch)
            batch.finish("the deadline passed")
            # Silence for the whole life of a request is how a frozen daemon looks.
            if batch.heard == self._heard:
                self.close("the daemon has gone silent")
        self._will_sweep = bool(self._waiting)
        if self._will_sweep:
            self._loop.call_later(LATENESS_SECS, self._sweep)
