"""Blocking connections to one daemon. Nothing here suspends, though `Deployment` awaits it."""

import os
import socket
import ssl
from collections.abc import Sequence
from time import monotonic

from . import _frames
from ._codes import Code
from ._errors import Error
from ._frames import Frame
from ._retry import LATENESS_SECS, Endpoint, Replies

#: A write this small fits the kernel's buffers, so it cannot wait on replies that nobody reads.
_WRITE_BYTES = 64 << 10
#: A connection that was in use this recently is as likely to be open as one that was just probed.
_FRESH_SECS = 0.002


class Pool:
    """Lends each thread a connection for the length of one attempt."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._idle: list[_Socket] = []

    async def exchange(self, frames: Sequence[Frame], deadline: float) -> Replies:
        connection = self._take() or _Socket.open(self._endpoint, deadline)
        replies = connection.exchange(frames, self._endpoint.attempt_deadline(deadline))
        self._idle.append(connection)
        return replies

    async def close(self) -> None:
        while connection := self._take():
            connection.stream.close()

    def _take(self) -> "_Socket | None":
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            if connection.is_usable():
                return connection
            connection.stream.close()


class _Socket:
    def __init__(self, stream: socket.socket) -> None:
        self.stream = stream
        self._pid = os.getpid()
        self._window, self._length_max = 1, _frames.REPLY_BYTES_MAX
        self._fresh_until = 0.0

    @classmethod
    def open(cls, endpoint: Endpoint, deadline: float) -> "_Socket":
        deadline, tls = endpoint.connect_deadline(deadline), endpoint.options.tls
        try:
            stream = socket.create_connection((endpoint.host, endpoint.port), _left(deadline))
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls:
                stream = tls.wrap_socket(stream, server_hostname=endpoint.host)
        except OSError as error:
            raise endpoint.unreachable(error) from error
        connection = cls(stream)
        try:
            (reply,) = connection.exchange([_frames.hello(endpoint.api_key)], deadline)
            connection._window, connection._length_max = endpoint.welcome(reply)
        except BaseException:
            stream.close()
            raise
        return connection

    def is_usable(self) -> bool:
        """Not if it is a forked parent's, or has anything to read, which can only be its end."""
        if self._pid != os.getpid():
            return False
        if monotonic() < self._fresh_until:
            return True
        try:
            self.stream.settimeout(0)
            self.stream.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return False

    def exchange(self, frames: Sequence[Frame], deadline: float) -> Replies:
        """A frame's id is its index, so a connection that still owes a reply is closed."""
        replies: dict[int, Frame | Error] = {}
        sent, cause, self._fresh_until = 0, "", 0.0
        try:
            while sent < len(frames):
                self._wait_until(deadline)
                out, end = bytearray(), min(len(frames), sent + self._window)
                while sent < end and len(out) < _WRITE_BYTES:
                    if len(frames[sent][1]) > self._length_max:
                        replies[sent] = Error(Code.TOO_LARGE, "the request is too large")
                    else:
                        out += _frames.framed(sent, frames[sent])
                    sent += 1
                self.stream.sendall(out)
                self._read(replies, sent, deadline)
            self._fresh_until = monotonic() + _FRESH_SECS
        except OSError as error:
            cause = str(error)
        finally:
            if len(replies) < sent:
                self.stream.close()
        return _frames.complete(replies, len(frames), sent, cause)

    def _read(self, replies: dict[int, Frame | Error], count: int, deadline: float) -> None:
        buffer = bytearray()
        while len(replies) < count:
            self._wait_until(deadline)
            if not (data := self.stream.recv(_WRITE_BYTES)):
                raise ConnectionError("the daemon closed the connection")
            buffer += data
            replies.update(_frames.take_whole(buffer))

    def _wait_until(self, deadline: float) -> None:
        """Setting a time-out is a system call, so one that is nearly right is left alone."""
        left, current = _left(deadline), self.stream.gettimeout() or 0
        if not left <= current <= left + LATENESS_SECS:
            self.stream.settimeout(left + LATENESS_SECS / 2)


def _left(deadline: float) -> float:
    if (left := deadline - monotonic()) <= 0:
        raise TimeoutError("the deadline passed")
    return left
