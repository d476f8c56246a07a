"""`@tool` and `@skill`: from annotations to schemas, and from JSON to the annotated types."""

import subprocess
import sys

import pytest
from conftest import SDK
from skillhost import SkillError
from skillhost._docstring import parse

TYPES = """
from __future__ import annotations
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import *
from uuid import UUID
from annotated_types import Gt, Len
from pydantic import BaseModel, Field, SecretStr
from skillhost import Context, Sensitive, skill, tool

class Unit(Enum):
    C = "c"

@dataclass
class Cat:
    name: str

@dataclass
class Dog:
    name: str
    tricks: int = 0

@dataclass
class Tree:
    below: list[Tree] = field(default_factory=list)

class Stay(TypedDict):
    day: date
    note: NotRequired[str]

class User(BaseModel):
    age: int = Field(ge=0)
"""
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
CAT = {"type": "object", "properties": {"name": TEXT}, "required": ["name"]}
DAY = {"type": "string", "format": "date"}
ID = "12345678-1234-5678-1234-567812345678"


@pytest.mark.parametrize(
    ("kind", "schema"),
    [
        ("int | None", {"anyOf": [WHOLE, {"type": "null"}]}),
        ("Any", {}),
        ("Annotated[str, 'A city.']", TEXT | {"description": "A city."}),
        ("Annotated[str, Sensitive]", TEXT | {"x-sensitive": True}),
        ("Annotated[int, Gt(0)]", WHOLE | {"exclusiveMinimum": 0}),
        ("Annotated[str, Len(1, 3)]", TEXT | {"minLength": 1, "maxLength": 3}),
        ("Annotated[int, Field(le=5), 'Few.']", WHOLE | {"maximum": 5, "description": "Few."}),
        ("Annotated[int, Field(le=5), Sensitive]", WHOLE | {"maximum": 5, "x-sensitive": True}),
        ("SecretStr", TEXT | {"format": "password", "writeOnly": True, "x-sensitive": True}),
        ("Literal[True]", {"type": "boolean", "enum": [True]}),
        ("Unit", TEXT | {"enum": ["c"]}),
        ("datetime", TEXT | {"format": "iso-date-time"}),
        ("set[int]", {"type": "array", "items": WHOLE, "uniqueItems": True}),
        ("tuple[Cat, ...]", {"type": "array", "items": CAT}),
        ("dict[str, Cat]", {"type": "object", "additionalProperties": CAT}),
        ("Stay", {"type": "object", "properties": {"day": DAY, "note": TEXT}, "required": ["day"]}),
    ],
)
def test_a_type_has_its_schema(load, kind, schema):
    skill = load(f"{TYPES}\n@tool\ndef f(it: {kind}): 'F.'")
    assert skill.properties("f") == {"it": schema}


ARRIVALS = [
    ("Cat | Dog", {"name": "a"}, "Cat(name='a')"),
    ("Cat | Dog", {"name": "a", "tricks": 2.0}, "Dog(name='a', tricks=2)"),
    ("Cat | list[Cat] | None", [{"name": "a"}], "[Cat(name='a')]"),
    ("int | date", "2030-01-02", "datetime.date(2030, 1, 2)"),
    ("date | str", "2030-01-02", "'2030-01-02'"),
    ("tuple[Cat, ...]", [{"name": "a"}], "(Cat(name='a'),)"),
    ("tuple[Unit, UUID]", ["c", ID], f"(<Unit.C: 'c'>, UUID('{ID}'))"),
    ("Annotated[Cat, 'A cat.']", {"name": "a"}, "Cat(name='a')"),
    ("frozenset[Decimal]", [1.1], "frozenset({Decimal('1.1')})"),
    ("Tree", {"below": [{}]}, "Tree(below=[Tree(below=[])])"),
    ("Stay", {"day": "2030-01-02"}, "{'day': datetime.date(2030, 1, 2)}"),
    ("list[User]", [{"age": 3}], "[User(age=3)]"),
]


@pytest.mark.parametrize(("kind", "sent", "arrived"), ARRIVALS)
def test_a_tools_argument_arrives_as_its_type(load, kind, sent, arrived):
    assert load(f"{TYPES}\n@tool\ndef f(it: {kind}): return repr(it)")("f", it=sent) == arrived


@pytest.mark.parametrize(("kind", "sent", "arrived"), ARRIVALS)
def test_so_does_a_handlers(load, kind, sent, arrived):
    source = f"@dataclass\nclass P: it: {kind}\n@skill\ndef run(c, p: P): return repr(p.it)"
    skill = load(TYPES + source)
    assert (skill.tools, skill("any", it=sent)) == (None, arrived)


