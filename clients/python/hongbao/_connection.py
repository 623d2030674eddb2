"""One connection to one daemon. It tries nothing twice."""

import asyncio
import ssl
from collections import deque
from collections.abc import Sequence
from typing import Self, cast

from . import _frames
from ._errors import Code, Error
from ._frames import HEADER, Frame

#: How late a deadline may be noticed.
_SWEEP_SECS = 0.05

Replies = list[Frame | Error]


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
        def missing(index: int) -> Error:
            if index < self.sent:
                return Error(Code.UNKNOWN, f"no answer: {cause}")
            return Error(Code.BUSY, f"not sent: {cause}")

        if not self.done.done():
            self.done.set_result(
                [self.replies.get(index) or missing(index) for index in range(len(self.frames))]
            )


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
    async def open(
        cls, host: str, port: int, api_key: str, tls: ssl.SSLContext | None, patience: float
    ) -> Self:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + patience
        failed = f"cannot connect to {host}:{port}"
        try:
            async with asyncio.timeout_at(deadline):
                _, connection = await loop.create_connection(cls, host, port, ssl=tls)
        except ssl.SSLCertVerificationError as error:
            raise Error(Code.UNAUTHORIZED, f"{failed}: {error}") from error
        except OSError as error:
            raise Error(Code.BUSY, f"{failed}: {str(error) or 'timed out'}") from error
        try:
            (reply,) = await connection.exchange([_frames.hello(api_key)], deadline)
            if isinstance(reply, Error):
                raise Error(Code.BUSY, f"{failed}: {reply.detail}")
            connection._window, connection._length_max = _frames.read_welcome(reply)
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
            self._loop.call_later(_SWEEP_SECS, self._sweep)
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
        buffer, start = self._buffer, 0
        buffer += data
        while len(buffer) - start >= HEADER.size:
            length, frame_id, kind = HEADER.unpack_from(buffer, start)
            if length > _frames.REPLY_BYTES_MAX:
                self.close("it is not hongbao's binary port, or it wants TLS")
                return
            end = start + HEADER.size + length
            if end > len(buffer):
                break
            self._heard += 1
            if request := self._sent.pop(frame_id, None):
                self._answer(*request, (kind, bytes(buffer[end - length : end])))
            start = end
        del buffer[:start]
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
        now = self._loop.time()
        for batch in [batch for batch in self._waiting if batch.deadline <= now]:
            self._waiting.discard(batch)
            batch.finish("the deadline passed")
            # Silence for the whole life of a request is how a frozen daemon looks.
            if batch.heard == self._heard:
                self.close("the daemon has gone silent")
        self._will_sweep = bool(self._waiting)
        if self._will_sweep:
            self._loop.call_later(_SWEEP_SECS, self._sweep)
