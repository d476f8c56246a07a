"""Write a skillhost handler as one typed function.

@skill
def run(context: Context, params: Params) -> Greeting: ...
"""

from ._context import Context, Log
from ._errors import HostError, SkillError
from ._handler import skill
from ._http import Http, Request, Response
from ._state import State

__all__ = [
    "Context",
    "HostError",
    "Http",
    "Log",
    "Request",
    "Response",
    "SkillError",
    "State",
    "skill",
]
