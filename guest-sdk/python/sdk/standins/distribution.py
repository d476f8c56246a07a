"""The metadata of a package that was copied into the skill, or that is stood in for."""

from importlib.metadata import Distribution
from typing import NoReturn


class Uninstalled(Distribution):
    def __init__(self, name: str) -> None:
        self._name = name

    def read_text(self, filename: str) -> str | None:
        return f"Name: {self._name}\nVersion: 0.0.0\n" if filename == "METADATA" else None

    def locate_file(self, path: object) -> NoReturn:
        raise NotImplementedError(f"{self._name} is not installed, and has no files")
