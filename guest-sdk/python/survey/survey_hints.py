"""What the text of a file of tools suggests for its manifest and its tests."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from survey_source import Source

_ORIGIN = re.compile(r"(https?://)(?:[^/\s@]*@)?([a-z0-9.-]*[a-z0-9](?::\d+)?)(?:[/?#]\S*)?", re.I)
_SECRET = re.compile(r"(^|_)(API)?(KEY|TOKEN|SECRET|PASSWORD|PASS|PAT|CREDENTIALS?)$", re.I)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FILE_CALLS = re.compile(
    r"(open|.*\.(read_text|read_bytes|write_text|write_bytes|listdir|scandir|makedirs|mkdir|r?glob"
    r"|iterdir|FileHandler)|os\.walk|sqlite3\.connect)"
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SERVERS = ("FastMCP", "MCPServer", "Server")
_DECORATORS = ("tool", "function_tool")
_MARKS = (*_DECORATORS, *_SERVERS, "BaseTool", "StructuredTool", "Tool", "FunctionTool")
_RENAMING = {"mount", "import_server", "remove_tool", "disable", "enable"}


def description(source: Source) -> str | None:
    """The first paragraph of the server's instructions, or else of the file's docstring."""
    texts = []
    for call in _calls(source):
        if _last_name(call.func) in _SERVERS:
            given = [it.value for it in call.keywords if it.arg in ("instructions", "description")]
            texts += [it.value for it in given + call.args[1:2] if _is_text(it)]
    texts.append(ast.get_docstring(source.trees[source.file]) or "")
    return " ".join(inspect.cleandoc(str(texts[0])).split("\n\n")[0].split()) or None


def tools(source: Source) -> list[str]:
    """Those whose names can be told without running the file."""
    tree = source.trees[source.file]
    if {_last_name(it.func) for it in _calls(source)} & _RENAMING:
        return []
    # One that is marked within a function exists only if that is called, as it nearly always is.
    everywhere = (it for it in source.nodes() if isinstance(it, _FUNCTIONS))
    found = [*_marked(_functions(tree)), *_made(source)] or list(_marked(everywhere))
    if not found and not any(_last_name(it) in _MARKS for it in source.nodes()):
        found = [it.name for it in _functions(tree) if _is_offered(it, tree)]
    valid = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
    return [name for name in dict.fromkeys(found) if valid.fullmatch(name)]


def permissions(source: Source) -> dict[str, list[str]]:
    docstrings = {id(it.value) for it in source.nodes() if isinstance(it, ast.Expr)}
    texts = [str(it.value) for it in source.nodes() if _is_text(it) and id(it) not in docstrings]
    origins = (found[1] + found[2] for text in texts if (found := _ORIGIN.fullmatch(text)))
    variables = [it for it in dict.fromkeys(_variables(source)) if _VARIABLE.fullmatch(it)]
    return {
        "origins": list(dict.fromkeys(origin.lower() for origin in origins)),
        "variables": [it for it in variables if not _SECRET.search(it)],
        "secrets": [it for it in variables if _SECRET.search(it)],
        "file_uses": list(dict.fromkeys(_file_uses(source))),
    }


def _marked(functions: Iterable[ast.FunctionDef | ast.AsyncFunctionDef]) -> Iterator[str]:
    for function in functions:
        for mark in [it for it in function.decorator_list if _last_name(it) in _DECORATORS][:1]:
            options = {it.arg: it.value for it in getattr(mark, "keywords", ())}
            named = [*getattr(mark, "args", ()), options.get("name"), options.get("name_override")]
            name = next(filter(None, named), ast.Constant(function.name))
            if _is_text(name) and not options.keys() & {"enabled", "is_enabled", None}:
                yield str(name.value)


def _made(source: Source) -> Iterator[str]:
    for call in _calls(source):
        options = {it.arg: it.value for it in call.keywords}
        function = options.get("func") or next(iter(call.args), None)
        if _last_name(call) in ("Tool", "StructuredTool", "from_function", "add_tool"):
            if isinstance(function, ast.Name) or options.keys() & {"inputSchema", "input_schema"}:
                if _is_text(name := options.get("name")):
                    yield str(name.value)


def _variables(source: Source) -> Iterator[str]:
    for node in source.nodes():
        match node:
            case ast.Call(func=reader, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(reader).endswith(("getenv", "environ.get", "environ.setdefault")):
                    yield name
            case ast.Subscript(value=reader, slice=ast.Constant(value=str(name)), ctx=ast.Load()):
                if _last_name(reader) == "environ":
                    yield name
            case ast.ClassDef(bases=bases) if any(_last_name(it) == "BaseSettings" for it in bases):
                prefix = re.search(r"env_prefix'? ?[=:] ?'(\w*)'", ast.unparse(node))
                fields = (
                    _last_name(it.target) for it in node.body if isinstance(it, ast.AnnAssign)
                )
                start = prefix[1] if prefix else ""
                yield from (f"{start}{it}".upper() for it in fields if it != "model_config")


def _file_uses(source: Source) -> Iterator[str]:
    for file, tree in source.trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and _FILE_CALLS.fullmatch(ast.unparse(node.func)):
                yield f"{file.relative_to(source.root).as_posix()}:{node.lineno}"


def _is_offered(function: ast.FunctionDef | ast.AsyncFunctionDef, tree: ast.Module) -> bool:
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and _last_name(statement.targets[0]) == "__all__":
            return any(_is_text(it) and it.value == function.name for it in ast.walk(statement))
    # One that takes or returns anything else may have no schema, and be left out.
    plain = {"str", "int", "float", "bool", "list", "dict", "Optional", "Any", "Literal"}
    kinds = [it.annotation for it in ast.walk(function.args) if isinstance(it, ast.arg)]
    names = (it for kind in (*kinds, function.returns) if kind for it in ast.walk(kind))
    return (
        not (function.name.startswith("_") or function.name == "main")
        and not (function.args.vararg or function.decorator_list)
        and all(it.id in plain for it in names if isinstance(it, ast.Name))
    )


def _functions(tree: ast.Module) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    return [it for it in tree.body if isinstance(it, _FUNCTIONS)]


def _calls(source: Source) -> Iterator[ast.Call]:
    return (node for node in source.nodes() if isinstance(node, ast.Call))


def _last_name(node: ast.AST) -> str | None:
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", None)


def _is_text(node: object) -> TypeGuard[ast.Constant]:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)
