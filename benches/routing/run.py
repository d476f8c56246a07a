#!/usr/bin/env python3
"""Measures the router of a built skillhost, and prints the quality tables of docs/routing.md.

DATA has a folder for each set, which holds catalog.jsonl (name, description, optional parameters)
and cases.jsonl (prompt, expected). It may also hold examples.jsonl (name, examples) for the
manifests, and usage.jsonl (prompt, expected) for router.examples.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RATES = ["top1", "recall_at_5", "accuracy", "precision", "recall", "false_activation"]
LINES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
FEW = 3


@dataclass
class Set:
    name: str
    skills: list[Json]
    cases: list[Json]
    usage: list[Json] = field(default_factory=list)


def read(file: Path) -> list[Json]:
    with file.open(encoding="utf-8-sig") as text:
        return [json.loads(line) for line in text if line.strip()]


def write(file: Path, lines: list[Json]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    file.write_text(text, encoding="utf-8")


def sets(data: Path, lines: slice) -> Iterator[Set]:
    for catalog in sorted(data.glob("*/catalog.jsonl")):
        folder = catalog.parent
        plain = Set(folder.name, read(catalog), read(folder / "cases.jsonl")[lines])
        yield plain
        if (folder / "examples.jsonl").exists():
            own = {it["name"]: it["examples"] for it in read(folder / "examples.jsonl")}
            skills = [
                it | {"routing": {"examples": own.get(it["name"], [])}} for it in plain.skills
            ]
            yield replace(plain, name=f"{plain.name}, manifest examples", skills=skills)
        if (folder / "usage.jsonl").exists():
            yield from taught(plain, read(folder / "usage.jsonl"))


def taught(plain: Set, usage: list[Json]) -> Iterator[Set]:
    """With all past requests, with few, and with none for every second skill."""
    yield replace(plain, name=f"{plain.name}, past requests", usage=usage)

    few, counts = [], Counter[str | None]()
    for it in usage:
        counts[it["expected"]] += 1
        if counts[it["expected"]] <= FEW:
            few.append(it)
    yield replace(plain, name=f"{plain.name}, {FEW} past requests", usage=few)

    new = {it["name"] for it in plain.skills[::2]}
    cases = [it for it in plain.cases if it["expected"] in new or it["expected"] is None]
    others = [it for it in usage if it["expected"] not in new]
    yield Set(f"{plain.name}, half the skills", plain.skills, cases)
    yield Set(f"{plain.name}, half the skills, others taught", plain.skills, cases, others)


def evaluate(binary: Path, it: Set, model: str | None) -> Any:
    """The skills are drafts, which are routed like any other and need no handler."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for skill in it.skills:
            write(folder / "skills" / skill["name"] / "manifest.yaml", [skill])
        write(folder / "cases.jsonl", it.cases)
        write(folder / "usage.jsonl", it.usage)
        write(folder / "skillhost.yaml", [{"router": {"model": model, "examples": "usage.jsonl"}}])
        command = [str(binary), "--json", "eval", "cases.jsonl"]
        return json.loads(subprocess.check_output(command, cwd=folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--binary", type=Path, default=Path("target/release/skillhost"))
    parser.add_argument("--model", help="a value for router.model")
    parser.add_argument("--set", action="append", help="only the set of this name")
    parser.add_argument(
        "--lines", choices=LINES, default="all", help="of the cases: tune on odd, measure on even"
    )
    options = parser.parse_args()
    every = sets(options.data, LINES[options.lines])
    chosen = [it for it in every if it.name in (options.set or [it.name])]
    if not chosen:
        parser.error(f"no such set has a catalog.jsonl below {options.data}")

    print(f"Model: {options.model or 'none'}\n")
    print(f"| Set | {' | '.join(RATES)} | threshold |\n|---|{'---|' * (len(RATES) + 1)}")
    for it in chosen:
        report = evaluate(options.binary.resolve(), it, options.model)
        cells = ["" if report[rate] is None else f"{100 * report[rate]:.1f}" for rate in RATES]
        print(f"| {it.name} | {' | '.join(cells)} | {report['threshold']} |", flush=True)


if __name__ == "__main__":
    main()
