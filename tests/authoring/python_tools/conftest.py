"""Loads a skill's source on this machine's Python, as the guest would."""

import json
import os
import sys
import textwrap
from importlib import invalidate_caches
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
SDK = REPOSITORY / "guest-sdk/python/sdk"
sys.path[:0] = [str(SDK), str(SDK / "runtime")]
sys.dont_write_bytecode = True

import skillhost_tools  # noqa: E402
from skillhost._values import encode  # noqa: E402
from skillhost.testing import FakeContext  # noqa: E402


class Skill:
    def __init__(self, loaded):
        self._loaded = loaded
        self.tools = json.loads(loaded.description() or "null")
        self.warnings = "\n".join(loaded.warnings)

    def __call__(self, tool, /, **arguments):
        self.context = FakeContext()
        return json.loads(encode(self._loaded.run(tool, self.context, arguments)))

    def properties(self, tool):
        return self.tools[tool]["parameters"]["properties"]


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Takes handler.py's text, and other modules' by name."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    environment = dict(os.environ)
    os.environ.clear()

    def load(handler, **modules):
        for name, text in {"handler": handler, **modules}.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text), encoding="utf-8")
        invalidate_caches()
        return Skill(skillhost_tools.load())

    yield load
    os.environ.clear()
    os.environ.update(environment)
    for name, module in list(sys.modules.items()):
        own = str(vars(module).get("__file__")).startswith(str(tmp_path))
        if own or type(module).__name__ == "_StandIn":
            del sys.modules[name]
