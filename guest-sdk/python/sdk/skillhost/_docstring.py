"""Docstrings in the styles of Google, NumPy and Sphinx."""

import inspect
import re

_ARGUMENTS = r"args|arguments|parameters|params|attributes|keyword arg(?:ument)?s|other parameters"
_TITLE = re.compile(rf"(?:(?P<arguments>{_ARGUMENTS})|returns?|yields?|raises?)\s*[:：]?", re.I)
_UNDERLINE = re.compile(r"-{3,}")
_GOOGLE = re.compile(r"(?:[-*] +)?\**`?(?P<names>\w+)`?\s*(?:\(.*?\))?\s*[:：](?P<text>.*)")
_NUMPY = re.compile(r"\**(?P<names>\w+(?:, *\w+)*)\s*(?::.*)?(?P<text>)")
_SPHINX = re.compile(r":(?:param|parameter|arg|argument|key|keyword) +(?:[^:]+ )?(\w+) *:(.*)")
_SPHINX_OTHER = re.compile(r":(?:type|rtype|returns?|raises?|yields?)\b[^:]*:")


def parse(docstring: str | None) -> tuple[str, dict[str, str]]:
    """The prose without the sections on arguments, results and errors; and each argument's text."""
    lines = inspect.cleandoc(docstring or "").splitlines()
    prose: list[str] = []
    arguments: dict[str, str] = {}
    at = 0
    while at < len(lines):
        line, end = lines[at].strip(), _end_of_block(lines, at)
        title = _TITLE.fullmatch(line)
        if title and _is_underlined(lines, at):
            end = next(
                (n for n in range(at + 2, len(lines)) if _is_underlined(lines, n)), len(lines)
            )
            section, entry = lines[at + 2 : end], _NUMPY
        elif title and line[-1] in ":：":
            if end == at + 1:
                # The entries are not indented, so they go on to the next blank line.
                end = next((n for n in range(end, len(lines)) if not lines[n].strip()), len(lines))
            section, entry = lines[at + 1 : end], _GOOGLE
        else:
            if field := _SPHINX.fullmatch(line):
                arguments[field[1]] = _joined([field[2], *lines[at + 1 : end]])
            elif not _SPHINX_OTHER.match(line):
                prose.append(lines[at].rstrip())
                end = at + 1
            at = end
            continue
        if title["arguments"]:
            entries, rest = _entries(section, entry)
            arguments |= entries
            prose += rest
        at = end
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip()
    return text, {name: it for name, it in arguments.items() if it}


def _entries(lines: list[str], pattern: re.Pattern[str]) -> tuple[dict[str, str], list[str]]:
    """Also returns the lines that are no entry, so that nothing which was written is lost."""
    found: dict[str, str] = {}
    rest: list[str] = []
    at = 0
    while at < len(lines):
        end = _end_of_block(lines, at) if lines[at].strip() else at + 1
        if entry := pattern.fullmatch(lines[at].strip()):
            for name in entry["names"].split(","):
                found[name.strip()] = _joined([entry["text"], *lines[at + 1 : end]])
        elif lines[at].strip() not in ("", "None"):
            rest += (line.strip() for line in lines[at:end])
        at = end
    return found, rest


def _end_of_block(lines: list[str], start: int) -> int:
    """Where the lines that are indented under this one end."""
    end = start + 1
    for at in range(start + 1, len(lines)):
        if lines[at].strip():
            if _indent(lines[at]) <= _indent(lines[start]):
                break
            end = at + 1
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_underlined(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and _UNDERLINE.fullmatch(lines[at + 1].strip()) is not None


def _joined(lines: list[str]) -> str:
    return "\n".join(line.strip() for line in lines).strip()
