import os
import shutil
from pathlib import Path

import pytest
from rig import Keys, Penstock


@pytest.fixture(scope="session")
def program():
    found = shutil.which(os.environ.get("PENSTOCK", "target/debug/penstock"))
    assert found, "build with `cargo build --features full`, or name the binary in PENSTOCK"
    return str(Path(found).resolve())


@pytest.fixture
def penstock(program, tmp_path):
    home = tmp_path / "penstock"
    home.mkdir()
    node = Penstock(program, home)
    yield node
    node.kill()
    if node.node:
        print(node.log()[-6000:])


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("keys"))
