"""Debian's ZooKeeper, alone on loopback."""

from __future__ import annotations

import subprocess
from pathlib import Path

from rig import Daemon
from wires import free_ports

JARS = ["zookeeper", "slf4j-simple", "netty-codec", "netty-resolver", "netty-transport-native-unix-common"]
JAVA = ["java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", ":".join(f"/usr/share/java/{jar}.jar" for jar in JARS)]


class ZooKeeper(Daemon):
    def __init__(self, home: Path, certs: Path | None = None) -> None:
        """With `certs`, it takes only mutual TLS, as the holder of `zookeeper.pem`."""
        self.data, port = home / "zookeeper", free_ports()
        lines = [f"dataDir={self.data}", "admin.enableServer=false", "maxClientCnxns=0", "preAllocSize=1024"]
        if certs:
            (home / "identity.pem").write_text((certs / "zookeeper.key").read_text() + (certs / "zookeeper.pem").read_text())
            trust = [
                "-importcert",
                "-noprompt",
                "-file",
                certs / "ca.pem",
                "-keystore",
                home / "trust.p12",
                "-storepass",
                "public",
            ]
            subprocess.run(["keytool", *map(str, trust)], check=True, capture_output=True)
            lines += [f"secureClientPort={port}", "secureClientPortAddress=127.0.0.1", "ssl.hostnameVerification=false"]
            lines += [
                "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
                f"ssl.keyStore.location={home}/identity.pem",
            ]
            lines += [f"ssl.trustStore.location={home}/trust.p12", "ssl.trustStore.password=public"]
        else:
            lines += [f"clientPort={port}", "clientPortAddress=127.0.0.1"]
        (home / "zoo.cfg").write_text("\n".join(lines))
        super().__init__(
            [*JAVA, "org.apache.zookeeper.server.ZooKeeperServerMain", home / "zoo.cfg"], port, home / "zookeeper.log"
        )

    def stored(self) -> bytes:
        """All that it has on disk."""
        return b"".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file())
