"""Runs cases.json against clients, through the faulty proxy and a real daemon.

README.md beside this file describes the cases and the drivers.
"""

import argparse
import base64
import hmac
import json
import os
import re
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import daemon
from proxy import Proxy

HERE = Path(__file__).resolve().parent
CLIENTS = HERE.parents[1] / "clients"
DRIVERS = {
    "rust": [HERE / "rust/check", "driver"],
    "python": [sys.executable, "-B", HERE / "python/driver.py"],
    **{name: [CLIENTS / name / "check", "driver"] for name in ["java", "go", "typescript"]},
}
OPTIONS = {"timeout_ms": 80_000, "attempt_timeout_ms": 80_000, "retries": True}
#: A driver may have to be built before its first answer.
ANSWER_SECS_MAX = 900
VARIABLE = re.compile(r"\$\{([\w.]+)\}")


class Driver(subprocess.Popen):
    def __init__(self, language: str) -> None:
        pipe, environment = subprocess.PIPE, os.environ | {"PYTHONPATH": str(CLIENTS / "python")}
        super().__init__(DRIVERS[language], stdin=pipe, stdout=pipe, env=environment)

    def ask(self, call: dict) -> dict:
        watchdog = threading.Timer(ANSWER_SECS_MAX, self.kill)
        watchdog.start()
        try:
            self.stdin.write(json.dumps(call, ensure_ascii=False).encode() + b"\n")
            self.stdin.flush()
            return json.loads(self.stdout.readline() or sys.exit(f"the driver ended at {call}"))
        finally:
            watchdog.cancel()


def look_up(value: object, path: list[str]) -> object:
    """A field of a list is that field of each item."""
    if not path:
        return value
    if isinstance(value, list):
        return [look_up(item, path) for item in value]
    return look_up(value[path[0]], path[1:])


def filled(template: object, saved: dict, escape=str) -> object:
    """Replaces each `${name.field}`. One that is a whole string keeps its value's type."""
    if isinstance(template, dict):
        return {name: filled(value, saved) for name, value in template.items()}
    if isinstance(template, list):
        return [filled(item, saved) for item in template]
    if not isinstance(template, str):
        return template
    if whole := VARIABLE.fullmatch(template):
        return look_up(saved, whole[1].split("."))
    return VARIABLE.sub(lambda it: escape(look_up(saved, it[1].split("."))), template)


def fits(found: object, expected: object) -> bool:
    """An object may have more fields than expected, and an integer may come as its digits."""
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(fits(found.get(k), v) for k, v in expected.items())
    if isinstance(expected, list):
        is_as_long = isinstance(found, list) and len(found) == len(expected)
        return is_as_long and all(map(fits, found, expected))
    return str(found) == str(expected) if type(expected) is int else found == expected


def signed(secret: str, id: str, body: str, age_secs: int = 0) -> dict:
    timestamp = str(int(time.time()) - age_secs)
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = base64.b64encode(hmac.digest(key, f"{id}.{timestamp}.{body}".encode(), "sha256"))
    return {"timestamp": timestamp, "digest": digest.decode()}


def check_state(target: str, expected: dict) -> dict:
    """Shares reach wallets a little after they are won, so this waits for the state."""
    deadline = time.monotonic() + daemon.PATIENCE_SECS
    while not fits(found := daemon.call("GET", target), expected):
        assert time.monotonic() < deadline, f"the daemon has {found}, not {expected}"
        time.sleep(0.02)
    return found


def check_call(step: dict, driver: Driver, proxy: Proxy) -> dict:
    proxy.expect(step.get("faults", []))
    answer = driver.ask(step["call"])
    outcome = "error" if "error" in step else "ok"
    expected = {outcome: step.get(outcome, {})}
    assert fits(answer, expected), f"the client gave {answer}, not {expected}"
    seen = proxy.seen
    assert not proxy.faults, f"no request came for the faults {proxy.faults}"
    if "attempts" in step:
        assert len(seen) == step["attempts"], f"the client made {len(seen)} attempts"
        assert all(it == seen[0] for it in seen), f"the attempts differ: {seen}"
    if "via" in step:
        via = [it.address for it in seen]
        assert via == step["via"], f"the attempts came by the addresses {via}"
    if "waits_secs" in step:
        assert seen[1].at - seen[0].at >= step["waits_secs"], "the client came back too soon"
    return answer[outcome]


def take_step(template: dict, saved: dict, driver: Driver, proxy: Proxy) -> object:
    if "times" in template:
        for _ in range(template["times"]):
            take_steps(template["steps"], saved, driver, proxy)
        return None
    step = filled(template, saved)
    if "same" in step:
        assert fits(*step["same"]), f"these differ: {step['same']}"
        return None
    if "call" in step:
        return check_call(step, driver, proxy)
    if "sign" in step:
        return signed(**step["sign"])
    target = filled(template.get("get") or template["post"], saved, lambda it: quote(it, safe=""))
    if "post" in step:
        return daemon.call("POST", target, step.get("body"))
    return check_state(target, step.get("ok", {}))


def take_steps(steps: list[dict], saved: dict, driver: Driver, proxy: Proxy) -> None:
    for number, step in enumerate(steps, start=1):
        try:
            saved[step.get("save", "_")] = take_step(step, saved, driver, proxy)
        except (AssertionError, KeyError) as failure:
            raise AssertionError(f"step {number}: {failure}") from None


def run_case(case: dict, saved: dict, driver: Driver) -> None:
    with Proxy(case.get("addresses", ["proxy"])) as proxy:
        reach = {"binary": proxy.binary, "http": proxy.http}
        options = OPTIONS | {"api_key": os.environ["HONGBAO_API_KEY"]} | case.get("options", {})
        assert "ok" in driver.ask({"op": "open", **reach, **options}), "the client did not open"
        take_steps(case["steps"], saved, driver, proxy)


def variants(file: dict) -> Iterator[tuple[str, dict, dict]]:
    """Each case's name, itself and its variables, once for each value of its `for_each`."""
    for case in file["cases"]:
        for it in case.get("for_each", [None]):
            name = case["name"] + ("" if it is None else f": {json.dumps(it, ensure_ascii=False)}")
            yield name, case, file["constants"] | {"it": it, "me": secrets.token_hex(8)}


def count_failures(language: str, wanted: str) -> int:
    file = json.loads((HERE / "cases.json").read_text(encoding="utf-8"))
    chosen = [variant for variant in variants(file) if wanted in variant[0]]
    assert chosen, "no case has that in its name"
    failures = 0
    with Driver(language) as driver:
        for name, case, saved in chosen:
            try:
                run_case(case, saved, driver)
            except AssertionError as failure:
                print(f"{language}: FAILED {name}\n  {failure}", flush=True)
                failures += 1
    print(f"{language}: {len(chosen) - failures} of {len(chosen)} cases passed", flush=True)
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="+", choices=DRIVERS)
    parser.add_argument("-k", default="", metavar="TEXT", help="only cases with this in their name")
    arguments = parser.parse_args()
    with daemon.running():
        sys.exit(sum(count_failures(it, arguments.k) for it in arguments.languages) > 0)
