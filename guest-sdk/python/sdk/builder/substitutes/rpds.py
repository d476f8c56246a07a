"""Takes the place of the native `rpds`, which jsonschema needs. Each change makes a whole copy."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Self


class HashTrieMap(Mapping[Any, Any]):
    def __init__(self, value: Any = (), **more: Any) -> None:
        self._items = dict(value, **more)

    @classmethod
    def convert(cls, value: Any) -> Self:
        return value if isinstance(value, cls) else cls(value)

    @classmethod
    def fromkeys(cls, keys: Iterable[Any], value: Any = None) -> Self:
        return cls(dict.fromkeys(keys, value))

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return f"HashTrieMap({self._items!r})"

    def insert(self, key: Any, value: Any) -> Self:
        return self.update({key: value})

    def update(self, *others: Any, **more: Any) -> Self:
        copy = type(self)(self._items)
        for other in (*others, more):
            copy._items.update(other)
        return copy

    def remove(self, key: Any) -> Self:
        copy = type(self)(self._items)
        del copy._items[key]
        return copy

    def discard(self, key: Any) -> Self:
        return self.remove(key) if key in self else self


class HashTrieSet(Set[Any]):
    def __init__(self, value: Iterable[Any] = ()) -> None:
        self._items = frozenset(value)

    def __contains__(self, value: object) -> bool:
        return value in self._items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(self._items)

    def __repr__(self) -> str:
        return f"HashTrieSet({{{', '.join(map(repr, self))}}})"

    def insert(self, value: Any) -> Self:
        return self.update([value])

    def update(self, *others: Iterable[Any]) -> Self:
        return type(self)(self._items.union(*others))

    def discard(self, value: Any) -> Self:
        return type(self)(self._items - {value})

    def remove(self, value: Any) -> Self:
        if value not in self:
            raise KeyError(value)
        return self.discard(value)


class _Sequence:
    def __init__(self, *values: Any) -> None:
        self._items: tuple[Any, ...] = tuple(values[0] if len(values) == 1 else values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __reversed__(self) -> Iterator[Any]:
        return iter(self._items[::-1])

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._items == other._items

    def __hash__(self) -> int:
        return hash(self._items)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self._items)!r})"

    def _without_first(self) -> Self:
        if not self._items:
            raise IndexError(f"the {type(self).__name__} is empty")
        return type(self)(self._items[1:])


class List(_Sequence):
    @property
    def first(self) -> Any:
        return self._items[0]

    @property
    def rest(self) -> Self:
        return type(self)(self._items[1:])

    def push_front(self, value: Any) -> Self:
        return type(self)((value, *self._items))

    def drop_first(self) -> Self:
        return self._without_first()


class Queue(_Sequence):
    @property
    def peek(self) -> Any:
        return self._items[0]

    @property
    def is_empty(self) -> bool:
        return not self._items

    def enqueue(self, value: Any) -> Self:
        return type(self)((*self._items, value))

    def dequeue(self) -> Self:
        return self._without_first()
