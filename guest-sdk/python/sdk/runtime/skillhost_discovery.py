"""Finds the tools in a skill's source."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import skillhost_modules
import standins
from skillhost._registry import Unfit, registry
from skillhost._tool import Tool, finished

# What `fastmcp run` and packages' entry points usually name.
_STARTERS = ("create_server", "create_app", "create_mcp_server", "main", "serve")


def tools() -> dict[str, Tool]:
    """Runs the skill's own modules afresh."""
    skillhost_modules.forget()
    registry.clear()
    registry.importing = True
    try:
        handler = import_module("handler")
        found = _marked()
        if not found and not registry.handlers:
            for module in registry.modules or [handler]:
                found += _started(module) if standins.serves_mcp() else _functions(module)
    finally:
        registry.importing = False
    if not found and not registry.handlers:
        raise Unfit("handler.py offers nothing: mark functions with @tool, or one with @skill")
    return _by_name(found)


def describe(tools: dict[str, Tool]) -> dict[str, dict[str, Any]]:
    described, faults = {}, []
    for name, tool in tools.items():
        try:
            tool.prepare()
            described[name] = tool.describe()
        except (TypeError, NameError, RuntimeError) as error:
            faults.append(f"{tool.place}: {name} cannot be a tool: {_first_line(error)}")
            continue
        if not described[name]["description"]:
            described[name]["description"] = name.replace("_", " ").strip().capitalize() or name
            registry.warn(f"{name} has no docstring, and models choose tools by it", tool.place)
    if faults:
        raise Unfit("\n".join(faults))
    return described


def _marked() -> list[Tool]:
    return [tool for supply in list(registry.suppliers) for tool in supply()]


def _started(module: ModuleType) -> list[Tool]:
    """Some servers make their tools only as they start."""
    starters: list[Any] = [vars(module).get(name) for name in _STARTERS]
    with skillhost_modules.as_program(module) as run_as_main:
        run_as_main()
        for start in filter(_needs_no_arguments, starters):
            if _marked():
                break
            finished(start())
    return _marked()


def _needs_no_arguments(function: Any) -> bool:
    try:
        return inspect.signature(function).bind() is not None
    except (TypeError, ValueError):
        return False


def _functions(module: ModuleType) -> Iterator[Tool]:
    """A file that marks nothing offers its public functions."""
    listed = getattr(module, "__all__", None)
    for name in vars(module) if listed is None else listed:
        function = getattr(module, name)
        if not inspect.isfunction(inspect.unwrap(function)):
            continue
        tool = Tool(function, name)
        if listed is not None:
            yield tool
        elif function.__module__ == module.__name__ and not name.startswith("_") and name != "main":
            try:
                tool.prepare()
            except (TypeError, NameError, RuntimeError) as error:
                registry.warn(f"{name} is left out: {_first_line(error)}", tool.place)
            else:
                yield tool


def _by_name(found: list[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in found:
        name = re.sub(r"^(?=[\d-])|[^A-Za-z0-9_-]", "_", tool.name)
        if len(name) > 64 or not name.strip("_"):
            raise Unfit(
                f"{tool.place}: name {tool.name} with up to 64 ASCII letters, digits and `_`"
            )
        if name != tool.name:
            registry.warn(f"models take no tool named {tool.name!r}, so it is {name}", tool.place)
        earlier = named.setdefault(name, tool)
        # One function may be marked for several frameworks.
        if earlier.function != tool.function:
            raise Unfit(f"{earlier.place} and {tool.place} both make a tool named {name}")
    return named


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(" Set `arbitrary_types_allowed")[0]
