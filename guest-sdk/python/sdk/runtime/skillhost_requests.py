"""What `urllib3` and `requests` need besides the socket of `skillhost_http_client`."""

import functools
import sys
from ssl import SSLError
from typing import Any

import skillhost_exchanges as exchanges
from skillhost import HostError
from skillhost_http_client import MAY_HAVE_ARRIVED, GateSocket, as_os_error


def adapt_urllib3(connections: Any) -> None:
    errors = sys.modules["urllib3.exceptions"]

    def translate(connection: Any, error: HostError) -> Exception:
        """`Retry` tells by the class whether a request can be sent again."""
        plain = as_os_error(error)
        if error.kind in MAY_HAVE_ARRIVED or isinstance(plain, SSLError):
            return plain
        make = errors.HTTPError
        if error.kind == "unreachable":
            is_slow = exchanges.is_connect_timeout(error)
            cls = errors.ConnectTimeoutError if is_slow else errors.NewConnectionError
            make = functools.partial(cls, connection)
        raised: Exception = make(str(error))
        vars(raised)["kind"] = error.kind
        return raised

    def connect(self: Any) -> None:
        scheme = "https" if isinstance(self, connections.HTTPSConnection) else "http"
        self.sock = GateSocket(self, scheme, functools.partial(translate, self))
        # The gate verifies every certificate, whatever the caller asks for.
        self.is_verified = self.proxy_is_verified = True

    connections.HTTPConnection.connect = connections.HTTPSConnection.connect = connect


def adapt_requests(requests: Any) -> None:
    errors = requests.exceptions
    follow = requests.Session.send
    default_encodings = requests.utils.default_headers()["Accept-Encoding"]

    # `requests` raises the first if a reply never starts, and the second if it breaks off.
    unknown = type("OutcomeUnknown", (errors.ConnectionError, errors.ChunkedEncodingError), {})

    def translate(error: Exception, refusal: HostError, request: Any) -> Exception:
        cls: Any = type(error) if isinstance(error, errors.ConnectionError) else None
        cls = {"timeout": errors.ReadTimeout, "outcome_unknown": unknown}.get(refusal.kind, cls)
        raised: Exception = (cls or errors.ConnectionError)(
            refusal, request=getattr(error, "request", request)
        )
        vars(raised)["kind"] = refusal.kind
        return raised

    @functools.wraps(follow)
    def send(self: Any, request: Any, **options: Any) -> Any:
        # The journal cannot search a compressed reply for what it must mask, so none is invited.
        if request.headers.get("Accept-Encoding") == default_encodings:
            request.headers["Accept-Encoding"] = "identity"
        journey = exchanges.Journey()
        try:
            return follow(self, request, **options)
        except (errors.RequestException, sys.modules["urllib3.exceptions"].HTTPError) as error:
            if refusal := journey.refusal_behind(error):
                raise translate(error, refusal, request) from None
            raise

    requests.Session.send = send
    requests.adapters.HTTPAdapter.cert_verify = lambda *_arguments, **_options: None
