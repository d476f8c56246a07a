"""Requests to `/v1`."""

import functools
import os
import time
from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Any, ParamSpec, Self, TypeVar, cast
from urllib.parse import quote

import anyio.to_thread
import httpx

from . import _json
from ._child import Child, StrPath
from ._errors import Unreachable, from_reply
from ._types import Actor, Approval, Format, Outcome, Rated, Route, Skill

P = ParamSpec("P")
T = TypeVar("T")

# A first call may wait for its handler to be compiled.
_TIMEOUT = httpx.Timeout(300, connect=10)
# Seconds before each further try of a request that is safe to repeat.
_BACKOFF = (0.2, 1.0)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Client:
    """A connection to a server. Threads may share it, and `aio` has its methods for async code.

    `token` defaults to SKILLHOST_TOKEN. `approver_token` is used in its place for approvals.
    `http` is a client with your own TLS, proxy or timeouts, and is yours to close.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8080",
        *,
        token: str | None = None,
        approver_token: str | None = None,
        http: httpx.Client | None = None,
    ) -> None:
        address = httpx.URL(url)
        if address.scheme not in ("http", "https"):
            raise ValueError("the server's URL must start with http:// or https://")
        self.url = url.rstrip("/")
        self._token = os.environ.get("SKILLHOST_TOKEN", "") if token is None else token
        self._approver_token = approver_token or self._token
        self._owns_http = http is None
        # A proxy that the environment names would get the token, and could not reach the server.
        self._http = http or httpx.Client(timeout=_TIMEOUT, trust_env=address.host not in _LOOPBACK)
        self._child: Child | None = None

    @classmethod
    def start(
        cls,
        *,
        skills: StrPath | Iterable[StrPath] = (),
        config: StrPath | None = None,
        state: StrPath | None = None,
        trust: bool = False,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        binary: StrPath | None = None,
    ) -> Self:
        """Starts a server that only this client can use, and that ends with this process.

        The first four are the command's flags. `env` is added to this process's environment.
        """
        folders = [skills] if isinstance(skills, str | os.PathLike) else skills
        paths = [*(("skills", it) for it in folders), ("config", config), ("state", state)]
        flags = [f"--{flag}={os.fspath(path)}" for flag, path in paths if path is not None]
        child = Child([*flags, "--trust"] if trust else flags, binary, cwd, env or {})
        client = cls(child.url, token=child.token)
        client._child = child
        return client

    def close(self) -> None:
        """If it started a server, waits for that to finish its calls and exit."""
        if self._child:
            self._child.stop()
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def aio(self) -> "AsyncMethods":
        return AsyncMethods(self)

    def call(
        self,
        skill: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        user: str | None = None,
        conversation: str | None = None,
        idempotency_key: str | None = None,
        actor: Actor | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Calls a skill, or raises `CallError`. `arguments` may be a model's JSON text."""
        body = _given(
            # As text, so that a fault in them is the call's and not the request's.
            arguments=arguments if isinstance(arguments, str | None) else _json.dumps(arguments),
            user=user,
            conversation=conversation,
            idempotency_key=idempotency_key,
            actor=actor,
            secrets=secrets,
        )
        path = f"/v1/skills/{quote(skill, safe='@')}/call"
        reply = self._send("POST", path, body, repeatable=bool(idempotency_key))
        keys = ("result", "verified", "skill", "version", "call_id", "trace_id", "duration_ms")
        return Outcome(content=reply.get("content", False), **{key: reply[key] for key in keys})

    def skills(self, *, actor: Actor | None = None, tag: str | None = None) -> list[Skill]:
        query = _given(actor=actor, tag=tag)
        return cast(list[Skill], self.request("GET", "/v1/skills", query=query))

    def tools(self, format: Format, *, actor: Actor | None = None) -> list[Any]:
        """Tool definitions, for a vendor's own SDK."""
        query = _given(format=format, actor=actor)
        return cast(list[Any], self.request("GET", "/v1/tools", query=query))

    def dispatch(
        self,
        format: Format,
        reply: Mapping[str, Any],
        *,
        user: str | None = None,
        conversation: str | None = None,
        idempotency_key: str | None = None,
        actor: Actor | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> Any:
        """Runs the tool calls in a model's whole reply. Returns what its next request needs."""
        query = _given(
            format=format,
            user=user,
            conversation=conversation,
            idempotency_key=idempotency_key,
            actor=actor,
        )
        body = {**reply, **_given(secrets=secrets)}
        return self._send("POST", "/v1/dispatch", body, query, repeatable=bool(idempotency_key))

    def route(self, text: str, *, actor: Actor | None = None) -> Route:
        body = _given(text=text, actor=actor)
        return cast(Route, self._send("POST", "/v1/route", body, repeatable=True))

    def approvals(self, *, limit: int | None = None, before: str | None = None) -> list[Approval]:
        """Those that are pending, newest first. `before` is the last id of the page before."""
        query = _given(limit=limit, before=before)
        return cast(list[Approval], self.request("GET", "/v1/approvals", query=query))

    def approval(self, approval_id: str) -> Approval:
        return cast(Approval, self.request("GET", _approval_path(approval_id)))

    def approve(self, approval_id: str) -> Approval:
        """Lets the call run once, when it is made again."""
        return cast(Approval, self.request("POST", _approval_path(approval_id)))

    def deny(self, approval_id: str, reason: str = "") -> Approval:
        """Closes the request. The call's next try raises `ApprovalDenied`, with the reason."""
        path = f"{_approval_path(approval_id)}/deny"
        return cast(Approval, self.request("POST", path, {"reason": reason}))

    def feedback(
        self,
        score: float,
        *,
        conversation: str | None = None,
        trace_id: str | None = None,
        call_id: str | None = None,
    ) -> Rated:
        """Rates an answer from 0 to 1. Give one of the three ways to name its calls."""
        body = _given(score=score, conversation=conversation, trace_id=trace_id, call_id=call_id)
        return cast(Rated, self._send("POST", "/v1/feedback", body, repeatable=True))

    def request(
        self, method: str, path: str, body: Any = None, *, query: Mapping[str, Any] | None = None
    ) -> Any:
        """Any route of the API, such as `request("GET", "/v1/calls", query={"user": "ada"})`."""
        return self._send(method, path, body, query, repeatable=method == "GET")

    def _send(
        self,
        method: str,
        path: str,
        body: Any,
        query: Mapping[str, Any] | None = None,
        *,
        repeatable: bool,
    ) -> Any:
        token = (self._approver_token if path.startswith("/v1/approvals") else self._token).strip()
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        content = None if body is None else _json.dumps(body)
        request = self._http.build_request(
            method, self.url + path, params=query, headers=headers, content=content
        )
        for wait in _BACKOFF if repeatable else ():
            try:
                return self._exchange(request)
            except Unreachable as error:
                if isinstance(error.__cause__, httpx.TimeoutException):
                    raise
            time.sleep(wait)
        return self._exchange(request)

    def _exchange(self, request: httpx.Request) -> Any:
        try:
            response = self._http.send(request)
        except httpx.TransportError as error:
            raise Unreachable(f"no answer from {self.url}: {error}") from error
        match reply := _parsed(response):
            case {"ok": False, "error": {"kind": str(), "message": str()}}:
                wait = response.headers.get("Retry-After", "")
                raise from_reply(reply, float(wait) if wait.isdigit() else None)
            case dict() | list() if response.is_success:
                return reply
        raise Unreachable(f"{self.url} answered {response.status_code}, and not as skillhost does")


class AsyncMethods:
    """A client's methods, each run in a thread.

    Cancelling one lets its call finish, so a repeat with the same key learns how that ended.
    """

    def __init__(self, client: Client) -> None:
        self.call = in_thread(client.call)
        self.skills = in_thread(client.skills)
        self.tools = in_thread(client.tools)
        self.dispatch = in_thread(client.dispatch)
        self.route = in_thread(client.route)
        self.approvals = in_thread(client.approvals)
        self.approval = in_thread(client.approval)
        self.approve = in_thread(client.approve)
        self.deny = in_thread(client.deny)
        self.feedback = in_thread(client.feedback)
        self.request = in_thread(client.request)


def in_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        work = functools.partial(function, *args, **kwargs)
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)

    return run


def _parsed(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _approval_path(approval_id: str) -> str:
    return f"/v1/approvals/{quote(approval_id, safe='')}"


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
