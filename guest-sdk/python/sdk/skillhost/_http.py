"""Buffered HTTP through the host's gate."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import urlencode, urlsplit

from ._errors import HostError
from ._host import Host
from ._values import encode


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    """Names are in lower case."""

    @property
    def text(self) -> str:
        """The body, in the charset of its content type, or else UTF-8."""
        message = Message()
        message["content-type"] = self.headers.get("content-type", "")
        return self.body.decode(message.get_content_charset("utf-8"), "replace")

    def json(self) -> Any:
        return json.loads(self.body)

    def raise_for_status(self) -> Self:
        """Raise a `HostError` of kind `status` for a status of 400 or more."""
        if self.status >= 400:
            raise HostError("status", f"the server answered {self.status}")
        return self


class Options(TypedDict, total=False):
    query: Mapping[str, object]
    headers: Mapping[str, str]
    body: bytes | str
    json: object


class Http:
    """Requests to the origins in `permissions.network`. Any status is a response, not an error.

    After a `HostError` of kind `unreachable` nothing was sent. After `outcome_unknown` or
    `timeout` the request may have arrived, so sending it again may repeat its effect.
    """

    def __init__(self, host: Host) -> None:
        self._host = host

    def get(self, url: str, **options: Unpack[Options]) -> Response:
        return self.request("GET", url, **options)

    def post(self, url: str, **options: Unpack[Options]) -> Response:
        return self.request("POST", url, **options)

    def request(self, method: str, url: str, **options: Unpack[Options]) -> Response:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unknown option {min(unknown)}; use query, headers, body or json")
        pairs = {k: v for k, v in options.get("query", {}).items() if v is not None}
        if query := urlencode(pairs, doseq=True):
            parts = urlsplit(url)
            url = parts._replace(query=f"{parts.query}&{query}".lstrip("&")).geturl()
        headers = {name.lower(): value for name, value in options.get("headers", {}).items()}
        body = options.get("body", b"")
        if "json" in options:
            body = encode(options["json"])
            headers.setdefault("content-type", "application/json")
        data = body.encode() if isinstance(body, str) else body
        return self._host.send(Request(method.upper(), url, headers, data))
