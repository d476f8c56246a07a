from handler import Params, run
from skillhost.testing import FakeContext


def test_greets_by_name():
    assert run(FakeContext(), Params(name="Ada")) == {"greeting": "Hello, Ada!"}
