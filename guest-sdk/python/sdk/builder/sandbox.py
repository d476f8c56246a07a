"""Runs Python in skillhost's own engine, and keeps what it leaves in memory."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

Mounts = Mapping[str, Path]
"""Archives, by the path at which the guest sees each as a folder."""


def execute(
    runtime: Path,
    mounts: Mounts,
    code: str,
    *,
    moment: int = 0,
    keep: tuple[Literal["runtime", "handler"], Path] | None = None,
) -> bytes:
    """Returns what `code` prints. The same inputs give the same output, and the same file.

    The clock starts at `moment`, in nanoseconds, which is also the seed of all randomness.
    """
    request = {
        "runtime": str(runtime),
        "archives": [(path, str(file)) for path, file in mounts.items()],
        "code": code,
        "moment": moment,
        "keep": keep and {keep[0]: str(keep[1])},
    }
    done = subprocess.run(
        [os.environ["SKILLHOST"], "snapshot"],
        input=json.dumps(request).encode(),
        stdout=subprocess.PIPE,
        check=False,
    )
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout
