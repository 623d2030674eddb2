"""Gives the manifests to a real API server, and runs the pods as that server describes them."""

from __future__ import annotations

import base64
import json
import os
import re
import secrets
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

from host import ADDRESSES, CHECKOUT, Host, eventually, run
from runtime import Container, Image, check_sizing, short_name

GUIDE = (CHECKOUT / "docs/containers.md").read_text()


def check(host: Host, images: dict[str, Image]) -> None:
    _start_api_server(host)
    password = secrets.token_hex(16)
    host.add_database("cluster", "cluster", password)
    (host.work / "mysql_url").write_text(
        f"mysql://cluster:{password}@mariadb:3306/cluster"
    )
    shutil.copy(host.work / "ca.crt", host.work / "mysql_ca")
    run("bash", "-euc", _example("sh", "kubectl create secret"), cwd=host.work)
    (host.work / "hongbao").symlink_to(CHECKOUT)
    (host.work / "deploy").mkdir()

    for choice in ("tls", "plaintext", "base"):
        overlay = _example("yaml", "resources:").replace("/tls", f"/{choice}")
        (host.work / "deploy/kustomization.yaml").write_text(overlay)
        _apply_as_the_guide_does(host)
        job, pod = (
            _admitted_pod("job/hongbao-migrate"),
            _admitted_pod("deployment/hongbao"),
        )
        if choice == "base":
            daemon = _container(pod, pod["spec"]["containers"][0], host, images)
            assert "HONGBAO_ALLOW_PLAINTEXT" in daemon.start(host).wait(code=1)
        else:
            _container(job, job["spec"]["containers"][0], host, images).start(
                host
            ).wait()
            _two_pods_serve_a_claim(pod, host, images)
        run("kubectl", "delete", "--kustomize", host.work / "deploy")

    pod["spec"]["securityContext"]["runAsNonRoot"] = False
    dry_run = ["kubectl", "create", "--dry-run=server", "--filename=-"]
    refused = subprocess.run(
        dry_run, check=False, input=json.dumps(pod), capture_output=True, text=True
    )
    assert "violates PodSecurity" in refused.stderr, (
        "the server does not enforce `restricted`"
    )


def _example(language: str, text: str) -> str:
    return next(
        code
        for code in re.findall(f"```{language}\n(.*?)```", GUIDE, re.DOTALL)
        if text in code
    )


def _apply_as_the_guide_does(host: Host) -> None:
    steps = re.findall("kubectl apply .*", _example("sh", "kubectl apply"))
    for step, has_daemons in zip(steps, (False, True), strict=True):
        run("bash", "-c", f"{step} --warnings-as-errors", cwd=host.work)
        assert _get("jobs")["items"]
        assert bool(_get("deployments")["items"]) == has_daemons


def _get(name: str) -> Any:
    return json.loads(run("kubectl", "get", name, "--output=json"))


def _start_api_server(host: Host) -> None:
    work, token = host.work, secrets.token_hex(16)
    run("openssl", "genrsa", "-out", work / "accounts.key")
    (work / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    host.start("etcd", "etcd", f"--data-dir={work}/etcd").line_with(
        "ready to serve client"
    )
    options = f"""--etcd-servers=http://127.0.0.1:2379 --cert-dir={work}/apiserver
        --advertise-address={ADDRESSES[0]} --service-cluster-ip-range=10.96.0.0/24
        --token-auth-file={work}/tokens.csv --service-account-issuer=test
        --service-account-key-file={work}/accounts.key --service-account-signing-key-file={work}/accounts.key"""
    host.start("apiserver", "kube-apiserver", *options.split()).line_with(
        "Serving securely"
    )
    os.environ.update(KUBECONFIG=f"{work}/kubeconfig", KUBECACHEDIR=f"{work}/kubecache")
    authority = f"--certificate-authority={work}/apiserver/apiserver.crt"
    run(
        "kubectl",
        "config",
        "set-cluster",
        "test",
        f"--server=https://{ADDRESSES[0]}:6443",
        authority,
    )
    run("kubectl", "config", "set-credentials", "test", f"--token={token}")
    run("kubectl", "config", "set-context", "test", "--cluster=test", "--user=test")
    run("kubectl", "config", "use-context", "test")
    eventually(lambda: run("kubectl", "get", "--raw=/readyz"))
    levels = [
        f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")
    ]
    eventually(lambda: run("kubectl", "label", "namespace", "default", *levels))
    run("kubectl", "create", "serviceaccount", "default")


def _admitted_pod(owner: str) -> Any:
    template = _get(owner)["spec"]["template"]
    template["metadata"]["name"] = "trial"
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod"} | template)
    dry_run = ["--dry-run=server", "--filename=-", "--output=json"]
    return json.loads(run("kubectl", "create", *dry_run, stdin=pod))


def _container(pod: Any, spec: Any, host: Host, images: dict[str, Image]) -> Container:
    """Does the kubelet's part: variables, arguments, mounted Secrets, the user and the limits."""
    env: dict[str, str] = {}
    for source in spec.get("envFrom", []):
        env |= _get(f"configmap/{source['configMapRef']['name']}")["data"]
    env |= {variable["name"]: variable["value"] for variable in spec.get("env", [])}
    words = spec.get("command", []) + spec.get("args", [])
    security = pod["spec"]["securityContext"]
    volumes = {volume["name"]: volume["secret"] for volume in pod["spec"]["volumes"]}
    limits = spec["resources"]["limits"]
    assert spec["securityContext"]["readOnlyRootFilesystem"]
    return Container(
        images[short_name(spec["image"])],
        args=[
            re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], word) for word in words
        ],
        env=env,
        mounts=[
            (
                mount["mountPath"],
                _unpack(volumes[mount["name"]], security["fsGroup"], host),
                True,
            )
            for mount in spec.get("volumeMounts", [])
        ],
        user=f"{security['runAsUser']}:{security['runAsGroup']}",
        cpus=int(limits["cpu"]),
        memory_bytes=int(limits["memory"][:-2])
        << {"Mi": 20, "Gi": 30}[limits["memory"][-2:]],
        can_lock_memory=False,
    )


