import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest
from nodes import NAMES, Cluster
from zookeeper import ZooKeeper


@pytest.fixture(scope="session")
def program():
    found = shutil.which(os.environ.get("PENSTOCK", "target/debug/penstock"))
    assert found, "build with `cargo build`, or name the binary in PENSTOCK"
    return str(Path(found).resolve())


@pytest.fixture(scope="session")
def certs(program, tmp_path_factory):
    home = tmp_path_factory.mktemp("certs")
    names = [f"{name}=127.0.0.1,localhost" for name in [*NAMES, "guest", "zookeeper"]]
    subprocess.run([program, "certs", "--out", home, *names], check=True, capture_output=True)
    (home / "secrets").write_text(secrets.token_hex(32))
    return home


@pytest.fixture(scope="session")
def zookeeper(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as server:
        yield server


@pytest.fixture
def cluster(program, certs, zookeeper, tmp_path_factory):
    """Its nodes have not started."""
    if zookeeper.process.poll() is not None:
        zookeeper.start()
    # A socket's path must be short.
    nodes = Cluster(program, tmp_path_factory.mktemp("c"), certs, zookeeper.port)
    yield nodes
    nodes.close()
