"""Takes aiohttp's client through the gate, by way of a transport that is no socket."""

import asyncio
import functools
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import skillhost_exchanges as exchanges
import skillhost_loop
import skillhost_wire as wire
from skillhost import HostError
from skillhost_http_client import MAY_HAVE_ARRIVED
from wit_world.imports.http import Request

# The hops of the request that is being made, which may have arrived.
_arrivals: ContextVar[list[Request]] = ContextVar("arrivals")


def adapt_aiohttp(aiohttp: Any) -> None:
    follow = aiohttp.ClientSession._request

    @functools.wraps(follow)
    async def request(*arguments: Any, **options: Any) -> Any:
        token = _arrivals.set([])
        try:
            return await follow(*arguments, **options)
        finally:
            _arrivals.reset(token)

    async def connect(self: Any, request: Any, *_arguments: object) -> Any:
        protocol = self._factory()
        protocol.connection_made(GateTransport(aiohttp, protocol, request))
        protocol.force_close()
        return protocol

    aiohttp.ClientSession._request = request
    aiohttp.TCPConnector._create_connection = connect
    # The journal cannot search a compressed reply for what it must mask, so none is invited.
    aiohttp.ClientRequest.DEFAULT_HEADERS["Accept-Encoding"] = "identity"


class GateTransport(asyncio.Transport):
    """Carries one request."""

    def __init__(self, aiohttp: Any, protocol: Any, request: Any) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self._aiohttp = aiohttp
        self._protocol = protocol
        self._key = request.connection_key
        scheme = "https" if self._key.is_ssl else "http"
        self._origin = wire.origin_of(scheme, self._key.host, self._key.port)
        self._arrivals = _arrivals.get([])
        self._written = b""
        self._task: asyncio.Task[None] | None = None
        self._is_closing = False

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._written += data
        if self._task is None and (request := wire.parse(self._origin, self._written)):
            self._task = asyncio.create_task(self._exchange(request))

    async def _exchange(self, request: Request) -> None:
        try:
            reply = await skillhost_loop.send(request, None)
        except HostError as error:
            self._protocol.set_exception(self._failure(error))
            if error.kind in MAY_HAVE_ARRIVED:
                self._arrivals.append(request)
            return
        self._arrivals.append(request)
        if dict(reply.headers).keys().isdisjoint(["content-length", "transfer-encoding"]):
            length = ("content-length", str(len(reply.body)))
            reply = replace(reply, headers=[*reply.headers, length])
        self._protocol.data_received(wire.serialize(reply))

    def _failure(self, error: HostError) -> Exception:
        make = {
            "outcome_unknown": self._aiohttp.ServerDisconnectedError,
            "timeout": self._aiohttp.ServerTimeoutError,
            "too_large": self._aiohttp.ClientPayloadError,
        }.get(error.kind, self._not_connected)
        raised: Exception = make(str(error))
        vars(raised)["kind"] = (exchanges.after_arrival(error) if self._arrivals else error).kind
        return raised

    def _not_connected(self, message: str) -> Any:
        return self._aiohttp.ClientConnectorError(self._key, OSError(None, message))

    def close(self) -> None:
        if not self._is_closing:
            self._is_closing = True
            if self._task:
                self._task.cancel()
            if not self._loop.is_closed():
                self._loop.call_soon(self._protocol.connection_lost, None)

    abort = close

    def is_closing(self) -> bool:
        return self._is_closing

    def get_write_buffer_size(self) -> int:
        return 0

    def pause_reading(self) -> None:
        """The whole reply is in memory already."""

    resume_reading = pause_reading
