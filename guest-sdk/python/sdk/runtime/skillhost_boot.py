"""All that componentize-py sees: a component that leaves its work to `skillhost_entry`.

That module comes later, in skillhost's own engine, so that a change to the SDK or to a skill needs
no new run of componentize-py.
"""

import os
import pkgutil
import shutil
import sys
from importlib import import_module
from pathlib import Path

import wit_world

# `skillhost_precompile` has no files to import these from.
NEEDED_TO_PRECOMPILE = ("importlib.util", "json", "warnings")
# Large, and of no use in a sandbox.
LEFT_OUT = ("ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtledemo")

# The bindings and the standard library exist only while componentize-py runs.
for binding in pkgutil.walk_packages(wit_world.__path__, "wit_world."):
    import_module(binding.name)
for name in NEEDED_TO_PRECOMPILE:
    import_module(name)
for folder, folders, files in os.walk("/python"):
    folders[:] = (it for it in folders if it not in (*LEFT_OUT, "__pycache__"))
    copy = Path(__file__).parent / folder.lstrip("/")
    copy.mkdir()
    for file in files:
        if not file.endswith(".a"):
            shutil.copyfile(Path(folder, file), copy / file)


class WitWorld:
    def name(self) -> object:
        return sys.modules["skillhost_entry"].name()

    def run(self, arguments: str) -> object:
        return sys.modules["skillhost_entry"].run(arguments)
