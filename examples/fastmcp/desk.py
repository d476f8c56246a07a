"""A help desk's API in memory, on the given loopback port or a free one. It demands $DESK_TOKEN."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

FIELDS = ("id", "subject", "requester", "status", "priority", "opened")
ROWS = [
    (1, "Printer is on fire", "ada@example.com", "open", "urgent", "2030-01-07"),
    (2, "Invoice is wrong", "lin@example.com", "open", "normal", "2030-01-03"),
    (3, "Printer needs paper", "sam@example.com", "waiting", "low", "2030-01-08"),
]
TICKETS: dict[str, dict[str, Any]] = {
    str(row[0]): dict(zip(FIELDS, row, strict=True)) for row in ROWS
}


def answer(method: str, path: list[str], query: dict[str, str], sent: Any) -> object:
    match method, path:
        case "GET", ["tickets"]:
            found = (it for it in TICKETS.values() if query.get("status") in (None, it["status"]))
            return [it for it in found if query.get("q", "").lower() in it["subject"].lower()]
        case "POST", ["tickets"]:
            new = {**sent, "id": len(TICKETS) + 1, "status": "open", "opened": "2030-01-09"}
            return TICKETS.setdefault(str(new["id"]), new)
        case "GET" | "PATCH", ["tickets", number] if number in TICKETS:
            TICKETS[number] |= sent
            return TICKETS[number]
        case "POST", ["tickets", number, action] if number in TICKETS:
            return {"valid": sent["pin"] == "739104"} if action == "verify" else sent
    return None


class Handler(BaseHTTPRequestHandler):
    def serve(self) -> None:
        url = urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if self.headers["Authorization"] == f"Bearer {os.environ['DESK_TOKEN']}":
            found = answer(self.command, url.path.split("/")[1:], dict(parse_qsl(url.query)), sent)
            status = 404 if found is None else 200
        else:
            status, found = 401, None
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_GET = do_POST = do_PATCH = serve

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 0
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
