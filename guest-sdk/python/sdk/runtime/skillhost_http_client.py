"""Takes `http.client` through the gate, and with it `urllib`, `urllib3` and `requests`.

Only the socket is replaced, so cookies, redirects, retries and decoding are the libraries' own.
"""

import functools
import io
import socket
from collections.abc import Callable
from typing import Any

import skillhost_exchanges as exchanges
import skillhost_wire as wire
from skillhost import HostError
from skillhost_exchanges import Outcome

MAY_HAVE_ARRIVED = ("outcome_unknown", "timeout")


class GateSocket:
    """Collects one request as it would go on the wire, and gives the reply as it would come."""

    def __init__(self, connection: Any, scheme: str, translate: Callable[[HostError], Exception]):
        # The gate has its own proxy or none, so a tunnel leads straight to its far end.
        host = connection._tunnel_host or connection.host
        port = connection._tunnel_port or connection.port
        self._origin = wire.origin_of(scheme, host, port)
        self._translate = translate
        self._written = io.BytesIO()
        self._outcome: Outcome | None = None
        self.settimeout(connection.timeout)

    def settimeout(self, seconds: object) -> None:
        is_given = seconds is None or isinstance(seconds, int | float)
        self._timeout: Any = seconds if is_given else socket.getdefaulttimeout()

    def gettimeout(self) -> Any:
        return self._timeout

    def sendall(self, data: bytes) -> None:
        self._written.write(data)

    def flush(self) -> None:
        """Sends the request if it is whole. A failure to connect is raised at once."""
        if self._outcome is None and (
            request := wire.parse(self._origin, self._written.getvalue())
        ):
            try:
                self._outcome = exchanges.send(request, self._timeout)
            except HostError as error:
                self._outcome = error
        if isinstance(self._outcome, HostError) and self._outcome.kind not in MAY_HAVE_ARRIVED:
            raise self._translate(self._outcome) from self._outcome

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Incoming(self._receive))

    def _receive(self) -> bytes:
        self.flush()
        outcome = self._outcome or HostError("invalid_request", "the body is cut short")
        if isinstance(outcome, HostError):
            raise self._translate(outcome) from outcome
        return wire.serialize(outcome)

    def _ignore(self, *_arguments: object) -> None:
        pass

    close = setsockopt = shutdown = _ignore


class _Incoming(io.RawIOBase):
    """`http.client` expects a failure when it reads, and not before."""

    def __init__(self, receive: Callable[[], bytes]) -> None:
        self._stream = functools.cache(lambda: io.BytesIO(receive()))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._stream().readinto(buffer)


def as_os_error(error: HostError) -> OSError:
    """What a real socket would raise, with the host's `kind` on it."""
    from http.client import RemoteDisconnected
    from ssl import SSLCertVerificationError

    cls: type[OSError] = {
        "outcome_unknown": RemoteDisconnected,
        "permission_denied": PermissionError,
        "timeout": TimeoutError,
        "unreachable": ConnectionRefusedError,
    }.get(error.kind, OSError)
    if exchanges.is_connect_timeout(error):
        cls = TimeoutError
    elif error.kind == "unreachable" and "invalid peer certificate" in error.message:
        cls = SSLCertVerificationError
    raised = cls(str(error))
    vars(raised)["kind"] = error.kind
    return raised


def adapt_http_client(client: Any) -> None:
    def connect(self: Any) -> None:
        scheme = "https" if isinstance(self, client.HTTPSConnection) else "http"
        self.sock = GateSocket(self, scheme, as_os_error)

    write = client.HTTPConnection.request

    @functools.wraps(write)
    def request(self: Any, *arguments: Any, **options: Any) -> None:
        write(self, *arguments, **options)
        # urllib3 sets the timeout for the reply only after this.
        if type(self).connect is connect and isinstance(self.sock, GateSocket):
            try:
                self.sock.flush()
            except OSError:
                self.close()
                raise

    read = client.HTTPConnection.getresponse

    @functools.wraps(read)
    def getresponse(self: Any) -> Any:
        try:
            return read(self)
        except OSError:
            self.close()
            raise

    client.HTTPConnection.connect = client.HTTPSConnection.connect = connect
    client.HTTPConnection.request = request
    client.HTTPConnection.getresponse = getresponse
    # The gate keeps the real connections alive. Here each request gets a new socket.
    client.HTTPResponse._check_close = lambda _self: True


def adapt_httplib2(httplib2: Any) -> None:
    """Google's API client uses it. Its connections fall back on those of `http.client`."""
    del httplib2.HTTPConnectionWithTimeout.connect
    del httplib2.HTTPSConnectionWithTimeout.connect


def adapt_urllib(urllib: Any) -> None:
    follow = urllib.OpenerDirector.open

    @functools.wraps(follow)
    def open(*arguments: Any, **options: Any) -> Any:
        journey = exchanges.Journey()
        try:
            return follow(*arguments, **options)
        except OSError as error:
            if refusal := journey.refusal_behind(error):
                vars(error)["kind"] = refusal.kind
            raise

    urllib.OpenerDirector.open = open
