"""The component's entry point.

This module runs once, at build time. Every call starts from a snapshot of the memory that it
leaves behind.
"""

import json
import logging
import random
import traceback
from pathlib import Path

import skillhost_compat
import skillhost_snapshot
import skillhost_tools
from componentize_py_types import Err
from skillhost import Context, HostError, SkillError
from skillhost._values import encode
from skillhost_imports import Imports, LogHandler, identity, well_formed
from skillhost_snapshot import PACKAGES, SOURCE
from wit_world.imports.types import Failure_Internal, Failure_User

NAME = Path(SOURCE, ".name").read_text()

skillhost_compat.before_handler()
loaded = skillhost_tools.load()
with Path(SOURCE, ".warnings").open("a", encoding="utf-8") as warnings:
    warnings.writelines(f"{line}\n" for line in loaded.warnings)
skillhost_compat.after_handler()
skillhost_snapshot.keep_sources()
logging.basicConfig(handlers=[LogHandler()], level=logging.INFO, format="%(message)s")


class WitWorld:
    def name(self) -> str:
        return NAME

    def run(self, arguments: str) -> str:
        random.seed(random.SystemRandom().getrandbits(128))
        try:
            result = loaded.run(NAME, Context(Imports(), identity()), json.loads(arguments))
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
    text = text.replace(f'File "{SOURCE}', 'File "')
    return Failure_Internal(well_formed(text.replace(f'File "{PACKAGES}', 'File "site-packages/')))
