"""Has Docker Compose read the compose file, and runs its services as Compose describes them."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from host import CHECKOUT, Host, run
from runtime import Container, Image, check_sizing, short_name


def check(host: Host, images: dict[str, Image]) -> None:
    file = CHECKOUT / "packaging/compose/compose.yaml"
    described = run("docker-compose", "--file", file, "config", "--format", "json")
    services = json.loads(described)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    database = services.pop("mariadb")["environment"]
    of = {name: _container(service, host, images) for name, service in services.items()}

    of["credentials"].start(host).wait()
    password_file = (
        host.work / "volumes" / database["MARIADB_PASSWORD_FILE"].lstrip("/")
    )
    password = password_file.read_text()
    host.add_database(database["MARIADB_DATABASE"], database["MARIADB_USER"], password)
    memcached = of["memcached"].start(host)
    of["migrate"].start(host).wait()

    checker = replace(of["hongbao"], args=["check"])
    assert "epoll" in checker.start(host).wait()
    unconfined = replace(checker, has_seccomp=False).start(host).wait()
    assert "epoll" not in unconfined, (
        f"the profile is not what refuses io_uring:\n{unconfined}"
    )

    # The second round is a second `up` on the same volumes.
    printed = set()
    for _ in range(2):
        of["credentials"].start(host).wait()
        claim, daemon = of["first-claim"].start(host), of["hongbao"].start(host)
        check_sizing(daemon, of["hongbao"])
        share = json.loads(claim.wait().splitlines()[0].split("share: ")[1])
        assert share["amount"] == 300, share
        printed.add(share["id"])
        balance = (
            replace(of["hongbao"], args=["balance", "mei", "--json"]).start(host).wait()
        )
        assert json.loads(balance)["balance"] == 9_100, balance
        daemon.child.terminate()
        assert '"stopped"' in daemon.wait()
    assert len(printed) == 1, printed
    memcached.child.terminate()
    memcached.wait()


def _container(
    service: dict[str, Any], host: Host, images: dict[str, Image]
) -> Container:
    assert service["read_only"] and service["cap_drop"] == ["ALL"]
    if build := service.get("build"):
        assert Path(build["context"], build["dockerfile"]).is_file()
    mounts = []
    for volume in service.get("volumes", []):
        # A bind mount's source is absolute, and so stays as it is.
        source = host.work / "volumes" / volume["source"]
        if volume["type"] == "volume":
            source.mkdir(parents=True, exist_ok=True)
        mounts.append((volume["target"], source, volume.get("read_only", False)))
    return Container(
        images[short_name(service.get("image", "hongbao"))],
        args=service.get("command") or [],
        env=service.get("environment", {}),
        mounts=mounts,
        memory_bytes=int(service.get("mem_limit", 0)),
    )
