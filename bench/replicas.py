"""Measures the load that a read replica takes off the primary.

`make bench-replicas` runs it. It starts two MariaDB servers, and makes the same reads
through a daemon without `replica_urls` and then with it, while claims go on.
"""

import argparse
import contextlib
import getpass
import http.client
import json
import os
import secrets
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

USERS, ENTRIES_EACH, READERS, CLAIMS_PER_SEC = 100, 200, 8, 100
PATIENCE_SECS = 120
API_KEY = secrets.token_hex(16)
ENVIRONMENT = {
    "PATH": f"{os.environ['PATH']}:/usr/sbin",
    "HONGBAO_API_KEY": API_KEY,
    "HONGBAO_SECRET": secrets.token_hex(32),
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECS
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            if holds():
                return
        time.sleep(0.1)
    raise TimeoutError("a server did not become ready")


def run(command: list[str], **settings: str) -> str:
    env = ENVIRONMENT | settings
    return subprocess.check_output(command, env=env, text=True, stderr=subprocess.PIPE)


@contextlib.contextmanager
def running(command: list[str], **settings: str) -> Iterator[int]:
    env = ENVIRONMENT | settings
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


class Server:
    def __init__(self, stack: contextlib.ExitStack, number: int, password: str) -> None:
        # /tmp may be in memory, where an fsync costs nothing.
        data = stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
        self.port, self.socket = free_port(), f"--socket={data}/socket"
        self.url = f"mysql://bench:{password}@127.0.0.1:{self.port}/bench"
        options = ["--no-defaults", f"--datadir={data}", "--skip-name-resolve"]
        run(["mariadb-install-db", *options, "--skip-test-db"])
        options += [self.socket, f"--port={self.port}", "--bind-address=127.0.0.1"]
        options += [f"--user={getpass.getuser()}", f"--server-id={number}"]
        options += ["--log-bin=binlog", "--sync-binlog=1", "--binlog-format=ROW"]
        self.pid = stack.enter_context(running(["mariadbd", *options]))
        wait_until(lambda: self.sql("SELECT 1"))

    def sql(self, script: str) -> str:
        return run(["mariadb", "--no-defaults", self.socket, "-Ne", script])

    def usage(self) -> tuple[float, int]:
        """Its CPU time in seconds, and the rows that it has read."""
        stat = Path(f"/proc/{self.pid}/stat").read_text().rsplit(") ", 1)[1].split()
        rows = self.sql("SHOW GLOBAL STATUS LIKE 'Rows_read'").split()[1]
        return (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK"), int(rows)


class Api:
    def __init__(self, address: str) -> None:
        self.address = address
        self.local = threading.local()

    def text(self, path: str, body: object = None) -> str:
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPConnection(self.address, timeout=30)
        connection: http.client.HTTPConnection = self.local.connection
        headers = {"Authorization": f"Bearer {API_KEY}"}
        try:
            if body is None:
                connection.request("GET", path, headers=headers)
            else:
                headers["Content-Type"] = "application/json"
                headers["Idempotency-Key"] = secrets.token_hex(8)
                connection.request("POST", path, json.dumps(body).encode(), headers)
        except OSError:
            connection.close()
            raise
        response = connection.getresponse()
        text = response.read().decode()
        if response.status >= 300:
            raise OSError(f"{path}: {text}")
        return text

    def call(self, path: str, body: object = None) -> Any:
        return json.loads(self.text(path, body))

    def send(self, count: int) -> dict[str, str]:
        """Returns what a claim on the new envelope must name."""
        self.call("/v1/users/giver/deposits", {"amount": count})
        terms = {"sender": "giver", "total": count, "count": count}
        envelope = self.call("/v1/envelopes", terms)
        return {"envelope": envelope["id"], "token": envelope["token"]}

    def metric(self, name: str, label: str = "") -> float:
        lines = self.text("/metrics").splitlines()
        samples = (it for it in lines if it.startswith(name) and label in it)
        return sum(float(sample.rsplit(" ", 1)[1]) for sample in samples)


def fill(api: Api, primary: Server) -> None:
    for _ in range(ENTRIES_EACH):
        envelope = api.send(USERS)
        claims = [envelope | {"user": f"user{n}"} for n in range(USERS)]
        api.call("/v1/claims", {"claims": claims})
    count = "SELECT COUNT(*) FROM bench.entries WHERE user LIKE 'user%'"
    wait_until(lambda: int(primary.sql(count)) == USERS * ENTRIES_EACH)


def read(api: Api, number: int) -> None:
    user = f"/v1/users/user{number // 3 % USERS}"
    if number % 3 == 0:
        assert api.call(f"{user}/summary")["received"]["count"] == ENTRIES_EACH
    else:
        path = user if number % 3 == 1 else "/v1"
        assert len(api.call(f"{path}/entries?limit=100")["items"]) == 100


def measure(api: Api, primary: Server, reads: int) -> str:
    envelope, is_over = api.send(1_000_000), threading.Event()

    def claim() -> None:
        while not is_over.wait(1 / CLAIMS_PER_SEC):
            claims = [envelope | {"user": secrets.token_hex(8)}]
            api.call("/v1/claims", {"claims": claims})

    (cpu_before, rows_before), start = primary.usage(), time.monotonic()
    with ThreadPoolExecutor(READERS + 1) as pool:
        claims = pool.submit(claim)
        try:
            list(pool.map(lambda number: read(api, number), range(reads)))
        finally:
            is_over.set()
        claims.result()
    (cpu, rows), secs = primary.usage(), time.monotonic() - start
    return f"{secs:.1f} s | {cpu - cpu_before:.2f} s | {rows - rows_before:,}"


def compare(program: str, primary: Server, replica_url: str, reads: int) -> str:
    """One row of the table. The daemon that has no replica also fills the ledger."""
    http, binary, admin, memcached = (f"127.0.0.1:{free_port()}" for _ in range(4))
    settings = {
        "HONGBAO_MYSQL_URL": primary.url,
        "HONGBAO_REPLICA_URLS": replica_url,
        "HONGBAO_HTTP": http,
        "HONGBAO_BINARY": binary,
        "HONGBAO_ADMIN": admin,
        "HONGBAO_MEMCACHED": memcached,
    }
    run([program, "migrate"], **settings)
    cache = ["memcached", f"--listen={memcached}", f"--user={getpass.getuser()}"]
    with running(cache), running([program, "serve"], **settings):
        api = Api(http)
        wait_until(lambda: Api(admin).text("/readyz") is not None)
        if not replica_url:
            fill(api, primary)
        wait_until(lambda: Api(admin).metric("hongbao_replicas_down") == 0)
        figures = measure(api, primary, reads)
        served = Api(admin).metric("hongbao_replica_reads_total", '"served"')
    return f"| {'one' if replica_url else 'none'} | {served / reads:.0%} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hongbao", help="the program to measure")
    parser.add_argument("--reads", type=int, default=9_000)
    options, password = parser.parse_args(), secrets.token_hex(16)
    with contextlib.ExitStack() as stack:
        primary, replica = (Server(stack, number, password) for number in (1, 2))
        primary.sql(
            f"CREATE DATABASE bench; CREATE USER bench IDENTIFIED BY '{password}';"
            "GRANT ALL ON bench.* TO bench; GRANT REPLICATION SLAVE ON *.* TO bench"
        )
        replica.sql(
            f"CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {primary.port},"
            f"MASTER_USER = 'bench', MASTER_PASSWORD = '{password}',"
            "MASTER_USE_GTID = slave_pos; START REPLICA"
        )
        print("| Replicas | Served there | Time | Primary's CPU | Rows that it read |")
        print("|---|---|---|---|---|")
        for url in ("", replica.url):
            print(compare(options.hongbao, primary, url, options.reads), flush=True)


if __name__ == "__main__":
    main()
