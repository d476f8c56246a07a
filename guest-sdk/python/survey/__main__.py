"""Reads a Python file of tools without running it, and prints as JSON what a skill of it needs.

`skillhost new NAME --from FILE.py` runs this.
"""

import json
import sys
from pathlib import Path

import survey_data
import survey_dependencies
import survey_hints
from survey_source import Source


def main(file: str) -> None:
    source = Source(Path(file))
    declared, guessed = survey_dependencies.find(source)
    files = dict.fromkeys([*source.trees, *survey_data.files(source)])
    # An index may have a stranger's package of the same name.
    nearby = {it: place for it in guessed if (place := source.in_project(it.replace("-", "_")))}
    survey = {
        "root": str(source.root),
        "module": source.module,
        "files": [path.relative_to(source.root).as_posix() for path in files],
        "declared": declared,
        "guessed": [it for it in guessed if it not in nearby],
        "nearby": list(map(str, nearby.values())),
        "description": survey_hints.description(source),
        "tools": survey_hints.tools(source),
        **survey_hints.permissions(source),
    }
    json.dump(survey, sys.stdout)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"cannot read {error.filename}: {error.strerror}")
