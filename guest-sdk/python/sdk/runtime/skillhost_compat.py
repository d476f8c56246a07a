"""Makes libraries that expect files or sockets work without them."""

import io
import socket
import sys
import zoneinfo
from importlib import import_module, resources
from typing import Any, NoReturn

from skillhost import HostError, Request
from skillhost_imports import Imports

# The standard library imports these on first use, which would compile them in every call.
PRELOADED = (
    "_strptime",
    "encodings.ascii",
    "encodings.cp1252",
    "encodings.gb18030",
    "encodings.gbk",
    "encodings.idna",
    "encodings.latin_1",
    "encodings.utf_16",
    "encodings.utf_8_sig",
)


def before_handler() -> None:
    for name in PRELOADED:
        import_module(name)
    _keep_time_zones()
    # Left alone, it traps and leaves no traceback.
    socket.getaddrinfo = _no_sockets


def after_handler() -> None:
    if "dateutil" in sys.modules:
        import_module("dateutil.zoneinfo").get_zonefile_instance()
    if "requests" in sys.modules:
        sys.modules["requests"].adapters.HTTPAdapter.send = _send_for_requests


def _keep_time_zones() -> None:
    data = resources.files("tzdata")
    names = data.joinpath("zones").read_text().split()
    zones = {name: data.joinpath("zoneinfo", name).read_bytes() for name in names}

    def load(key: str) -> io.BytesIO:
        if key not in zones:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return io.BytesIO(zones[key])

    zoneinfo.reset_tzpath(())
    vars(import_module("zoneinfo._common"))["load_tzdata"] = load
    zoneinfo.available_timezones = lambda: set(zones)


def _no_sockets(*_arguments: object, **_options: object) -> NoReturn:
    raise OSError("a skill has no sockets; use context.http or requests")


def _send_for_requests(_adapter: object, request: Any, **_options: object) -> object:
    requests = sys.modules["requests"]
    body = request.body.encode() if isinstance(request.body, str) else request.body or b""
    # The gate frames the request, and asks for no compression.
    framing = ("accept-encoding", "connection", "content-length")
    headers = {k: v for k, v in request.headers.items() if k.lower() not in framing}
    try:
        reply = Imports().send(Request(request.method, request.url, headers, bytes(body)))
    except HostError as error:
        raise _for_requests(error, request) from None
    response = requests.Response()
    response.status_code = reply.status
    response.headers.update(reply.headers)
    response.encoding = requests.utils.get_encoding_from_headers(response.headers)
    response.raw = io.BytesIO(reply.body)
    response.url = request.url
    response.request = request
    return response


def _for_requests(error: HostError, request: object) -> Exception:
    """The exception that `requests` would raise, with the host's `kind` on it."""
    exceptions = sys.modules["requests"].exceptions
    if error.kind == "timeout":
        cls = exceptions.ReadTimeout
    elif error.kind == "outcome_unknown":
        # `requests` raises the first if a reply never starts, and the second if it breaks off.
        bases = (exceptions.ConnectionError, exceptions.ChunkedEncodingError)
        cls = type("OutcomeUnknown", bases, {})
    elif error.kind == "unreachable" and error.message.endswith("connecting timed out"):
        cls = exceptions.ConnectTimeout
    else:
        cls = exceptions.ConnectionError
    raised: Exception = cls(error, request=request)
    vars(raised)["kind"] = error.kind
    return raised
