"""A context in memory, for tests that need no WebAssembly build."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from ._context import Context
from ._errors import HostError
from ._host import Identity, Level, Scope, SkillRequest
from ._http import Request, Response
from ._values import encode


class FakeContext(Context):
    """Stands in for the host. It checks no permission, and fails a request that has no mock.

    `http` answers every request, and `skills` maps names to functions of the arguments.
    """

    def __init__(
        self,
        *,
        user: str | None = None,
        tool: str = "",
        state: Mapping[str, object] | None = None,
        http: Callable[[Request], Response] | None = None,
        skills: Mapping[str, Callable[[Any], object]] | None = None,
    ) -> None:
        host = _FakeHost(user, http, skills or {})
        super().__init__(host, Identity("fake-call", "fake-trace", "harness", user, None))
        self.tool = tool
        self.logs = host.logs
        self.requests = host.requests
        for key, value in (state or {}).items():
            self.state.set(key, value)


class _FakeHost:
    def __init__(
        self,
        user: str | None,
        http: Callable[[Request], Response] | None,
        skills: Mapping[str, Callable[[Any], object]],
    ) -> None:
        self.logs: list[tuple[Level, str]] = []
        self.requests: list[Request] = []
        self._http = http
        self._skills = skills
        self._scopes: dict[Scope, dict[str, str]] = {"skill": {}}
        if user is not None:
            self._scopes["user"] = {}

    def _values(self, scope: Scope) -> dict[str, str]:
        if scope not in self._scopes:
            raise HostError("no_user", "the call names no user")
        return self._scopes[scope]

    def log(self, level: Level, message: str) -> None:
        self.logs.append((level, message))

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        pass

    def send(self, request: Request) -> Response:
        if self._http is None:
            raise AssertionError(f"no mock for {request.method} {request.url}; pass http=")
        self.requests.append(request)
        return self._http(request)

    def get(self, scope: Scope, key: str) -> str | None:
        return self._values(scope).get(key)

    def set(self, scope: Scope, key: str, value: str) -> None:
        self._values(scope)[key] = value

    def delete(self, scope: Scope, key: str) -> None:
        self._values(scope).pop(key, None)

    def swap(self, scope: Scope, key: str, old: str | None, new: str) -> bool:
        if unchanged := self.get(scope, key) == old:
            self.set(scope, key, new)
        return unchanged

    def keys(self, scope: Scope, prefix: str, after: str | None) -> list[str]:
        keys = (key for key in self._values(scope) if after is None or key > after)
        return sorted(key for key in keys if key.startswith(prefix))

    def call(self, request: SkillRequest) -> str:
        if request.name not in self._skills:
            raise AssertionError(f"no mock for the skill {request.name}; pass skills=")
        return encode(self._skills[request.name](json.loads(request.arguments)))
