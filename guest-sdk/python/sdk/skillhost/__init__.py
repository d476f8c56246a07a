"""Write a skill as typed functions.

@tool
def greet(name: str) -> Greeting: ...

Or, with the schemas in the manifest, as one function:

@skill
def run(context: Context, params: Params) -> Greeting: ...
"""

from ._content import Audio, Block, Content, File, Image, Text
from ._context import Context, Log
from ._errors import HostError, SkillError
from ._handler import skill
from ._http import Http, Request, Response
from ._state import State
from ._tool import tool, tools_from
from ._types import Sensitive

__all__ = [
    "Audio",
    "Block",
    "Content",
    "Context",
    "File",
    "HostError",
    "Http",
    "Image",
    "Log",
    "Request",
    "Response",
    "Sensitive",
    "SkillError",
    "State",
    "Text",
    "skill",
    "tool",
    "tools_from",
]
