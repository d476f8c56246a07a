"""A server on loopback for the handlers beside it. It prints its URL."""

import gzip
import json
import threading
import time
import zlib
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

ECHOED = ("authorization", "content-type", "cookie", "x-ask")
hits = Counter()
meetings = defaultdict(lambda: threading.Barrier(3, timeout=10))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        url = urlsplit(self.path)
        query, body = dict(parse_qsl(url.query)), self.read()
        match url.path:
            case "/echo":
                headers = {name: self.headers[name] for name in ECHOED if name in self.headers}
                echo = {"method": self.command, "query": query, "body": body.decode()}
                self.reply({**echo, "headers": headers})
            case "/status":
                self.reply(b"no", int(query["code"]))
            case "/redirect":
                headers = [("Location", query["to"]), ("Set-Cookie", "via=redirect")]
                self.reply(b"", int(query.get("code", 302)), headers)
            case "/loop":
                self.reply(b"", 302, [("Location", "/loop")])
            case "/cookies":
                expires = "Expires=Wed, 21 Oct 2099 07:28:00 GMT"
                self.reply(b"", 200, [("Set-Cookie", f"a=1; {expires}"), ("Set-Cookie", "b=2")])
            case "/compressed":
                compress = {"gzip": gzip.compress, "deflate": zlib.compress, "broken": bytes}
                coding = query["as"].replace("broken", "gzip")
                self.reply(compress[query["as"]](b"squeezed"), 200, [("Content-Encoding", coding)])
            case "/large":
                self.reply(gzip.compress(b"a" * 3_000_000), 200, [("Content-Encoding", "gzip")])
            case "/latin":
                self.reply(b"caf\xe9", 200, [("Content-Type", "text/plain; charset=latin-1")])
            case "/chunks":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
                self.wfile.write(b"6\r\none\ntw\r\n2\r\no\n\r\n0\r\n\r\n")
            case "/slow":
                time.sleep(float(query["seconds"]))
                self.reply(query["seconds"].encode())
            case "/meet":
                # Answers only once three requests are waiting together.
                meetings[query["at"]].wait()
                self.reply(query["n"].encode())
            case "/flaky":
                hits[query["key"]] += 1
                self.reply(b"fine", 200 if hits[query["key"]] % 3 == 0 else 500)
            case "/drop":
                self.close_connection = True
            case "/v1/customers":
                email = dict(parse_qsl(body.decode()))["email"]
                self.reply({"id": "cus_1", "object": "customer", "email": email})
            case "/v1/chat/completions":
                self.complete(json.loads(body))
            case _:
                self.reply(b"", 404)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def complete(self, asked):
        text = asked["messages"][0]["content"].upper()
        head = {"id": "1", "created": 1, "model": asked["model"]}
        if not asked.get("stream"):
            message = {"role": "assistant", "content": text}
            choice = {"index": 0, "finish_reason": "stop", "message": message}
            return self.reply({**head, "object": "chat.completion", "choices": [choice]})
        choices = ([{"index": 0, "delta": {"content": letter}}] for letter in text)
        chunks = ({**head, "object": "chat.completion.chunk", "choices": it} for it in choices)
        events = "".join(f"data: {it}\n\n" for it in [*map(json.dumps, chunks), "[DONE]"])
        self.reply(events.encode(), 200, [("Content-Type", "text/event-stream")])

    def read(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, body, status=200, headers=()):
        if isinstance(body, dict):
            body, headers = json.dumps(body).encode(), [("Content-Type", "application/json")]
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_arguments):
        """Clients hang up on purpose."""


server = Server(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
