"""The memory that is kept as a snapshot, and how tracebacks name the files behind it."""

import gc
import re
import traceback

# Where build.py mounts the skill's own files. Packages are at /0, /1 and so on.
SOURCE = "/python-skill/"

_filler: list[bytes] = []


def settle() -> None:
    """Makes what comes later write to few pages of this memory, since it must copy each of them."""
    gc.collect()
    # The allocator would scatter new objects over the gaps between old ones, so fill those.
    end = id(bytes(1 << 20))
    for size in (1 << 14, 1 << 11, *range(256, 0, -16)):
        while id(block := bytes(size)) < end:
            _filler.append(block)
    # A collection writes to each object that it visits.
    gc.freeze()


def with_short_paths(text: str) -> str:
    return re.sub(r'File "/\d+/', 'File "site-packages/', text.replace(f'File "{SOURCE}', 'File "'))


def explain(error: BaseException) -> str:
    """Why the source could not be imported, with only the frames that its author can act on."""
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, str) else f"it exits with status {error.code}"
    text = "".join(traceback.format_exception(error))
    text = re.sub(r'  File "(/python/|/python-sdk/|<frozen ).*\n(    .*\n)*', "", text)
    text = with_short_paths(text).strip()
    if "ModuleNotFoundError" in text and 'File "site-packages/' not in text:
        text += "\nA package must be listed under `dependencies` in pyproject.toml."
    return text
