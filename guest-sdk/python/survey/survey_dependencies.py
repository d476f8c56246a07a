"""The packages that a file of tools needs."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from survey_source import Source

# The SDK brings these, or stands in for them.
_PROVIDED = re.compile(
    r"(fastmcp|mcp|mcp-types|langchain(-.*)?|langgraph|(openai-)?agents|uvicorn|skillhost"
    r"|pydantic(-core)?|annotated-types|typing-extensions|httpx|requests|tzdata)"
)
# Those whose name is not what is imported, nor that with `py` or `python-` before it.
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "git": "GitPython",
    "github": "PyGithub",
    "googleapiclient": "google-api-python-client",
    "jwt": "PyJWT",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "wikipediaapi": "Wikipedia-API",
    "yaml": "PyYAML",
}
_SCRIPT = re.compile(r"(?m)^# /// script\s*\n((?:#(?: .*)?\n)+?)# ///\s*$")


def find(source: Source) -> tuple[list[str], list[str]]:
    """The requirements that the author wrote down, and those guessed from imports."""
    if block := _SCRIPT.search(_text(source.file)):
        metadata = _toml(re.sub(r"(?m)^# ?", "", block[1]), source.file)
        wanted = known = metadata.get("dependencies", [])
    else:
        wanted = list(_passed_to_fastmcp(source))
        known = wanted + _neighbouring(source.file)

    declared, guessed = list(wanted), []
    for module, needed in sorted(source.packages.items()):
        top = module.partition(".")[0]
        name = _DISTRIBUTIONS.get(top, top.replace("_", "-"))
        spellings = {_name(name), f"py{_name(top)}", f"python-{_name(top)}", f"{_name(top)}-python"}
        spellings.add(_name("-".join(module.split(".")[:2])))
        if matches := [it for it in known if _name(it) in spellings]:
            declared += matches
        elif needed:
            guessed.append(name)
    names = {_name(it) for it in declared}
    matched = {it for it in guessed if any(name.startswith(f"{_name(it)}-") for name in names)}
    if any(getattr(node, "id", None) == "EmailStr" for node in source.nodes()):
        declared.append("email-validator")
    return _wanted(declared), _wanted([it for it in guessed if it not in matched])


def _wanted(requirements: list[str]) -> list[str]:
    return [it for it in dict.fromkeys(requirements) if not _PROVIDED.fullmatch(_name(it))]


def _name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _passed_to_fastmcp(source: Source) -> Iterator[str]:
    for node in source.nodes():
        if getattr(node, "arg", None) == "dependencies":
            for item in getattr(getattr(node, "value", None), "elts", ()):
                if isinstance(text := getattr(item, "value", None), str):
                    yield text


def _neighbouring(file: Path) -> list[str]:
    """A project lists more than one file needs, so these only say which versions to take."""
    for folder in file.parents[:4]:
        found = []
        if (project := folder / "pyproject.toml").is_file():
            found = _toml(_text(project), project).get("project", {}).get("dependencies", [])
        if not found and (listing := folder / "requirements.txt").is_file():
            lines = (re.split(r"\s#|\s--|\\$", it)[0].strip() for it in _text(listing).splitlines())
            found = [line for line in lines if line[:1].isalnum()]
        if found or (folder / ".git").exists():
            return found
    return []


def _toml(text: str, file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        sys.exit(f"{file}: {error}")


def _text(file: Path) -> str:
    data = file.read_bytes()
    # PowerShell's `pip freeze >` writes UTF-16.
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return "\n".join(data.decode(encoding, "replace").splitlines()) + "\n"
