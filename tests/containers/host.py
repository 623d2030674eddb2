"""The machine that the containers run on: its network, its resolver and its database."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PATIENCE_SECS = 180
# The first is this process's own network namespace, and the second one beside it.
ADDRESSES = ("10.0.0.1", "10.0.0.2")
DOMAIN = "default.svc.cluster.local"


def run(*command: object, stdin: str = "", cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        input=stdin,
        check=False,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECS,
    )
    assert done.returncode == 0, f"{' '.join(words)}:\n{done.stdout}{done.stderr}"
    return done.stdout


def eventually(check: Callable[[], object]) -> None:
    """Repeats `check` until it raises no AssertionError."""
    deadline = time.monotonic() + PATIENCE_SECS
    while True:
        try:
            check()
            return
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.2)


class Process:
    def __init__(self, command: list[object], log: Path) -> None:
        self._log = log
        with log.open("w") as out:
            words = [str(word) for word in command]
            self.child = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )

    def log(self) -> str:
        return self._log.read_text()

    def line_with(self, text: str) -> str:
        def is_logged() -> None:
            has_ended = self.child.poll() is not None
            if has_ended and text not in self.log():
                raise RuntimeError(f"it ended without `{text}`:\n{self.log()}")
            assert text in self.log(), f"no `{text}` in:\n{self.log()}"

        eventually(is_logged)
        return next(line for line in self.log().splitlines() if text in line)

    def wait(self, code: int = 0) -> str:
        assert self.child.wait(PATIENCE_SECS) == code, self.log()
        return self.log()

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()


class Host(ExitStack):
    """Stops what it started when its `with` block ends."""

    def __init__(self, work: Path) -> None:
        super().__init__()
        self.work = work
        self.networks: list[str] = []

    def start(self, name: str, *command: object) -> Process:
        process = Process(list(command), self.work / f"{name}.log")
        self.callback(process.kill)
        return process

    def start_network(self) -> None:
        assert not run("ip", "route"), "this must run in a new network namespace"
        holder = self.start(
            "network", "unshare", "--net", "sh", "-c", "echo made; exec sleep 3600"
        )
        holder.line_with("made")
        pids = (os.getpid(), holder.child.pid)
        self.networks = [f"/proc/{pid}/ns/net" for pid in pids]
        run(
            "ip",
            "link",
            "add",
            "eth0",
            "type",
            "veth",
            "peer",
            "name",
            "eth0",
            "netns",
            pids[1],
        )
        for network, address in zip(self.networks, ADDRESSES, strict=True):
            steps = (
                f"address add {address}/24 dev eth0\nlink set eth0 up\nlink set lo up\n"
            )
            run("nsenter", f"--net={network}", "ip", "-batch", "-", stdin=steps)

        names = [(name, ADDRESSES[0]) for name in ("hongbao", "mariadb", "memcached")]
        names += [("hongbao-peers", address) for address in ADDRESSES]
        records = [
            f"--host-record={name}.{DOMAIN},{address}" for name, address in names
        ]
        options = "--no-daemon --conf-file=/dev/null --no-resolv --no-hosts --local=/#/"
        self.start("dnsmasq", "dnsmasq", *options.split(), *records).line_with(
            "started"
        )
        resolver = f"nameserver {ADDRESSES[0]}\nsearch {DOMAIN}\noptions ndots:5\n"
        (self.work / "resolv.conf").write_text(resolver)

    def make_certificates(self) -> None:
        """Leaves ca.crt, tls.crt and tls.key for the daemons, and mariadb.* for the database."""
        make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        run(*f"{make} -subj /CN=ca -keyout ca.key -out ca.crt".split(), cwd=self.work)
        for file, names in (
            ("tls", "DNS:hongbao,DNS:hongbao-peers"),
            ("mariadb", "DNS:mariadb"),
        ):
            signed = (
                f"-subj /CN={file} -keyout {file}.key -out {file}.crt -CA ca.crt -CAkey ca.key "
                f"-addext subjectAltName={names} -addext basicConstraints=CA:false"
            )
            run(*make.split(), *signed.split(), cwd=self.work)

    def start_database(self) -> None:
        data = ["--no-defaults", f"--datadir={self.work}/mariadb", "--user=root"]
        run("mariadb-install-db", *data, "--skip-test-db")
        files = {
            "socket": "mariadb.sock",
            "ssl-cert": "mariadb.crt",
            "ssl-key": "mariadb.key",
        }
        options = [f"--{option}={self.work / file}" for option, file in files.items()]
        server = self.start(
            "mariadb", "mariadbd", *data, *options, "--skip-name-resolve"
        )
        server.line_with("ready for connections")

    def add_database(self, name: str, user: str, password: str) -> None:
        sql = f"CREATE DATABASE {name}; GRANT ALL ON {name}.* TO {user} IDENTIFIED BY '{password}'"
        run("mariadb", "--no-defaults", f"--socket={self.work}/mariadb.sock", stdin=sql)
