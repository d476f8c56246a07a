"""The life of a handler. Memory is kept after `prepare` and after `load`, and calls start there."""

import gc
import json
import logging
import random
import sys
import traceback
from contextlib import suppress
from importlib import import_module

import skillhost_compat
import skillhost_snapshot
import skillhost_tools
from componentize_py_types import Err
from skillhost import Context, HostError, SkillError
from skillhost._values import encode
from skillhost_imports import Imports, LogHandler, identity, well_formed
from skillhost_snapshot import SOURCE
from wit_world.imports import toolset
from wit_world.imports.types import Failure_Internal, Failure_User

# What is imported here is stored and mapped once, rather than once for each skill that uses it.
COMMON = (
    "base64 csv dataclasses datetime decimal enum fractions hashlib hmac importlib.resources "
    "inspect math pathlib secrets statistics string textwrap typing unicodedata urllib.parse uuid "
    "zoneinfo"
)

skill_name: str
loaded: skillhost_tools.Loaded


def prepare(packages: list[str]) -> None:
    """Once on a machine, for all the skills that use these packages."""
    sys.dont_write_bytecode = True
    skillhost_compat.before_handler()
    for module in COMMON.split():
        import_module(module)
    for module in packages:
        # The skill's own import will meet the same fault, and say where it is.
        with suppress(Exception):
            import_module(module)
    skillhost_snapshot.settle()


def load(name: str, folders: list[str]) -> None:
    """Once for each build. Prints a report for build.py, after a zero byte."""
    global skill_name, loaded
    skill_name = name
    sys.path[1:-1] = folders
    report: dict[str, object] = {"warnings": [], "error": None}
    try:
        skillhost_compat.find_time_zones()
        loaded = skillhost_tools.load()
        report["warnings"] = loaded.warnings
        report["tools"] = loaded.description()
        skillhost_compat.after_handler()
    except BaseException as error:
        report["error"] = skillhost_snapshot.explain(error)
    logging.basicConfig(handlers=[LogHandler()], level=logging.INFO, format="%(message)s")
    with open(1, "wb", closefd=False) as output:
        output.write(b"\0" + json.dumps(report).encode())
    # A collection writes to each object that it visits, and a call would have to copy them all.
    gc.freeze()


def name() -> str:
    return skill_name


def run(arguments: str) -> str:
    random.seed(random.SystemRandom().getrandbits(128))
    try:
        result = loaded.run(toolset.tool(), Context(Imports(), identity()), json.loads(arguments))
        return well_formed(encode(result))
    except BaseException as error:
        raise Err(failure(error)) from None


def failure(error: BaseException) -> object:
    if isinstance(error, SkillError):
        return Failure_User(well_formed(str(error)))
    if isinstance(error, HostError) and error.kind == "skill_error":
        return Failure_User(error.message)
    frames = error.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith(SOURCE):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    return Failure_Internal(well_formed(skillhost_snapshot.with_short_paths(text)))