def _unpack(volume: Any, group: int, host: Host) -> Path:
    directory = host.work / "secrets" / volume["secretName"]
    directory.mkdir(parents=True, exist_ok=True)
    for name, value in _get(f"secret/{volume['secretName']}")["data"].items():
        (directory / name).write_bytes(base64.b64decode(value))
        (directory / name).chmod(volume["defaultMode"])
        os.chown(directory / name, 0, group)
    return directory


def _two_pods_serve_a_claim(pod: Any, host: Host, images: dict[str, Image]) -> None:
    spec = pod["spec"]["containers"][0]
    daemon = _container(pod, spec, host, images)
    sidecar = _container(pod, pod["spec"]["initContainers"][0], host, images)
    for name in ("hongbao", daemon.env["HONGBAO_PEERS_DNS"].split(":")[0]):
        assert (
            _get(f"service/{name}")["spec"]["selector"].items()
            <= pod["metadata"]["labels"].items()
        )
    # The second has one CPU, so that a quota is below the machine's CPUs on a small machine too.
    containers = [daemon, replace(daemon, network=1, cpus=1)]
    sidecars = [replace(sidecar, network=network).start(host) for network in (0, 1)]
    daemons = [container.start(host) for container in containers]
    ports = {port["name"]: port["containerPort"] for port in spec["ports"]}

    def curl(address: str, probe: Any, path: str) -> str:
        url = f"{probe['scheme'].lower()}://hongbao:{ports[probe['port']]}{path}"
        route = ["--connect-to", f"::{address}:", "--cacert", host.work / "ca.crt"]
        return run("curl", "--silent", "--fail", "--noproxy", "*", *route, url)

    for process, container, address in zip(daemons, containers, ADDRESSES, strict=True):
        check_sizing(process, container)
        process.line_with("a peer is up")
        for kind in ("startup", "liveness", "readiness"):
            probe = spec[f"{kind}Probe"]["httpGet"]
            eventually(lambda at=address, probe=probe: curl(at, probe, probe["path"]))
        assert 'hongbao_io_backend{backend="epoll"} 1' in curl(
            address, probe, "/metrics"
        )
        # Where a peer looks for this pod's counters.
        checker = replace(daemon, args=["check"], network=1 - container.network)
        checker.env = daemon.env | {"HONGBAO_MEMCACHED": f"{address}:11211"}
        assert re.search("ok +memcached", checker.start(host).wait())

    def call(*args: str) -> Any:
        env = daemon.env | {"HONGBAO_BINARY": "hongbao:8681"}
        return json.loads(
            replace(daemon, args=[*args, "--json"], env=env).start(host).wait()
        )

    call("deposit", "mei", "9.00")
    assert call("claim", call("send", "mei", "9.00", "1")["id"], "li")["amount"] == 900
    for process in daemons + sidecars:
        process.child.terminate()
        process.wait()
