"""What the cases gave, kept as text: a case's name, and under it an indented line for each thing that was seen."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from cases import HERE, Case

Answers = dict[str, list[str]]
DIRECTORY = HERE / "answers"
DELIBERATE = HERE / "deliberate.txt"
PAIR = re.compile(r'"[\w.-]+": "(?:[^"\\]|\\.)*"')


def read(*paths: Path) -> Answers:
    answers: Answers = {}
    for text in (path.read_text("utf-8") for path in paths if path.exists()):
        lines: list[str] = []
        for line in filter(None, text.split("\n")):
            if line.startswith("  "):
                lines.append(line[2:])
            else:
                lines = answers[line] = []
    return answers


def write(path: Path, cases: list[Case], answers: Answers) -> None:
    names = [case.name for case in cases if case.name in answers]
    path.write_text("".join("\n  ".join([name, *answers[name]]) + "\n" for name in names), "utf-8")


def recorded() -> Answers:
    return read(*DIRECTORY.glob("*.txt"))


def record(cases: list[Case], answers: Answers) -> None:
    for bundle in {case.bundle for case in cases}:
        write(DIRECTORY / f"{bundle}.txt", [case for case in cases if case.bundle == bundle], answers)


def difference(old: list[str], new: list[str]) -> list[str]:
    gone, come = Counter(old) - Counter(new), Counter(new) - Counter(old)
    return [f"- {line}" for line in gone.elements()] + [f"+ {line}" for line in come.elements()]


def patched(lines: list[str], changes: list[str]) -> list[str]:
    gone, come = (Counter(line[2:] for line in changes if line[0] == sign) for sign in "-+")
    return sorted((Counter(lines) - gone + come).elements())


def legible(changes: list[str]) -> list[str]:
    """Leaves out of each line the attributes that the likest line of the other side has too."""

    def short(change: str) -> str:
        others = [set(PAIR.findall(other)) for other in changes if other[0] != change[0] and kind(other) == kind(change)]
        own = set(PAIR.findall(change))
        shared = max((own & other for other in others), key=len, default=set())
        return re.sub(r"(…, )+…", "…", PAIR.sub(lambda pair: "…" if pair[0] in shared else pair[0], change))

    def kind(change: str) -> str:
        return change[2:].partition(":")[0]

    return list(map(short, changes))
