"""A private OpenSearch of one node. It has no security plugin, so TLS and logins are left to a relay."""

from __future__ import annotations

import json
import os
import pwd
import shutil
import tempfile
from pathlib import Path
from typing import Any

from flows_stage import fetch
from node import free_port, request
from rig import SERVERS, Daemon, until

# The others would only make it slower to start.
MODULES = ("transport-netty4", "lang-painless")


class OpenSearch(Daemon):
    """It will not run as root, so root runs it as `nobody`, in a folder that this user can reach."""

    def __init__(self, log: Path) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="opensearch-")
        home, installed, port = Path(self.scratch.name), SERVERS / "opensearch/libexec/opensearch", free_port()
        for folder in ("config", *(f"modules/{module}" for module in MODULES)):
            shutil.copytree(installed / folder, home / folder)
        for folder in ("logs", "plugins", "tmp"):
            (home / folder).mkdir()
        for folder in ("bin", "lib"):
            (home / folder).symlink_to(installed / folder)
        settings = {
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": free_port(),
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (home / "config/opensearch.yml").write_text(json.dumps(settings))
        options: dict[str, Any] = {"cwd": home, "env": {}}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (home, *home.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
        command = [f"{SERVERS}/opensearch/lib/jvm/bin/java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        command += [
            f"-javaagent:{installed}/agent/opensearch-agent.jar",
            f"-Djava.io.tmpdir={home}/tmp",
            "-Dlog4j2.disable.jmx=true",
        ]
        command += [
            f"-Dopensearch.path.home={home}",
            f"-Dopensearch.path.conf={home}/config",
            "-Dopensearch.distribution.type=tar",
        ]
        super().__init__([*command, "-cp", f"{installed}/lib/*", "org.opensearch.bootstrap.OpenSearch"], port, log, **options)
        self.url = f"http://127.0.0.1:{port}"

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.scratch.cleanup()

    def start(self) -> None:
        super().start()
        until("its shards", lambda: request(self.port, "GET", "/_cluster/health?wait_for_status=yellow&timeout=1s") == 200)

    def documents(self, index: str) -> dict[str, Any]:
        """The hits in an index, by their ids."""
        request(self.port, "POST", f"/{index}/_refresh")
        answer = json.loads(fetch(self.port, f"/{index}/_search?size=10000")[1])
        return {hit["_id"]: hit for hit in answer.get("hits", {}).get("hits", [])}

    def sources(self, index: str) -> dict[str, Any]:
        return {key: hit["_source"] for key, hit in self.documents(index).items()}