def test_one_handler_can_serve_a_set_that_is_written_by_hand(load):
    assert load(f"{TYPES}\n@skill\nasync def run(c, p): return c.tool")("negate") == "negate"


def test_a_signature_gives_the_whole_tool(load):
    skill = load(
        TYPES
        + '''
@tool(name="book")
async def reserve(context: Context, cat: Cat, /, nights: float = 1, *, unit: Unit = Unit.C) -> Tree:
    """Book a stay.

    Args:
        nights: How long.
    """
    context.log.info(f"{cat.name} {nights!r}")
    return Tree([Tree()])
'''
    )
    book = skill.tools["book"]
    assert book["description"] == "Book a stay."
    assert book["parameters"] == {
        "type": "object",
        "properties": {
            "cat": CAT,
            "nights": {"type": "number", "default": 1, "description": "How long."},
            "unit": {"type": "string", "enum": ["c"], "default": "c"},
        },
        "required": ["cat"],
        "additionalProperties": False,
    }
    below = book["returns"]["properties"]["below"]["items"]
    assert (below, list(book["returns"]["$defs"])) == ({"$ref": "#/$defs/Tree"}, ["Tree"])
    assert skill("book", cat={"name": "Tom"}, nights=2) == {"below": [{"below": []}]}
    assert skill.context.logs == [("info", "Tom 2.0")]


@pytest.mark.parametrize(
    "docstring",
    [
        "Add.\n\nArgs:\n    a (int): One\n        number.\n    b: Two: 2.\n\nReturns:\n    Sum.",
        "Add.\n\nArgs:\n- a: One\n  number.\n- b: Two: 2.",
        "Add.\n\nParameters\n----------\na : int\n    One\n    number.\nb\n    Two: 2.\n\n"
        "Returns\n-------\nint",
        "Add.\n\n:param int a: One\n    number.\n:type a: int\n:param b: Two: 2.\n:returns: Sum.",
    ],
)
def test_every_style_of_docstring(docstring):
    assert parse(docstring) == ("Add.", {"a": "One\nnumber.", "b": "Two: 2."})


def test_prose_after_the_arguments_is_kept():
    assert parse("Add.\n\nArgs:\n    a: One.\n\nNever twice.")[0] == "Add.\n\nNever twice."


def test_a_bad_argument_is_named_and_not_quoted(load):
    skill = load(f"{TYPES}\n@tool\ndef f(user: User): 'F.'\n@tool\ndef g(at: datetime): 'G.'")
    with pytest.raises(SkillError, match="user.age: Input should be greater") as caught:
        skill("f", user={"age": -77})
    assert "77" not in str(caught.value)
    with pytest.raises(SkillError, match="not valid. at: "):
        skill("g", at="soon")


def test_defaults_that_the_host_must_not_fill_in_are_left_out(load):
    skill = load(
        TYPES
        + """
class Changes(BaseModel):
    active: bool = True

@tool
def f(changes: Changes, key: SecretStr = SecretStr("k"), most: float = Field(float("inf"))):
    return [changes.model_dump(exclude_unset=True), key.get_secret_value(), most > 1e99]
"""
    )
    properties = skill.properties("f")
    assert "default" not in properties["key"] | properties["changes"]["properties"]["active"]
    assert skill("f", changes={}) == [{}, "k", True]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "offers nothing"),
        ("@tool\ndef f(*names: str): ...", r"handler.py:\d+: f cannot be a tool: .*\*names"),
        ("@tool\ndef f(it: Missing): ...", "name `Missing`"),
        ("class C: ...\n@tool\ndef f(it: C): ...", "f cannot be a tool"),
        ("@tool\ndef f(): ...\n@tool(name='f')\ndef g(): ...", r":\d+ and .*:\d+ both make"),
        ("@tool\ndef f(): ...\n@skill\ndef run(c, p): ...", "has both"),
    ],
)
def test_what_cannot_be_served_stops_the_build(load, source, message):
    with pytest.raises(SystemExit, match=message):
        load(TYPES + source)


def test_tools_need_no_package_at_all(tmp_path):
    (tmp_path / "handler.py").write_text(
        "from skillhost import tool\n@tool\ndef add(a: int, b: list[int]) -> int: return a + sum(b)"
    )
    script = (
        f"import sys; sys.path[:0] = {[str(it) for it in (tmp_path, SDK, SDK / 'runtime')]}\n"
        "import skillhost_tools; from skillhost.testing import FakeContext\n"
        "print(skillhost_tools.load().run('add', FakeContext(), {'a': 1, 'b': [2]}))"
    )
    assert subprocess.check_output([sys.executable, "-BS", "-c", script], text=True) == "3\n"
