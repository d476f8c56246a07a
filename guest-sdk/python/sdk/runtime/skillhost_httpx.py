"""Takes the default transports of `httpx`, and of its fork `httpx2`, through the gate."""

import sys
from importlib import import_module
from typing import Any

import skillhost_exchanges as exchanges
from skillhost import HostError
from skillhost_exchanges import Reply
from skillhost_wire import reason

# A redirect inherits the extensions of the request before it.
ANSWERED = "skillhost_answered"


def adapt_httpx(httpx: Any) -> None:
    default_encodings = sys.modules[f"{httpx.__name__}._client"].ACCEPT_ENCODING.encode()

    def outgoing(request: Any, body: bytes) -> tuple[Any, float | None]:
        if request.url.scheme not in ("http", "https"):
            message = "Request URL is missing an 'http://' or 'https://' protocol."
            raise httpx.UnsupportedProtocol(message)
        # The journal cannot search a compressed reply for what it must mask, so none is invited.
        headers = [
            it for it in request.headers.raw if it != (b"Accept-Encoding", default_encodings)
        ]
        url = str(request.url.copy_with(userinfo=b"", fragment=None))
        timeout = request.extensions.get("timeout", {}).get("read")
        return exchanges.request(request.method, url, headers, body), timeout

    def incoming(request: Any, reply: Reply) -> Any:
        request.extensions[ANSWERED] = True
        extensions = {"http_version": b"HTTP/1.1", "reason_phrase": reason(reply.status).encode()}
        headers = [(name.encode(), value.encode()) for name, value in reply.headers]
        stream = httpx.ByteStream(reply.body)
        return httpx.Response(reply.status, headers=headers, stream=stream, extensions=extensions)

    def failure(request: Any, error: HostError) -> Exception:
        cls = {
            "invalid_request": httpx.LocalProtocolError,
            "outcome_unknown": httpx.RemoteProtocolError,
            "timeout": httpx.ReadTimeout,
            "too_large": httpx.ReadError,
        }.get(error.kind, httpx.ConnectError)
        if exchanges.is_connect_timeout(error):
            cls = httpx.ConnectTimeout
        if request.extensions.get(ANSWERED):
            error = exchanges.after_arrival(error)
        raised: Exception = cls(str(error))
        vars(raised)["kind"] = error.kind
        return raised

    def handle_request(_self: object, request: Any) -> Any:
        try:
            return incoming(request, exchanges.send(*outgoing(request, b"".join(request.stream))))
        except HostError as error:
            raise failure(request, error) from None

    async def handle_async_request(_self: object, request: Any) -> Any:
        body = b"".join([part async for part in request.stream])
        try:
            reply = await import_module("skillhost_loop").send(*outgoing(request, body))
        except HostError as error:
            raise failure(request, error) from None
        return incoming(request, reply)

    httpx.HTTPTransport.__init__ = httpx.AsyncHTTPTransport.__init__ = _without_connections
    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request
    # With no pool, there is nothing to open or close.
    for name in ("__enter__", "__exit__", "close"):
        setattr(httpx.HTTPTransport, name, getattr(httpx.BaseTransport, name))
    for name in ("__aenter__", "__aexit__", "aclose"):
        setattr(httpx.AsyncHTTPTransport, name, getattr(httpx.AsyncBaseTransport, name))


def _without_connections(
    _self: object, *_arguments: object, uds: object = None, **_options: object
) -> None:
    """TLS, pooling and proxies are the gate's, so their options have no effect."""
    if uds is not None:
        raise OSError("a skill has no sockets, so `uds` cannot work")
