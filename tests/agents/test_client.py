import json
import os
import pickle
import select
import shutil
import subprocess
import sys
from decimal import Decimal

import pytest
import skillhost_client
from shop import REFUND, losing_replies, run_example
from skillhost_client import (
    ApprovalDenied,
    ApprovalRequired,
    CallError,
    Client,
    ErrorKind,
    RequestError,
    StartError,
    Unreachable,
)


@pytest.mark.anyio
async def test_the_manuals_example_and_its_key_outlast_the_child():
    for _ in range(2):
        names = await run_example("A server or a child process")
        assert names["outcome"].result["status"] == "refunded"
    with pytest.raises(Unreachable):
        Client(names["host"].url).request("POST", "/v1/route")


def test_errors_are_typed(host):
    with pytest.raises(CallError) as unknown:
        host.call("order/status?")
    assert unknown.value.kind == "unknown_skill" and unknown.value.call_id

    with pytest.raises(ApprovalRequired) as required:
        host.call("refund_order", REFUND)
    approval_id = pickle.loads(pickle.dumps(required.value)).approval_id
    assert [it["id"] for it in host.approvals()] == [approval_id]
    host.deny(approval_id, "Zu spät")
    with pytest.raises(ApprovalDenied, match="^approval_denied: .*Zu spät"):
        host.call("refund_order", REFUND)

    with pytest.raises(RequestError, match="^not_found"):
        host.approve(approval_id)
    with pytest.raises(RequestError) as refused:
        Client(host.url, token="").skills()
    assert refused.value.kind == "unauthorized"
    with pytest.raises(Unreachable, match="not as skillhost does"):
        host.request("GET", "/")


def test_the_types_are_the_servers(host):
    schemas = host.request("GET", "/v1/openapi.json")["components"]["schemas"]
    assert sorted(ErrorKind.__args__) == sorted(it["const"] for it in schemas["ErrorKind"]["oneOf"])
    with pytest.raises(ApprovalRequired):
        host.call("refund_order", REFUND, conversation="c")
    for name, reply in {
        "Skill": host.skills()[0],
        "Approval": host.approvals()[0],
        "Route": host.route("where is my parcel"),
        "Rated": host.feedback(0.5, conversation="c"),
    }.items():
        assert getattr(skillhost_client, name).__required_keys__ <= reply.keys()


def test_numbers_are_exact_or_refused(host):
    sent = {"units": 2**64 - 1, "low": -(2**63), "price": Decimal("19.99"), "list": (0.1, None)}
    assert host.call("echo", sent).result == {**sent, "price": 19.99, "list": [0.1, None]}
    for number in [30000000000000000007, Decimal("30000000000000000007"), float("nan")]:
        with pytest.raises(CallError, match="^invalid_arguments"):
            host.call("echo", {"units": number})


def test_a_vendors_own_loop(host):
    assert "order_status" in [it["name"] for it in host.tools("anthropic")]
    use = {"type": "tool_use", "id": "t1", "name": "order_status", "input": REFUND}
    reply = {"role": "assistant", "stop_reason": "tool_use", "content": [use]}
    [result] = host.dispatch("anthropic", reply, user="a&b=ü", idempotency_key="m1")["content"]
    assert json.loads(result["content"])["status"] == "delivered"
    assert host.request("GET", "/v1/calls")[0]["user"] == "a&b=ü"


def test_a_call_with_no_key_is_never_sent_twice(host):
    with pytest.raises(Unreachable):
        losing_replies(host, 1).call("echo")
    assert len(host.request("GET", "/v1/calls")) == 1


def test_a_server_with_a_token_for_the_agent_and_one_for_approvals(tmp_path, monkeypatch):
    config = tmp_path / "tokens.yaml"
    config.write_text("tokens: [{name: bot, env: BOT}, {name: desk, env: DESK, approver: true}]")
    tokens = {"BOT": "b" * 16, "DESK": "d" * 16}
    flags = f"serve --json --listen=0 --trust --skills=skills --config={config} --state={tmp_path}"
    command = [os.environ["SKILLHOST_BIN"], *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | tokens) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            monkeypatch.setenv("SKILLHOST_TOKEN", tokens["BOT"] + "\r\n")
            with pytest.raises(ApprovalRequired) as required:
                Client(url + "/").call("refund_order", REFUND)
            with pytest.raises(RequestError, match="^forbidden"):
                Client(url).approve(required.value.approval_id)
            host = Client(url, approver_token=tokens["DESK"])
            host.approve(required.value.approval_id)
            assert host.call("refund_order", REFUND).result["status"] == "refunded"
        finally:
            server.terminate()


def test_a_child_that_cannot_start_says_why(tmp_path):
    (tmp_path / "skillhost.yaml").write_text("grnats: {}")
    with pytest.raises(StartError, match="(?s)exited with 2.*grnats"):
        Client.start(cwd=tmp_path)
    with pytest.raises(StartError, match="`./absent` is not a program"):
        Client.start(binary="./absent")


def test_the_binary_is_found_by_rank(tmp_path, monkeypatch):
    for name in ["argument", "variable", "scripts", "path"]:
        program = tmp_path / name / "skillhost"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\necho I am {name} >&2")
        program.chmod(0o755)
    monkeypatch.setenv("SKILLHOST_BIN", str(tmp_path / "variable/skillhost"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path / "scripts"))

    def finds(name, **options):
        with pytest.raises(StartError, match=f"I am {name}"):
            Client.start(**options)

    finds("argument", binary=os.path.relpath(tmp_path / "argument/skillhost"), cwd=tmp_path)
    finds("variable")
    monkeypatch.delenv("SKILLHOST_BIN")
    finds("scripts")
    shutil.rmtree(tmp_path / "scripts")
    finds("path")


PARENT = """
import os, sys
from skillhost_client import Client
host = Client.start(skills=["skills"], state=sys.argv[1])
if os.fork() == 0:
    sys.exit()
os.wait()
host.call("echo")
print(open(f"/proc/self/task/{os.getpid()}/children").read(), flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("end", [lambda it: it.kill(), lambda it: it.stdin.close()])
def test_the_child_outlasts_a_fork_and_ends_with_its_parent(tmp_path, end):
    env = os.environ | {"PYTHONPATH": os.path.dirname(skillhost_client.__path__[0])}
    state, pipes = tmp_path / "my state", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-Bc", PARENT, state], env=env, **pipes) as parent:
        child = os.pidfd_open(int(parent.stdout.readline()))
        end(parent)
        assert select.select([child], [], [], 60)[0]
    with Client.start(state=state) as host:
        assert len(host.request("GET", "/v1/calls")) == 1
