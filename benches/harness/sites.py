"""Site-to-site between two nodes, with mutual TLS and one core for each. The hub stores FlowFiles, and then drops them."""

from __future__ import annotations

import json
import os
import ssl
import subprocess
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

from node import Failure, free_port

from .figures import NIFI, PENSTOCK, QUINN, ROOT, ROUNDS, SYNCED_NIFI, Row, Settings

SMALL, LARGE = 1 << 10, 64 << 20
SMALL_LINK, LARGE_LINK = "Site-to-site of 1 KiB", "Site-to-site of 64 MiB"
# The id that NiFi's launcher gives to the port `In`.
NIFI_PORT_ID = uuid.uuid5(uuid.NAMESPACE_OID, "In")

AUTHORIZERS = """<authorizers>
<userGroupProvider><identifier>users</identifier><class>org.apache.nifi.authorization.FileUserGroupProvider</class>
<property name="Users File">{0}/users.xml</property></userGroupProvider>
<accessPolicyProvider><identifier>policies</identifier>
<class>org.apache.nifi.authorization.FileAccessPolicyProvider</class>
<property name="User Group Provider">users</property>
<property name="Authorizations File">{0}/policies.xml</property></accessPolicyProvider>
<authorizer><identifier>managed</identifier><class>org.apache.nifi.authorization.StandardManagedAuthorizer</class>
<property name="Access Policy Provider">policies</property></authorizer>
</authorizers>"""


def site_to_site(settings: Settings) -> Iterator[Row]:
    with settings.directory() as directory:
        bench = Bench(settings, directory)
        yield bench.penstock(SMALL)
        yield from () if settings.is_alone else map(bench.nifi, (NIFI, SYNCED_NIFI))
        yield bench.penstock(LARGE)
        yield from () if settings.is_alone else [bench.bare_quinn()]


def generator(size: int, route: object) -> dict[str, object]:
    batch = 1000 if size == SMALL else 1
    properties = {"File Size": f"{size} B", "Batch Size": batch, "Data Format": "Binary"}
    return {"Make": {"type": "GenerateFlowFile", "properties": properties, "routes": {"success": route}}}


DROP = {"Drop": {"type": "UpdateAttribute", "run-duration": "25 ms", "routes": {"success": "drop"}}}


