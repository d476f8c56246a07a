"""Durable key-value storage."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from ._host import Host, Scope
from ._values import encode

T = TypeVar("T")


class State:
    """One set of keys. Values are stored as JSON. Needs `permissions.state`."""

    def __init__(self, host: Host, scope: Scope) -> None:
        self._host = host
        self._scope: Scope = scope

    def get(self, key: str, default: Any = None) -> Any:
        text = self._host.get(self._scope, key)
        return default if text is None else json.loads(text)

    def set(self, key: str, value: object) -> None:
        self._host.set(self._scope, key, encode(value))

    def delete(self, key: str) -> None:
        self._host.delete(self._scope, key)

    def update(self, key: str, change: Callable[[Any], T]) -> T:
        """Replace a value atomically, and return the new one.

        `change` gets `None` for an absent key, and runs again if another call wrote meanwhile.
        """
        while True:
            old = self._host.get(self._scope, key)
            value = change(None if old is None else json.loads(old))
            if self._host.swap(self._scope, key, old, encode(value)):
                return value

    def keys(self, prefix: str = "") -> list[str]:
        """Every key that starts with `prefix`, in byte order."""
        keys: list[str] = []
        while page := self._host.keys(self._scope, prefix, keys[-1] if keys else None):
            keys += page
        return keys
