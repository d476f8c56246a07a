#!/usr/bin/env python3
"""Measures the router of a built skillhost, and prints the tables of docs/routing.md.

DATA has a folder for each set, which holds catalog.jsonl (name, description, optional parameters),
cases.jsonl (prompt, expected) and optionally examples.jsonl (name, examples).
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RATES = ["top1", "recall_at_5", "accuracy", "precision", "recall", "false_activation"]
LARGE_CATALOG = 10_000
LOADS = 3


@dataclass
class Set:
    name: str
    skills: list[Json]
    cases: Path


@dataclass
class Project:
    """A temporary folder of draft skills: they are routed like any other, and need no handler."""

    binary: Path
    folder: Path

    def install(self, skills: list[Json]) -> None:
        for skill in skills:
            manifest = self.folder / "skills" / skill["name"] / "manifest.yaml"
            manifest.parent.mkdir(parents=True)
            manifest.write_text(json.dumps(skill, ensure_ascii=False), encoding="utf-8")

    def run(self, *arguments: str | Path, cache: str | None = None) -> Any:
        environment = os.environ | ({"SKILLHOST_CACHE": cache} if cache else {})
        command = [self.binary, "--json", *arguments]
        return json.loads(subprocess.check_output(command, cwd=self.folder, env=environment))

    def evaluate(self, cases: Path, model: str | None) -> Any:
        (self.folder / "skillhost.yaml").write_text(json.dumps({"router": {"model": model}}))
        return self.run("eval", cases)


def lines(file: Path) -> list[Json]:
    with file.open(encoding="utf-8-sig") as text:
        return [json.loads(line) for line in text if line.strip()]


def sets(data: Path) -> Iterator[Set]:
    for catalog in sorted(data.glob("*/catalog.jsonl")):
        folder, skills = catalog.parent, lines(catalog)
        yield Set(folder.name, skills, folder / "cases.jsonl")
        if (folder / "examples.jsonl").exists():
            examples = {it["name"]: it["examples"] for it in lines(folder / "examples.jsonl")}
            skills = [it | {"routing": {"examples": examples.get(it["name"], [])}} for it in skills]
            yield Set(f"{folder.name} with examples", skills, folder / "cases.jsonl")


def quality(binary: Path, chosen: list[Set], model: str | None) -> None:
    print(f"\nModel: {model or 'none'}\n")
    print(f"| Set | {' | '.join(RATES)} |\n|---|{'---|' * len(RATES)}")
    for it in chosen:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(binary, Path(folder))
            project.install(it.skills)
            report = project.evaluate(it.cases, model)
        cells = ["" if report[rate] is None else f"{100 * report[rate]:.1f}" for rate in RATES]
        print(f"| {it.name} | {' | '.join(cells)} |", flush=True)


def speed(binary: Path, chosen: list[Set]) -> None:
    """The catalogs are repeated under new names, so a word is as common as it is in them."""
    originals = list({skill["name"]: skill for it in chosen for skill in it.skills}.values())
    copies = (
        skill | {"name": f"{skill['name'][:58]}-{number}"}
        for number, skill in enumerate(itertools.cycle(originals))
    )
    prompts = [case["prompt"] for it in chosen for case in lines(it.cases)[:200]]
    with tempfile.TemporaryDirectory() as folder:
        project = Project(binary, Path(folder))
        project.install(list(itertools.islice(copies, LARGE_CATALOG)))
        cases = project.folder / "cases.jsonl"
        cases.write_text("\n".join(json.dumps({"prompt": it, "expected": None}) for it in prompts))

        def milliseconds(*arguments: str) -> float:
            with tempfile.TemporaryDirectory() as empty:
                start = time.perf_counter()
                project.run(*arguments, cache=empty)
                return 1000 * (time.perf_counter() - start)

        load = statistics.median(milliseconds("list") for _ in range(LOADS))
        first = statistics.median(milliseconds("route", prompts[0]) for _ in range(LOADS))
        query = project.evaluate(cases, None)["query_ms"]
    print(f"\n{LARGE_CATALOG} skills, no model: loading {load:.0f} ms, loading and indexing")
    print(f"{first:.0f} ms, a query {query:.3f} ms, which is 1/{load / query:.0f} of loading.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--binary", type=Path, default=Path("target/release/skillhost"))
    parser.add_argument("--model", help="a value for router.model; speed is then not measured")
    parser.add_argument("--set", action="append", help="only the set of this name")
    options = parser.parse_args()
    chosen = [it for it in sets(options.data.resolve()) if it.name in (options.set or [it.name])]
    if not chosen:
        parser.error(f"no such set has a catalog.jsonl below {options.data}")
    quality(options.binary.resolve(), chosen, options.model)
    if not options.model:
        speed(options.binary.resolve(), chosen)


if __name__ == "__main__":
    main()
