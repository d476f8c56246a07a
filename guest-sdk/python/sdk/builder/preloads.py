"""Which of the SDK's large packages a skill gets in its runtime, rather than import them itself.

They then take no time in a rebuild, and no room of the skill's own. Their imports have no effect
that a skill could tell from its own.
"""

import re
from pathlib import Path, PurePosixPath

from builder.archives import Files
from builder.packages import Packages

# It imports these only as they are first named.
PYDANTIC = [
    "pydantic.fields",
    "pydantic.functional_validators",
    "pydantic.json_schema",
    "pydantic.main",
    "pydantic.type_adapter",
    "pydantic.types",
    "standins.server",
]
# What the stand-in for each framework imports.
IMPLIED = {
    "agents": ["pydantic"],
    "fastmcp": ["asyncio", "pydantic"],
    "langchain": ["pydantic"],
    "langchain_core": ["pydantic"],
    "mcp": ["asyncio", "pydantic"],
}


def choose(source: Files, installed: Packages) -> list[str]:
    if _top_level(*installed.folders) & {_module(name) for name in source}:
        # One of its own modules would have been found first.
        return []
    code = b"\n".join(data for name, data in source.items() if name.endswith(".py"))
    found = {it.decode() for it in re.findall(rb"^(?:from|import) (\w+)", code, re.MULTILINE)}
    names = found & {"asyncio", "httpx", "pydantic", "requests"}
    names |= {name for it in found for name in IMPLIED.get(it, ())}
    names |= {"asyncio"} if b"async def" in code else set()
    # Only pydantic 2 has a core, and these modules.
    uses_pydantic = "pydantic" in names and installed.native
    return sorted(names - {"pydantic"}) + (PYDANTIC if uses_pydantic else [])


def _top_level(*folders: Path) -> set[str]:
    return {_module(entry.name) for folder in folders for entry in folder.iterdir()}


def _module(path: str) -> str:
    return PurePosixPath(path).parts[0].removesuffix(".py")
