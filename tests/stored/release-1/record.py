"""Has release 1 fill a store, and prints its dump. It made sqlite.sql and postgres.sql.

Usage: record.py RELEASE_1_BINARY [URL_OF_AN_EMPTY_POSTGRES_DATABASE]

Tests compare the dumps with what is done here, and approvals are bound to the bytes of the
manifests beside this file. To cover more, record another store.
"""

import json
import os
import queue
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
HANDLERS = HERE.parent.parent / "released" / "handlers"
COMMAND = (HANDLERS / "probe-command.wasm").read_bytes()
BOT = "the-token-of-the-bot"
PAYMENTS: queue.Queue[bytes] = queue.Queue()


class Shop(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        payment = self.rfile.read(int(self.headers["content-length"]))
        self.send_response_only(200)
        self.send_header("content-length", "0")
        self.end_headers()
        PAYMENTS.put(payment)


class Release:
    def __init__(self, command: list[str]) -> None:
        self.command = [*command, "--json"]

    def start(self, *args: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [*self.command, *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def run(self, *args: str, stdin: str = "", status: int = 0) -> Any:
        process = self.start(*args)
        output, _ = process.communicate(stdin)
        assert process.returncode == status, output
        return json.loads(output)

    def pay(self, key: str, arguments: object, *flags: str, status: int = 0) -> None:
        named = ["--idempotency-key", key, "--trace-id", key]
        self.run("call", "probe", json.dumps(arguments), *named, *flags, status=status)


def lay_out() -> None:
    shutil.copy(HERE / "skillhost.yaml", ".")
    shutil.copytree(HERE / "skills", "skills")
    probe = (HANDLERS / "probe.wasm").read_bytes()
    for skill in Path("skills").iterdir():
        named = probe.replace(b"PROBE_NAME_MARKER".ljust(64, b"_"), skill.name.encode().ljust(64))
        (skill / "handler.wasm").write_bytes(named)


def use_keys(release: Release) -> None:
    release.pay("succeeded", {"currency": "EUR", "amount": 1})
    release.pay("defaulted", {"amount": 2})
    release.pay("repaired", {"amount": "3"})
    release.pay("sensitive", {"amount": 4, "card": "4242-4242"})
    release.pay("nested", {"amount": 5, "receipt": True}, "--user", "ada")
    release.pay("failed", {"amount": 6, "decline": True}, status=1)

    hang = json.dumps({"amount": 7, "hang": True})
    named = ["--idempotency-key", "unfinished", "--trace-id", "unfinished"]
    with release.start("call", "probe", hang, *named) as process:
        while PAYMENTS.get(timeout=120) != b"7 USD":
            pass
        process.kill()

    functions = [{"name": "probe", "arguments": json.dumps({"amount": n})} for n in (8, 9)]
    calls = [{"id": f"c{n}", "type": "function", "function": it} for n, it in enumerate(functions)]
    flags = ["--format", "openai", "--idempotency-key", "message", "--trace-id", "message"]
    release.run("dispatch", *flags, stdin=json.dumps(calls))


def use_a_token(release: Release) -> None:
    with release.start("serve", "--listen", "127.0.0.1:0") as server:
        assert server.stdout
        url = json.loads(server.stdout.readline())["url"]

        def call(skill: str, amount: int, key: str | None = None) -> Any:
            body = {"arguments": {"amount": amount}, "user": "ada", "idempotency_key": key}
            request = urllib.request.Request(
                f"{url}/v1/skills/{skill}/call",
                json.dumps(body).encode(),
                {"authorization": f"Bearer {BOT}"},
            )
            try:
                return json.load(urllib.request.urlopen(request))
            except urllib.error.HTTPError as refusal:
                return json.load(refusal)

        try:
            assert call("probe", 10, "token")["ok"]
            assert call("other", 20)["error"]["kind"] == "approval_required"
            release.run("approve", call("other", 21)["error"]["approval_id"])
            release.run("approve", call("other", 22, "approved")["error"]["approval_id"])
            assert call("other", 22, "approved")["ok"]
        finally:
            server.terminate()


def start_a_canary(release: Release) -> None:
    Path("quote").mkdir()
    Path("quote/handler.wasm").write_bytes(COMMAND)
    schedule = ["--steps", "50,80,100", "--min-calls", "12"]
    for version, flags in (("1.0.0", []), ("2.0.0", schedule)):
        manifest = f"name: quote\nversion: {version}\ndescription: Does what its steps say.\n"
        Path("quote/manifest.yaml").write_text(manifest)
        release.run("deploy", "quote", *flags)

    # Conversations come until the canary has five. The first on each arm also fails once.
    fail = json.dumps({"steps": [{"op": "fail", "message": "No quote today."}]})
    versions: list[str] = []
    while versions.count("2.0.0") < 5 or "1.0.0" not in versions:
        chat = ["--conversation", f"chat-{len(versions)}"]
        version = release.run("call", "quote", *chat)["version"]
        if version not in versions:
            release.run("call", "quote", fail, *chat, status=1)
        versions.append(version)


def dump(postgres: str | None) -> str:
    if postgres:
        flags = ["--inserts", "--no-owner", "--no-privileges"]
        text = subprocess.check_output(["pg_dump", *flags, postgres], text=True)
        # Comments and session settings belong to one version of pg_dump.
        noise = ("--", "\\", "SET ", "SELECT pg_catalog.")
        lines = [line for line in text.splitlines() if line and not line.startswith(noise)]
    else:
        store = sqlite3.connect(".skillhost/store.db")
        pragmas = ("journal_mode", "user_version")
        lines = [f"PRAGMA {it} = {store.execute(f'PRAGMA {it}').fetchone()[0]};" for it in pragmas]
        lines += store.iterdump()
    text = "\n".join(lines)
    return text.replace(COMMAND.hex(), "<COMMAND>").replace(COMMAND.hex().upper(), "<COMMAND>")


def main(binary: str, postgres: str | None = None) -> None:
    shop = HTTPServer(("127.0.0.1", 0), Shop)
    threading.Thread(target=shop.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{shop.server_port}"
    os.environ.update(SHOP=origin, BOT_TOKEN=BOT, OPS_TOKEN="the-token-of-the-operator")
    os.environ.update(USER="ops", no_proxy="127.0.0.1")
    release = Release([os.path.abspath(binary), *(["--state", postgres] if postgres else [])])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        lay_out()
        use_keys(release)
        use_a_token(release)
        start_a_canary(release)
        print(f"-- {int(time.time())} is when record.py had release 1 write this. Never edit it.")
        print(
            "-- <SHOP> stands for the shop's origin, and <COMMAND> for probe-command.wasm in hex."
        )
        print(dump(postgres).replace(origin, "<SHOP>"))


if __name__ == "__main__":
    main(*sys.argv[1:])
