import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from workshop import Workshop


@pytest.fixture
def shop(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Workshop]:
    program = shutil.which(os.environ.get("PENSTOCK", "target/debug/penstock"))
    assert program, "build with `cargo build --features python`, or name the binary in PENSTOCK"
    monkeypatch.setenv("PENSTOCK_PYTHON_CACHE", str(tmp_path / "cache"))
    shop = Workshop(str(Path(program).resolve()), tmp_path)
    yield shop
    shop.kill()
    if shop.node:
        print(shop.log()[-6000:])
