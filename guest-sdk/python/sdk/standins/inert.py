"""What is not supported. It does nothing during the import, and fails if a tool uses it.

A file of tools often sets up its agent or its web server too, and that must not stop the import.
"""

from collections.abc import Generator, Iterator
from functools import cache
from types import new_class
from typing import Any, Self

from skillhost._registry import registry


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(f"{what} is not supported in a skill")


def named(path: str) -> type:
    if registry.importing:
        registry.unsupported.setdefault(path, registry.here())
    return _class(path)


@cache
def _class(path: str) -> type:
    # `except` takes only exceptions.
    base = Exception if path.endswith(("Error", "Exception", "Exceeded", "Triggered")) else Inert
    return new_class(path.rpartition(".")[2], (base,), exec_body=lambda it: it.update(_path=path))


class _InertClass(type):
    _path: str

    def __getattr__(cls, name: str) -> Any:
        # pydantic and `typing` probe classes for private names.
        if name.startswith(("_", "model_")):
            raise AttributeError(name)
        return _class(f"{cls._path}.{name}")

    def __getitem__(cls, _parameters: object) -> type:
        return cls


class Inert(metaclass=_InertClass):
    _path = "this"

    def __init_subclass__(cls, **_options: object) -> None:
        pass

    def __init__(self, *_arguments: object, **_options: object) -> None:
        self._use()

    def _use(self, *_arguments: object, **_options: object) -> Self:
        if not registry.importing:
            raise unsupported(self._path)
        return self

    __call__ = __getitem__ = __or__ = __ror__ = __enter__ = _use

    def __getattr__(self, name: str) -> Self:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._use()

    def __iter__(self) -> Iterator[object]:
        self._use()
        return iter(())

    def __await__(self) -> Generator[object, None, Self]:
        yield from self
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    @classmethod
    def __get_pydantic_core_schema__(cls, *_arguments: object) -> dict[str, str]:
        return {"type": "any"}
