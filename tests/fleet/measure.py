"""Measures what each kind of call costs Postgres, and how soon three replicas follow a deploy.

    python3 tests/fleet/measure.py SKILLHOST postgres://...

The database must be an empty one on this Linux machine, with pg_stat_statements preloaded, and the
role a superuser.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any

CALLS = 3000
CLIENTS = 6
PROBE = (Path(__file__).parents[1] / "guests/probe.wasm").read_bytes()
MARKER = b"PROBE_NAME_MARKER".ljust(64, b"_")
STATE = "permissions: {state: true}"
LOCK = "resources: ['order:{key}']"
COUNT = [{"op": "count_state", "key": "<arg:key>", "ms": 0}]
# The rest of the manifest, and the steps. A name that ends in `key` sends an idempotency key.
KINDS: dict[str, tuple[str, list[Any]]] = {
    "plain": ("", []),
    "lock": (LOCK, []),
    "recorded": (STATE, []),
    "key": ("", []),
    "everything_and_key": (f"{STATE}\n{LOCK}", COUNT),
}

skillhost, url = str(Path(sys.argv[1]).resolve()), sys.argv[2]


def sql(query: str) -> str:
    return subprocess.check_output(["psql", "-XqtA", url, "-c", query], text=True).strip()


def write_skill(folder: Path, name: str, rest: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "manifest.yaml").write_text(f"name: {name}\ndescription: A probe.\n{rest}")
    (folder / "handler.wasm").write_bytes(PROBE.replace(MARKER, name.encode().ljust(64)))


def call(replica: HTTPConnection, name: str) -> Any:
    key = uuid.uuid4().hex
    body: dict[str, Any] = {"arguments": {"key": key, "steps": KINDS[name][1]}}
    if name.endswith("key"):
        body["idempotency_key"] = key
    headers = {"content-type": "application/json"}
    replica.request("POST", f"/v1/skills/{name}/call", json.dumps(body), headers)
    reply = json.load(replica.getresponse())
    assert reply["ok"], reply
    return reply


def usage() -> list[float]:
    """Statements, transactions that wrote, bytes of WAL, and the server's CPU time in µs."""
    counters = sql(
        "SELECT sum(calls), pg_snapshot_xmax(pg_current_snapshot()), pg_current_wal_lsn() - '0/0'"
        " FROM pg_stat_statements WHERE query NOT LIKE '%generation%'"
    )
    pids = sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()").split()
    ticks = sum(
        int(field) for pid in pids for field in Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    )
    return [*map(float, counters.split("|")), ticks * 1e6 / os.sysconf("SC_CLK_TCK")]


def load(addresses: list[str], name: str, calls: int) -> None:
    def client(address: str) -> None:
        replica = HTTPConnection(address)
        for _ in range(calls // CLIENTS):
            call(replica, name)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, islice(cycle(addresses), CLIENTS)))
    time.sleep(0.5)  # For the journal's last batch.


def main(root: Path, stack: ExitStack) -> None:
    sql("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    for name, (rest, _) in KINDS.items():
        write_skill(root / "skills" / name, name, rest)
    command = [skillhost, "--state", url, "--trust", "--json"]
    addresses = []
    for _ in range(3):
        serve = [*command, "serve", "--listen", "127.0.0.1:0"]
        server = subprocess.Popen(serve, cwd=root, stdout=subprocess.PIPE)
        stack.enter_context(server)
        stack.callback(server.terminate)
        assert server.stdout
        addresses.append(json.loads(server.stdout.readline())["url"].removeprefix("http://"))

    print(f"{'per call':20} statements    commits  WAL bytes     CPU µs")
    for name in KINDS:
        load(addresses, name, CALLS // 10)
        before = usage()
        load(addresses, name, CALLS)
        costs = ((b - a) / CALLS for a, b in zip(before, usage(), strict=True))
        print(f"{name:20}", *(f"{cost:10.2f}" for cost in costs))

    delays = []
    for version in (f"{major}.0.0" for major in range(1, 21)):
        write_skill(root / "next", "plain", f"version: {version}")
        subprocess.run([*command, "deploy", "next"], cwd=root, check=True, capture_output=True)
        committed = float(sql("SELECT max(at) FROM skillhost.events")) / 1e6
        for replica in map(HTTPConnection, addresses):
            while call(replica, "plain")["version"] != version:
                time.sleep(0.005)
        delays.append(time.time() - committed)
    median, worst = statistics.median(delays), max(delays)
    print(f"from a deploy's commit until all serve it: median {median:.3f} s, worst {worst:.3f} s")


with tempfile.TemporaryDirectory() as temporary, ExitStack() as servers:
    main(Path(temporary), servers)
