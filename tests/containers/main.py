"""usage: main.py WORK. scripts/test-container runs this, with the image built in WORK."""

import json
import sys
from pathlib import Path

import compose
import kubernetes
from host import Host
from runtime import Container, Image

work = Path(sys.argv[1])
image = Image(
    work / "image", json.loads((work / "image.json").read_text())["OCIv1"]["config"]
)
images = {
    name: Image.of_program(name, work / name) for name in ("busybox", "memcached")
}
images["hongbao"] = image

with Host(work) as host:
    host.start_network()
    assert not image.config["User"].startswith("0")
    assert "HONGBAO_ALLOW_PLAINTEXT" in Container(image).start(host).wait(code=1)
    host.make_certificates()
    host.start_database()
    compose.check(host, images)
    print("test-container: the compose file's services served a claim", flush=True)
    kubernetes.check(host, images)
    print(
        "test-container: the manifests were admitted, and their pods served a claim",
        flush=True,
    )
