"""The handler that runs every skill's Python scripts. The host builds it like any other."""

from importlib import import_module
from typing import Any

import _script_files
import _script_main
import _script_system
from skillhost import Context, skill

# Imported before the snapshot, these cost a call nothing.
PRELOADED = """
    argparse asyncio base64 calendar collections concurrent.futures configparser contextlib copy csv
    dataclasses datetime difflib email.message fnmatch getpass glob gzip hashlib heapq html.parser
    http.client httpx importlib.util io ipaddress itertools json locale logging mimetypes platform
    pprint queue random re requests shlex shutil signal sqlite3 struct subprocess tarfile tempfile
    textwrap threading tomllib traceback urllib.error urllib.request xml.dom.minidom
    xml.etree.ElementTree zipfile _colorize
"""

for name in PRELOADED.split():
    import_module(name)
_script_files.install()
_script_system.install()


@skill
def run(context: Context, params: dict[str, Any]) -> int:
    return _script_main.run(**params)
