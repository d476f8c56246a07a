"""Between the host's messages and HTTP/1.1, for libraries that think they have a socket."""

import io
from http import HTTPStatus

import skillhost_exchanges as exchanges
from skillhost_exchanges import Reply
from wit_world.imports.http import Request


def origin_of(scheme: str, host: str, port: int | None) -> str:
    origin = f"{scheme}://[{host.strip('[]')}]" if ":" in host else f"{scheme}://{host}"
    return origin if port in (None, {"http": 80, "https": 443}.get(scheme)) else f"{origin}:{port}"


def parse(origin: str, written: bytes) -> Request | None:
    """None if it is not whole yet."""
    head, blank, body = written.partition(b"\r\n\r\n")
    if not blank:
        return None
    first, *lines = head.split(b"\r\n")
    method, target, _ = first.decode("latin-1").split(" ")
    headers = [(name, value.strip()) for name, _, value in (x.partition(b":") for x in lines)]
    named = {name.lower(): value for name, value in headers}
    whole = _unchunked(body) if named.get(b"transfer-encoding") == b"chunked" else body
    if whole is None or len(whole) < int(named.get(b"content-length", 0)):
        return None
    # A request that is meant for a proxy names the whole URL.
    url = origin + target if target.startswith("/") else target
    return exchanges.request(method, url, headers, whole)


def _unchunked(body: bytes) -> bytes | None:
    chunks: list[bytes] = []
    stream = io.BytesIO(body)
    while line := stream.readline():
        if not (size := int(line.partition(b";")[0], 16)):
            return b"".join(chunks)
        chunks.append(stream.read(size))
        stream.readline()
    return None


def reason(status: int) -> str:
    """The gate does not pass on the server's own words."""
    try:
        return HTTPStatus(status).phrase
    except ValueError:
        return ""


def serialize(reply: Reply) -> bytes:
    lines = [f"HTTP/1.1 {reply.status} {reason(reply.status)}"]
    lines += [f"{name}: {value}" for name, value in reply.headers]
    body = reply.body
    if dict(reply.headers).get("transfer-encoding", "").lower() == "chunked":
        body = (b"%x\r\n%b\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
    return "\r\n".join([*lines, "", ""]).encode() + body
