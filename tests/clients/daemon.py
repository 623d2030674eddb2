"""The real daemon behind the proxy. As a program, it runs a command beside a private daemon."""

import contextlib
import http.client
import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PATIENCE_SECS = 90


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Puts a daemon's addresses and key in the environment, unless some are there already."""
    if "HONGBAO_BINARY" in os.environ:
        yield
        return
    ports = dict.fromkeys(["HONGBAO_HTTP", "HONGBAO_BINARY", "HONGBAO_ADMIN"], "127.0.0.1:0")
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory, "log")
        command = [os.environ["HONGBAO_BIN"], "dev", "--dir", directory]
        with log.open("w") as out:
            dev = subprocess.Popen(command, env=os.environ | ports, stdout=out, stderr=out)
        try:
            deadline = time.monotonic() + 300
            while "hongbao is ready" not in log.read_text():
                if dev.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"hongbao dev did not start:\n{log.read_text()}")
                time.sleep(0.1)
            words = shlex.split(Path(directory, "env").read_text())
            settings = dict(word.split("=", 1) for word in words if word != "export")
            os.environ.update({name: settings[name] for name in [*ports, "HONGBAO_API_KEY"]})
            yield
        finally:
            dev.terminate()
            dev.wait()


def exchange(method: str, target: str, headers: dict, body: bytes) -> tuple[int, dict, bytes]:
    """One HTTP request, repeated while the daemon is busy, so that the only faults are ours."""
    deadline = time.monotonic() + PATIENCE_SECS
    while True:
        connection = http.client.HTTPConnection(os.environ["HONGBAO_HTTP"], timeout=PATIENCE_SECS)
        with contextlib.closing(connection):
            connection.request(method, target, body or None, headers)
            response = connection.getresponse()
            answer = response.read()
        if b'"code":"busy"' not in answer or time.monotonic() > deadline:
            return response.status, {k.lower(): v for k, v in response.getheaders()}, answer
        time.sleep(0.05)


def call(method: str, target: str, body: object = None) -> dict:
    """A call that passes neither the proxy nor a client."""
    key = os.environ["HONGBAO_API_KEY"]
    headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": secrets.token_hex(16)}
    status, _, answer = exchange(
        method, target, headers, json.dumps(body).encode() if body else b""
    )
    assert status < 400, f"{method} {target} gave {answer.decode()}"
    return json.loads(answer)


if __name__ == "__main__":
    with running():
        sys.exit(subprocess.call(sys.argv[1:]))
