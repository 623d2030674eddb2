"""Runs an image with runc, restricted as Docker and containerd would restrict it."""

from __future__ import annotations

import itertools
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from host import Host, Process, run

# The default profile of Podman, Buildah and CRI-O.
SECCOMP_PROFILE = Path("/usr/share/containers/seccomp.json")
CPU_PERIOD_MICROS = 100_000
_numbers = itertools.count()


@dataclass
class Image:
    root: Path
    config: dict[str, Any]

    @staticmethod
    def of_program(name: str, root: Path) -> Image:
        """Stands in for a public image, with this machine's build of its program."""
        program = shutil.which(name) or name
        root.mkdir()
        libraries = re.findall(r"/\S+", run("ldd", program))
        run("cp", "--parents", "--dereference", program, *libraries, root)
        if name == "busybox":
            run("chroot", root, program, "--install", "-s", "/usr/bin")
        user = "0:0" if name == "busybox" else "11211:11211"
        return Image(root, {"User": user, "Env": ["PATH=/usr/bin"], "Cmd": [name]})


@dataclass
class Container:
    """Always has a read-only root, no capabilities, and no way to gain privileges."""

    image: Image
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    # The path in the container, the path outside, and whether it is read-only.
    mounts: list[tuple[str, Path, bool]] = field(default_factory=list)
    user: str | None = None
    network: int = 0
    cpus: int | None = None
    memory_bytes: int | None = None
    can_lock_memory: bool = True
    has_seccomp: bool = True

    def start(self, host: Host) -> Process:
        name = f"hongbao-test-{os.getpid()}-{next(_numbers)}"
        bundle = host.work / name
        bundle.mkdir()
        run("runc", "spec", cwd=bundle)
        file = bundle / "config.json"
        spec = json.loads(file.read_text())
        self._describe_process(spec["process"])
        self._describe_sandbox(spec, host)
        # A relative path keeps the new cgroup under the limits that this test runs under.
        spec["linux"]["cgroupsPath"] = name
        file.write_text(json.dumps(spec))

        runc = ["runc", "--root", str(host.work / "runc")]
        process = host.start(name, *runc, "run", "--bundle", bundle, name)
        host.callback(
            subprocess.run, [*runc, "delete", "--force", name], capture_output=True
        )
        return process

    def _describe_process(self, process: dict[str, Any]) -> None:
        config = self.image.config
        uid, gid = map(int, (self.user or config["User"]).split(":"))
        env = dict(pair.split("=", 1) for pair in config["Env"]) | self.env
        no_memlock = {"type": "RLIMIT_MEMLOCK", "soft": 0, "hard": 0}
        process.update(
            terminal=False,
            args=config.get("Entrypoint", []) + (self.args or config["Cmd"]),
            env=[f"{name}={value}" for name, value in env.items()],
            user={"uid": uid, "gid": gid},
            capabilities={kind: [] for kind in process["capabilities"]},
            noNewPrivileges=True,
            rlimits=[] if self.can_lock_memory else [no_memlock],
        )

    def _describe_sandbox(self, spec: dict[str, Any], host: Host) -> None:
        spec["root"] = {"path": str(self.image.root), "readonly": True}
        resolver = ("/etc/resolv.conf", host.work / "resolv.conf", True)
        for inside, outside, is_read_only in [resolver, *self.mounts]:
            options = ["bind", "ro" if is_read_only else "rw"]
            mount = {"destination": inside, "source": str(outside), "options": options}
            spec["mounts"].append(mount | {"type": "bind"})
        linux = spec["linux"]
        network = next(
            space for space in linux["namespaces"] if space["type"] == "network"
        )
        network["path"] = host.networks[self.network]
        if self.cpus:
            quota = self.cpus * CPU_PERIOD_MICROS
            linux["resources"]["cpu"] = {"quota": quota, "period": CPU_PERIOD_MICROS}
        if self.memory_bytes:
            linux["resources"]["memory"] = {"limit": self.memory_bytes}
        if self.has_seccomp:
            linux["seccomp"] = _seccomp()


def _seccomp() -> dict[str, Any]:
    """The profile's rules for a container without capabilities on this kind of CPU."""
    profile = json.loads(SECCOMP_PROFILE.read_text())
    cpu = run("dpkg", "--print-architecture").strip()

    def applies(rule: dict[str, Any]) -> bool:
        needs = rule.get("includes") or {}
        return not needs.get("caps") and cpu in needs.get("arches", [cpu])

    return profile | {"syscalls": list(filter(applies, profile["syscalls"]))}


def check_sizing(daemon: Process, container: Container) -> None:
    """The daemon serves on epoll, with the threads and the cache that the docs give its limits."""
    serving = json.loads(daemon.line_with('"serving"'))
    serving = serving.get("fields", serving)
    daemon.line_with("using epoll")
    assert container.memory_bytes
    assert serving["cache_mib"] == ((container.memory_bytes >> 20) - 256) // 2, serving
    if container.cpus:
        assert serving["cores"] == min(container.cpus, len(os.sched_getaffinity(0))), (
            serving
        )


def short_name(reference: str) -> str:
    """`memcached` for `docker.io/library/memcached:1.6`."""
    return reference.split("/")[-1].split(":")[0]
