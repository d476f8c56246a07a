"""Runs uv, at one version on every machine, so that the same source resolves alike."""

import ast
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .cache import cached, digest

TOOLS = ("uv==0.13.15", "packaging==26.4")

# Without a uv of their own, authors have told pip where their packages are.
PIP_SETTINGS = {
    "cert": "SSL_CERT_FILE",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "index-url": "UV_INDEX_URL",
    "proxy": "ALL_PROXY",
    "trusted-host": "UV_INSECURE_HOST",
}


def run(*arguments: str | Path, failure: str) -> None:
    """If it fails, the build ends with uv's own words and then `failure`."""
    command = [tools() / "bin/uv", "--quiet", "--no-python-downloads", *arguments]
    # Or it would try every Python on the machine.
    command += ["--python", sys.executable]
    if subprocess.run(command, env=_environment(), check=False).returncode:
        sys.exit(failure)


def tools() -> Path:
    return cached(f"tools-{digest(TOOLS)}", _install_tools)


def _install_tools(folder: Path) -> None:
    if shutil.which("uv"):
        pip = ["uv", "pip", "install", "--python", sys.executable]
    else:
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install"]
        pip += ["--no-warn-conflicts", "--root-user-action=ignore"]
    if subprocess.run([*pip, "-q", "--target", folder, *TOOLS], check=False).returncode:
        sys.exit(f"{' and '.join(TOOLS)} could not be installed; this needs pip or uv")


@functools.cache
def _environment() -> dict[str, str]:
    settings: dict[str, str] = {}
    if not shutil.which("uv"):
        listing = [sys.executable, "-m", "pip", "config", "list"]
        lines = subprocess.run(listing, capture_output=True, text=True, check=False).stdout
        config = dict(line.split("=", 1) for line in lines.splitlines() if "=" in line)
        for section in ("global", "install", ":env:"):
            for key, variable in PIP_SETTINGS.items():
                if value := config.get(f"{section}.{key}"):
                    settings[variable] = " ".join(ast.literal_eval(value).split())
        # pip passes over a folder that is not there.
        links = settings.pop("UV_FIND_LINKS", "").split()
        if links := [link for link in links if "://" in link or Path(link).exists()]:
            settings["UV_FIND_LINKS"] = ",".join(links)
        # As pip does: the system's certificates, and the best version in any index.
        settings |= {"UV_SYSTEM_CERTS": "1", "UV_INDEX_STRATEGY": "unsafe-best-match"}
    return settings | dict(os.environ)
