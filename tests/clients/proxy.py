"""A proxy in front of the daemon that fails on cue, in HTTP and in the binary protocol alike.

Each request takes the next of the step's faults, whichever address and protocol it came by:

| Fault | The daemon gets the request | The client gets |
|---|---|---|
| `none` | yes | the answer |
| `lose_request` | no | a closed connection |
| `lose_reply` | yes | a closed connection |
| `cut_reply` | yes | all but the end of the answer, and a closed connection |
| `silence` | yes | nothing |
| `unknown` | yes | that refusal |
| `gateway` | yes | a 502 in HTML |
| `new_field` | yes | the answer, with a field that no client knows |
| `new_code` | no | a refusal that no client knows |
| `empty_page` | no | no items, and another cursor for the same place |
| any other code, and optionally seconds to wait | no | that refusal |
"""

import contextlib
import json
import os
import re
import socket
import socketserver
import struct
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import daemon

HEADER, CALL_HEAD = struct.Struct("<IIH"), struct.Struct("<BBH")
DOCUMENT_HEAD, REFUSED_HEAD = struct.Struct("<HBHI"), struct.Struct("<HI")
CALL, DOCUMENT, REFUSED = 4, 132, 133
#: Starts the cursor of an empty page, and is taken out before the daemon sees it.
MARK = "after-empty-page-"
PROTOCOL = (Path(__file__).resolve().parents[2] / "docs/protocol.md").read_text(encoding="utf-8")
#: Each refusal's number and HTTP status.
CODES = {
    name: (int(number), int(status))
    for number, name, status in re.findall(r"(?m)^\| (\d+) \| `(\w+)` \| (\d{3}) \|", PROTOCOL)
} | {"new_code": (999, 409)}


@dataclass(frozen=True)
class Request:
    """Two are equal if the daemon could not tell them apart."""

    target: str
    content: tuple
    #: Which of the client's addresses it came by, and when.
    address: int = field(compare=False)
    at: float = field(compare=False, default_factory=time.monotonic)


class Proxy(contextlib.ExitStack):
    """Listens for one case. Each address is `proxy`, or `dead` to refuse connections."""

    def __init__(self, addresses: list[str]) -> None:
        super().__init__()
        self.lock = threading.Lock()
        self.expect([])
        self.binary = [self._listen(Binary, *it) for it in enumerate(addresses)]
        self.http = [f"http://{self._listen(Http, *it)}" for it in enumerate(addresses)]

    def expect(self, faults: list[str]) -> None:
        self.faults, self.seen = list(faults), []

    def fault_for(self, request: Request) -> str:
        with self.lock:
            self.seen.append(request)
            return self.faults.pop(0) if self.faults else "none"

    def _listen(self, handler: type, index: int, kind: str) -> str:
        server = self.enter_context(Server(("127.0.0.1", 0), handler, bind_and_activate=False))
        server.proxy, server.index = self, index
        server.server_bind()
        if kind != "dead":
            server.server_activate()
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            self.callback(server.shutdown)
        return "{}:{}".format(*server.server_address)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024


class Faulty(socketserver.StreamRequestHandler):
    """The faults, in terms of each protocol's `forward`, `document`, `refusal` and `encode`."""

    disable_nagle_algorithm = True

    def serve(self, target: str, *content: object) -> None:
        """Raises `ConnectionError` to close the connection."""
        request = Request(target, content, self.server.index)
        fault, *wait = self.server.proxy.fault_for(request).split()
        match fault:
            case "none":
                reply = self.forward()
            case "lose_request":
                raise ConnectionError
            case "lose_reply":
                self.forward()
                raise ConnectionError
            case "cut_reply":
                self.wfile.write(self.encode(self.forward())[:-5])
                raise ConnectionError
            case "silence":
                self.forward()
                return
            case "gateway":
                self.forward()
                reply = self.document(502, b"<html>Bad Gateway</html>")
            case "new_field":
                *head, body = self.forward()
                reply = (*head, body[:-1] + b',"new":{"list":[1.5,null,"}"]}}')
            case "empty_page":
                (cursor,) = parse_qs(urlsplit(target).query)["cursor"]
                reply = self.document(
                    200, json.dumps({"items": [], "next": MARK + cursor}).encode()
                )
            case code:
                if code == "unknown":
                    self.forward()
                reply = self.refusal(code, int(wait[0]) if wait else 0)
        self.wfile.write(self.encode(reply))


class Http(Faulty, BaseHTTPRequestHandler):
    """A reply is its status, headers and body."""

    protocol_version = "HTTP/1.1"

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.serve(self.path, self.command, self.headers["Idempotency-Key"], self.body)

    do_GET = do_POST

    def forward(self) -> tuple:
        return daemon.exchange(
            self.command, self.path.replace(MARK, ""), dict(self.headers), self.body
        )

    def document(self, status: int, body: bytes) -> tuple:
        return status, {"content-type": "application/json" if status < 400 else "text/html"}, body

    def refusal(self, code: str, wait_secs: int) -> tuple:
        (_, status), refused = CODES[code], {"code": code, "detail": "from the proxy"}
        if self.path == "/v1/claims":
            results = [refused] * len(json.loads(self.body)["claims"])
            return self.document(200, json.dumps({"results": results}).encode())
        headers = {"content-type": "application/problem+json"}
        headers |= {"retry-after": wait_secs} if wait_secs else {}
        problem = refused | {"type": "about:blank", "title": "Refused", "status": status}
        return status, headers, json.dumps(problem).encode()

    def encode(self, reply: tuple) -> bytes:
        status, headers, body = reply
        lines = "".join(
            f"{k}: {v}\r\n" for k, v in (headers | {"content-length": len(body)}).items()
        )
        return f"HTTP/1.1 {status} Status\r\n{lines}\r\n".encode("latin-1") + body


class Binary(Faulty):
    """A reply is its frame's kind and body. A connection's requests are served in turn."""

    def handle(self) -> None:
        host, port = os.environ["HONGBAO_BINARY"].rsplit(":", 1)
        with (
            socket.create_connection((host, int(port))) as self.upstream,
            self.upstream.makefile("rb") as self.replies,
            contextlib.suppress(ConnectionError),
        ):
            self.id, self.frame = read_frame(self.rfile)
            self.wfile.write(self.encode(self.forward()))
            while True:
                self.id, (kind, body) = read_frame(self.rfile)
                target, unmarked = read_call(body) if kind == CALL else ("", body)
                self.frame = kind, unmarked
                self.serve(target, kind, body)

    def forward(self) -> tuple:
        """Repeats the request while the daemon is busy, so that the only faults are ours."""
        deadline = time.monotonic() + daemon.PATIENCE_SECS
        while True:
            self.upstream.sendall(self.encode(self.frame))
            _, (kind, body) = read_frame(self.replies)
            number = REFUSED_HEAD.unpack_from(body)[0] if kind == REFUSED else None
            is_busy = number == CODES["busy"][0] or b'"code":"busy"' in body
            if not is_busy or time.monotonic() > deadline:
                return kind, body
            time.sleep(0.05)

    def document(self, status: int, body: bytes) -> tuple:
        return DOCUMENT, DOCUMENT_HEAD.pack(status, 0, 0, 0) + body

    def refusal(self, code: str, wait_secs: int) -> tuple:
        return REFUSED, REFUSED_HEAD.pack(CODES[code][0], wait_secs) + b"from the proxy"

    def encode(self, frame: tuple) -> bytes:
        kind, body = frame
        return HEADER.pack(len(body), self.id, kind) + body


def read_frame(stream) -> tuple[int, tuple[int, bytes]]:
    def exactly(count: int) -> bytes:
        if len(data := stream.read(count)) < count:
            raise ConnectionError
        return data

    length, frame_id, kind = HEADER.unpack(exactly(HEADER.size))
    return frame_id, (kind, exactly(length))


def read_call(body: bytes) -> tuple[str, bytes]:
    """The call's target, and the same call without `MARK`."""
    method, key_bytes, target_bytes = CALL_HEAD.unpack_from(body)
    start = CALL_HEAD.size + key_bytes
    key, target = body[CALL_HEAD.size : start], body[start : start + target_bytes]
    unmarked = target.replace(MARK.encode(), b"")
    head = CALL_HEAD.pack(method, key_bytes, len(unmarked))
    return target.decode(), head + key + unmarked + body[start + target_bytes :]