class Bench:
    def __init__(self, settings: Settings, directory: Path) -> None:
        self.settings, self.directory, self.certs = settings, directory, directory / "certs"
        self.cpus = sorted(os.sched_getaffinity(0))
        if len(self.cpus) < 2:
            raise Failure("this needs two cores")
        command = [
            str(settings.penstock),
            "certs",
            "--out",
            str(self.certs),
            "hub=localhost,127.0.0.1",
            "edge=localhost,127.0.0.1",
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def side(self, name: str, command: Sequence[object]) -> Iterator[subprocess.Popen[str]]:
        """Run the hub or the edge on its core, in a directory of its own."""
        cpu = self.cpus[0 if name == "hub" else -1]
        with tempfile.TemporaryDirectory(dir=self.directory) as home, (self.directory / f"{name}.log").open("w") as log:
            words = [str(word) for word in ("taskset", "-c", cpu, *command)]
            env, pipe = os.environ | {"TMPDIR": home}, subprocess.PIPE
            with subprocess.Popen(words, cwd=home, env=env, stdin=pipe, stdout=pipe, stderr=log, text=True) as it:
                try:
                    yield it
                finally:
                    it.kill()

    def flow(self, name: str, flow: object) -> Path:
        path = self.directory / f"{name}.yaml"
        path.write_text(json.dumps(flow))
        return path

    def rate(self, program: str, size: int, total: Callable[[], float], warm_up: float) -> Row:
        """How fast a running total of FlowFiles grows, once it has begun to."""
        deadline = time.monotonic() + 300
        while True:
            try:
                if total() > 0:
                    break
            except OSError:
                pass
            if time.monotonic() > deadline:
                logs = [(self.directory / f"{name}.log").read_text()[-2000:] for name in ("hub", "edge")]
                raise Failure("\n".join([*logs, f"nothing moved with {program}"]))
            time.sleep(0.5)
        time.sleep(warm_up)
        samples = [(total(), time.monotonic())]
        for _ in range(ROUNDS):
            time.sleep(self.settings.seconds)
            samples.append((total(), time.monotonic()))
        row = Row(SMALL_LINK if size == SMALL else LARGE_LINK, program)
        for rate in ((after[0] - before[0]) / (after[1] - before[1]) for before, after in pairwise(samples)):
            row.add(rate=rate, mb=rate * size / 1e6)
        return row

    def penstock(self, size: int) -> Row:
        quic, health = free_port(), free_port()
        hub = {"input-ports": {"In": {"public": True, "route": "Drop"}}, "processors": DROP}
        remote = {"Hub": {"urls": [f"127.0.0.1:{quic}"], "input-ports": {"In": {}}}}
        edge = {"processors": generator(size, "Hub/In"), "remote-groups": remote}
        listening = ["--quic", f"127.0.0.1:{quic}", "--health", f"127.0.0.1:{health}"]

        def received() -> float:
            with urllib.request.urlopen(f"http://127.0.0.1:{health}/metrics", timeout=30) as reply:
                lines = reply.read().decode().splitlines()
            start = 'penstock_component_flowfiles_out_total{component="In"'
            return sum(float(line.split()[-1]) for line in lines if line.startswith(start))

        with ExitStack() as stack:
            for name, flow, options in (("hub", hub, listening), ("edge", edge, ["--health", "off"])):
                command = [self.settings.penstock, "run", self.flow(name, flow), "--cert", self.certs / f"{name}.pem"]
                stack.enter_context(self.side(name, [*command, "--api=off", *options]))
            return self.rate(PENSTOCK, size, received, 3)

    def nifi(self, program: str) -> Row:
        """Over RAW, which is the faster of its protocols."""
        flags = ["--sync"] if program == SYNCED_NIFI else []
        ports = {"hub": free_port(), "edge": free_port()}
        hub = {"input-ports": {"In": "Drop"}, "processors": DROP}
        remote = {"url": f"https://localhost:{ports['hub']}/nifi", "port": "In", "protocol": "RAW"}
        edge = {"processors": generator(SMALL, "Hub"), "remote-inputs": {"Hub": remote}}
        tls = ssl.create_default_context(cafile=self.certs / "ca.pem")
        tls.load_cert_chain(self.certs / "edge.pem", self.certs / "edge.key")

        def received() -> float:
            """NiFi counts the last five minutes, which is longer than it runs here."""
            url = f"https://localhost:{ports['hub']}/nifi-api/flow/process-groups/root/status"
            with urllib.request.urlopen(url, timeout=60, context=tls) as reply:
                return float(json.load(reply)["processGroupStatus"]["aggregateSnapshot"]["flowFilesReceived"])

        with ExitStack() as stack:
            for name, flow in (("hub", hub), ("edge", edge)):
                command = [ROOT / "tests/nifi/nifi", *flags, "run", self.flow(name, flow), f"--health=127.0.0.1:{free_port()}"]
                settings = [f"--set=nifi.{key}={value}" for key, value in self.security(name, ports[name]).items()]
                stack.enter_context(self.side(name, [*command, *settings]))
            return self.rate(program, SMALL, received, self.settings.jvm_warm_up)

    def security(self, name: str, port: int) -> dict[str, object]:
        """NiFi's settings for mutual TLS, with policies that let `CN=edge` send and read the status."""
        allowed = {"/site-to-site": "R", "/flow": "R", f"/data-transfer/input-ports/{NIFI_PORT_ID}": "W"}
        policies = "".join(
            f'<policy identifier="{resource}" resource="{resource}" action="{action}"><user identifier="1"/></policy>'
            for resource, action in allowed.items()
        )
        home = self.directory / f"{name}-policies"
        home.mkdir(exist_ok=True)
        users = '<user identifier="1" identity="CN=edge"/>'
        (home / "users.xml").write_text(f"<tenants><groups/><users>{users}</users></tenants>")
        (home / "policies.xml").write_text(f"<authorizations><policies>{policies}</policies></authorizations>")
        (home / "authorizers.xml").write_text(AUTHORIZERS.format(home))
        return {
            "web.http.host": "",
            "web.http.port": "",
            "web.https.host": "127.0.0.1",
            "web.https.port": port,
            "remote.input.host": "localhost",
            "remote.input.secure": "true",
            "remote.input.socket.port": free_port(),
            "security.keystoreType": "PEM",
            "security.keystore.certificate": self.certs / f"{name}.pem",
            "security.keystore.privateKey": self.certs / f"{name}.key",
            "security.truststoreType": "PEM",
            "security.truststore.certificate": self.certs / "ca.pem",
            "security.user.authorizer": "managed",
            "authorizer.configuration.file": home / "authorizers.xml",
        }

    def bare_quinn(self) -> Row:
        address = f"127.0.0.1:{free_port()}"

        def command(role: str, name: str) -> list[object]:
            files = [self.certs / file for file in (f"{name}.pem", f"{name}.key", "ca.pem")]
            return [self.settings.bare_quinn, role, address, *files]

        with self.side("hub", command("receive", "hub")) as hub, self.side("edge", command("send", "edge")):

            def received() -> float:
                assert hub.stdin and hub.stdout
                print(file=hub.stdin, flush=True)
                return int(hub.stdout.readline()) / LARGE

            return self.rate(QUINN, LARGE, received, 3)
