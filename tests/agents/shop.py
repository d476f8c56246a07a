"""What the tests ask of the shop's skills, and what they look for afterwards."""

import ast
import inspect
import re
from pathlib import Path

import httpx
from skillhost_client import Client

REFUND = {"order_id": "A1001"}
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
PDF = "JVBERi0xLjQK"


def echo(value):
    return {"steps": [{"op": "echo", "value": value}]}


def restock_and_refund(*orders):
    """Arguments for `wrapper`: an effect of its own, and then refunds that need approval."""
    refunds = [
        {"op": "call", "skill": "refund_order", "arguments": {"order_id": it}, "must": True}
        for it in orders
    ]
    restock = {"op": "count_state", "key": "restocked"}
    return {"steps": [restock, *refunds, {"op": "echo", "value": "done"}]}


def restocked(host):
    """How often `wrapper` has had its effect."""
    rows = host.request("GET", "/v1/calls", query={"skill": "wrapper"})
    return sum(not row.get("repeat_of") and not row.get("resume_of") for row in rows)


def payments(host):
    """The rows of the refunds that ran."""
    rows = host.request("GET", "/v1/calls", query={"skill": "refund_order"})
    return [row for row in rows if row["effect"] == "happened" and not row.get("repeat_of")]


async def run_example(heading, **names):
    """Runs the Python under a heading of the manual, and returns its variables."""
    page = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    source = re.search(rf"^## {heading}$.*?^```python\n(.*?)^```", page, re.M | re.S)[1]
    done = eval(compile(source, heading, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.isawaitable(done):
        await done
    return names


def losing_replies(host, count):
    """A client of `host` that loses its first replies to calls, after the server has acted."""
    left = [None] * count

    def lose(response):
        if response.url.path.endswith("/call") and left:
            left.pop()
            response.read()
            raise httpx.ReadError("the connection was reset")

    http = httpx.Client(event_hooks={"response": [lose]}, trust_env=False, timeout=120)
    return Client(host.url, token=host._token, http=http)
