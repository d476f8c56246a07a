"""The data files that a module opens beside itself."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from survey_source import Source

_NAME = re.compile(r"\w[\w /.-]{0,200}")
_DATA = re.compile(r".*\.(csv|html|j2|jinja2?|jsonl?|md|sql|tsv|txt|xml|ya?ml)", re.I)
# Whatever is copied goes into the handler, and from there to stores and registries.
_PRIVATE = re.compile(r"account|auth|config|cookie|cred|env|key|pass|secret|setting|token", re.I)
# These mean something else in a skill's folder.
_TAKEN = re.compile(r"(manifest|tests|tools\.generated|readme|skill|requirements)\.\w+", re.I)


def files(source: Source) -> Iterator[Path]:
    for module, tree in source.trees.items():
        nodes = list(ast.walk(tree))
        if not any(getattr(node, "id", None) == "__file__" for node in nodes):
            continue
        texts = {it.value for it in nodes if isinstance(it, ast.Constant)}
        names = sorted(it for it in texts if isinstance(it, str) and _is_harmless(it))
        folders = [module.parent, *filter(Path.is_dir, (module.parent / it for it in names))]
        for name in filter(_DATA.fullmatch, names):
            for file in (folder / name for folder in folders):
                if file.is_file() and not file.is_symlink() and not _TAKEN.fullmatch(file.name):
                    yield file


def _is_harmless(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and "/." not in name and not _PRIVATE.search(name)
