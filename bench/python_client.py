"""Measures the Python client beside redis-py calling bench/redis/claim.lua.

`make bench-python` runs it. It starts a Redis with `appendfsync always`, and then `hongbao dev`.
Every claim is for a new user, and the count of answers is checked against the stored count.
"""

import argparse
import asyncio
import contextlib
import itertools
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import hongbao
import redis
import redis.asyncio
from redis.backoff import ConstantBackoff
from redis.retry import Retry

SHARES, TOTAL = 10_000_000, 1_000_000_000
THREADS, TASKS, PIPELINE = 16, 256, 1_000


class Hongbao:
    def __init__(self, address: str, api_key: str) -> None:
        self.client = hongbao.Client(address, api_key)
        self.async_client = hongbao.AsyncClient(address, api_key)
        self.client.deposit("bench", TOTAL)
        envelope = self.client.send("bench", TOTAL, SHARES)
        self.id, self.token = envelope.id, envelope.token

    def claim(self, user: str) -> object:
        return self.client.claim(self.id, self.token, user)

    def claim_all(self, users: list[str]) -> object:
        return self.client.pipeline(
            hongbao.calls.claim(self.id, self.token, u) for u in users
        )

    def claim_async(self, user: str) -> Awaitable[object]:
        return self.async_client.claim(self.id, self.token, user)

    async def finish(self) -> int:
        await self.async_client.close()
        with self.client:
            return self.client.cancel(self.id).claimed_count


class Redis:
    def __init__(self, port: int) -> None:
        patience = Retry(ConstantBackoff(0.1), 100)
        self.client: Any = redis.Redis("127.0.0.1", port, retry=patience)
        self.async_client: Any = redis.asyncio.Redis(
            host="127.0.0.1", port=port, max_connections=TASKS
        )
        self.script = self.client.script_load(
            (Path(__file__).parent / "redis/claim.lua").read_text()
        )
        self.client.hset(
            "e", mapping={"#amount": TOTAL, "#left": SHARES, "#shares": SHARES}
        )

    def claim(self, user: str) -> object:
        return self.client.evalsha(self.script, 1, "e", user)

    def claim_all(self, users: list[str]) -> object:
        pipeline = self.client.pipeline(transaction=False)
        for user in users:
            pipeline.evalsha(self.script, 1, "e", user)
        return pipeline.execute()

    async def claim_async(self, user: str) -> object:
        return await self.async_client.evalsha(self.script, 1, "e", user)

    async def finish(self) -> int:
        await self.async_client.aclose()
        with self.client:
            left = int(self.client.hget("e", "#left"))
            self.client.delete("e")
        return SHARES - left


System = Hongbao | Redis
#: Gives the next user, or None when the time is up.
Crowd = Callable[[], str | None]


def claim_in_turn(system: System, crowd: Crowd) -> None:
    while user := crowd():
        system.claim(user)


async def one_at_a_time(system: System, crowd: Crowd) -> None:
    claim_in_turn(system, crowd)


async def threads(system: System, crowd: Crowd) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(claim_in_turn, [system] * THREADS, [crowd] * THREADS))


async def tasks(system: System, crowd: Crowd) -> None:
    async def task() -> None:
        while user := crowd():
            await system.claim_async(user)

    await asyncio.gather(*(task() for _ in range(TASKS)))


async def pipelines(system: System, crowd: Crowd) -> None:
    while users := list(itertools.islice(iter(crowd, None), PIPELINE)):
        system.claim_all(users)


Load = Callable[[System, Crowd], Awaitable[None]]
LOADS: dict[str, Load] = {
    "One at a time": one_at_a_time,
    f"{THREADS} threads": threads,
    f"{TASKS} asyncio tasks": tasks,
    f"Pipelines of {PIPELINE:,}": pipelines,
}


def user_at(turn: int) -> str:
    """Each turn gives a new user. They come in no order, as real ones do."""
    return f"u{turn * 654_435_761 % 1_000_000_000}"


async def measure(system: System, load: Load, seconds: float) -> float:
    numbers, start = itertools.count(), time.monotonic()
    await load(
        system,
        lambda: user_at(next(numbers)) if time.monotonic() < start + seconds else None,
    )
    elapsed, claims = time.monotonic() - start, next(numbers)
    if (stored := await system.finish()) != claims:
        raise SystemExit(f"{claims} claims were made, but {stored} are stored")
    return claims / elapsed


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(command: list[str], is_ready: str, **settings: str) -> Iterator[None]:
    """From when the server prints `is_ready`."""
    env = {
        name: os.environ[name]
        for name in ("PATH", "HONGBAO_MYSQLD")
        if name in os.environ
    }
    # On a disk: /tmp may be in memory.
    with (
        tempfile.TemporaryDirectory(dir="target") as directory,
        subprocess.Popen(
            command,
            cwd=directory,
            env=env | settings,
            stdout=subprocess.PIPE,
            text=True,
        ) as server,
    ):
        try:
            if not any(is_ready in line for line in server.stdout or ()):
                raise SystemExit(f"{command[0]} did not start")
            yield
        finally:
            server.terminate()
            server.communicate()


@contextlib.contextmanager
def redis_server() -> Iterator[int]:
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    command += ["--appendonly", "yes", "--appendfsync", "always"]
    command += ["--auto-aof-rewrite-percentage", "0"]
    with running(command, "Ready to accept"):
        yield port


@contextlib.contextmanager
def daemon(program: Path) -> Iterator[tuple[str, str]]:
    names = "HONGBAO_BINARY", "HONGBAO_HTTP", "HONGBAO_ADMIN"
    settings = {name: f"127.0.0.1:{free_port()}" for name in names}
    key = secrets.token_hex(16)
    with running(
        [str(program.resolve()), "dev"], "is ready", HONGBAO_API_KEY=key, **settings
    ):
        yield settings["HONGBAO_BINARY"], key


async def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("hongbao", type=Path, help="the daemon's program")
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    args = parser.parse_args()
    # Redis goes first, so that it never runs beside hongbao's settlement.
    with redis_server() as port:
        baseline = [
            await measure(Redis(port), load, args.seconds) for load in LOADS.values()
        ]
    with daemon(args.hongbao) as to:
        print(
            "| Claims a second | hongbao | redis-py + Lua | Ratio |\n|---|---|---|---|"
        )
        for (name, load), theirs in zip(LOADS.items(), baseline, strict=True):
            ours = await measure(Hongbao(*to), load, args.seconds)
            print(
                f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    asyncio.run(main())
