import pytest
from skillhost import HostError, Response
from skillhost.testing import FakeContext


def test_state_is_json_and_a_users_needs_a_user():
    context = FakeContext(state={"a/1": 1, "b": 2})
    assert context.state.update("a/1", lambda n: n + 1) == 2
    context.state.set("a/2", (1, 2))
    context.state.delete("b")
    assert (context.state.get("a/2"), context.state.get("b", 0)) == ([1, 2], 0)
    assert context.state.keys("a/") == ["a/1", "a/2"]
    assert FakeContext(user="ada", state={"b": 2}).user_state.keys() == []
    with pytest.raises(HostError, match="no_user"):
        context.user_state.get("b")


def test_mocks_answer_and_requests_are_kept():
    reply = Response(404, "退".encode("gbk"), {"content-type": "text/plain; charset=GBK"})
    context = FakeContext(http=lambda _: reply, skills={"double": lambda given: given["n"] * 2})
    assert context.http.get("https://a.test/?x=1", query={"q": "é &", "no": None}).text == "退"
    assert context.requests[0].url == "https://a.test/?x=1&q=%C3%A9+%26"
    assert context.call("double", {"n": 2}) == 4
    with pytest.raises(HostError, match="404"):
        reply.raise_for_status()


def test_a_mock_can_lose_the_answer() -> None:
    def lose(_request: object) -> Response:
        raise HostError("outcome_unknown", "the connection dropped")

    context = FakeContext(http=lose)
    with pytest.raises(HostError) as caught:
        context.http.post("https://a.test/pay")
    assert (caught.value.kind, len(context.requests)) == ("outcome_unknown", 1)


def test_a_request_without_a_mock_fails():
    with pytest.raises(AssertionError, match="no mock for GET"):
        FakeContext().http.get("https://a.test/")
    with pytest.raises(AssertionError, match="no mock for the skill"):
        FakeContext().call("double")
