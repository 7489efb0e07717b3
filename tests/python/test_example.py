"""The example, with its real model."""

import json
from pathlib import Path

import pytest
from rig import until
from workshop import Workshop

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/python"


def test_passages_that_mean_the_same_are_nearest(shop: Workshop) -> None:
    flow, extensions = EXAMPLE / "embed.yaml", EXAMPLE / "extensions"
    documents, out = shop.home / "documents", shop.home / "out"
    documents.mkdir()
    (documents / "facts").write_text("The pump broke down overnight.\n\nBake the bread for an hour.\n\nShares fell sharply.")
    (documents / "questions").write_text(
        "Which machine failed?\n\nHow long does a loaf stay in an oven?\n\nHow is the stock market?"
    )
    (documents / "binary").write_bytes(b"\xff")
    shop.flow.write_text(flow.read_text())
    assert shop.command("validate", flow, "--extensions", extensions).returncode == 0
    shop.start(None, "--extensions", str(extensions), "--param", f"in={documents}", "--param", f"out={out}")
    written = [out / "embeddings/facts.jsonl", out / "embeddings/questions.jsonl", out / "rejected/binary"]
    until("the results", lambda: all(path.exists() for path in written), 600)
    facts, questions = ([json.loads(line)["embedding"] for line in path.read_text().splitlines()] for path in written[:2])

    def likeness(one: list[float], other: list[float]) -> float:
        return sum(a * b for a, b in zip(one, other, strict=True))

    assert all(len(it) == 384 and likeness(it, it) == pytest.approx(1, abs=1e-3) for it in facts)
    assert [max(range(3), key=lambda place: likeness(facts[place], it)) for it in questions] == [0, 1, 2]
    cases = shop.command("test", flow, "--extensions", extensions)
    assert cases.returncode == 0 and "3 passed" in cases.stdout, cases.stdout + cases.stderr
