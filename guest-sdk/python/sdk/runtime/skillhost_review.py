"""Reads a toolset's source for what would go wrong only in a call."""

import ast
import re
import sys
from collections.abc import Iterator

from skillhost._registry import registry

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CONTAINERS = (ast.List, ast.Dict, ast.Set)
_CHANGES = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
# What each stand-in for a context lacks. The SDK's own `Context` has none of these names.
_LACKING = {
    "Context": {
        *("sample", "sample_step", "elicit", "elicit_url", "list_roots", "session"),
        *("read_resource", "list_resources", "get_prompt", "list_prompts"),
        *("get_state", "set_state", "delete_state", "enable_components", "disable_components"),
        *("send_notification", "send_tool_list_changed", "get_http_request"),
    },
    "RunContextWrapper": {"context", "usage"},
    "ToolContext": {"context", "usage"},
}


class Review:
    def __init__(self, sources: dict[str, bytes]) -> None:
        self._trees = {file: ast.parse(source) for file, source in sources.items()}
        words = (b"exclude_unset", b"fields_set")
        self.tracks_unset_fields = any(word in it for it in sources.values() for word in words)

    def warnings(self) -> Iterator[str]:
        for file, tree in self._trees.items():
            for line, message in sorted([*_lacking(tree), *_forgotten(tree), *_set_by_main(tree)]):
                yield f"{registry.place(file, line)}: {message}"

    def computed_defaults(self) -> set[str]:
        """The names of the parameters and fields whose default is not written out."""
        nodes = [node for tree in self._trees.values() for node in ast.walk(tree)]
        classes = (node for node in nodes if isinstance(node, ast.ClassDef))
        enums = {it.name for it in classes if any("Enum" in ast.unparse(base) for base in it.bases)}
        names = set()
        for name, annotation, default in (it for node in nodes for it in _defaults(node)):
            notes = ast.walk(annotation) if annotation else ()
            given = [
                it.value for it in notes if isinstance(it, ast.keyword) and it.arg == "default"
            ]
            if not all(_is_literal(it, enums) for it in [*given, default] if it):
                parts = [part for it in (annotation, default) if it for part in ast.walk(it)]
                aliases = (
                    it.value
                    for it in parts
                    if isinstance(it, ast.keyword) and "alias" in (it.arg or "")
                )
                names |= {name, *(str(it.value) for it in aliases if isinstance(it, ast.Constant))}
        return names


def _defaults(node: ast.AST) -> Iterator[tuple[str, ast.expr | None, ast.expr | None]]:
    if isinstance(node, ast.arguments):
        positional = node.posonlyargs + node.args
        padded = [None] * (len(positional) - len(node.defaults)) + node.defaults
        for it, default in zip(
            positional + node.kwonlyargs, padded + node.kw_defaults, strict=True
        ):
            yield it.arg, it.annotation, default
    elif isinstance(node, ast.ClassDef):
        for field in node.body:
            if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
                yield field.target.id, field.annotation, field.value
    elif isinstance(node, ast.Dict):
        # A schema that is written by hand.
        for key, value in zip(node.keys, node.values, strict=True):
            if isinstance(key, ast.Constant) and isinstance(value, ast.Dict):
                for keyword, default in zip(value.keys, value.values, strict=True):
                    if isinstance(keyword, ast.Constant) and keyword.value == "default":
                        yield str(key.value), None, default


def _is_literal(node: ast.expr, enums: set[str]) -> bool:
    if isinstance(node, ast.Call) and ast.unparse(node.func).lower().endswith("field"):
        given = node.args[:1] + [it.value for it in node.keywords if it.arg in ("default", None)]
        return all(_is_literal(it, enums) for it in given)
    if isinstance(node, ast.Attribute):
        return ast.unparse(node.value) in enums
    return not any(isinstance(it, ast.Name) for it in ast.walk(node))


def _lacking(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for function in (node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)):
        lacking = dict(_contexts(function))
        for node in ast.walk(function) if lacking else ():
            match node:
                case ast.Attribute(value=ast.Name(id=name)) if node.attr in lacking.get(name, ()):
                    used = f"{name}.{node.attr}"
                    yield node.lineno, f"{used} is not supported, so {function.name} fails here"


def _contexts(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[tuple[str, set[str]]]:
    """The variables that hold a framework's context, and what each lacks."""
    for parameter in ast.walk(function.args):
        if isinstance(parameter, ast.arg) and parameter.annotation:
            words = re.findall(r"\w+", ast.unparse(parameter.annotation))
            yield from ((parameter.arg, _LACKING[word]) for word in words if word in _LACKING)
    for name, value in _assigned(function.body):
        if isinstance(value, ast.Call) and ast.unparse(value.func).endswith("get_context"):
            yield name, _LACKING["Context"]


def _forgotten(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """A server keeps its globals from one call to the next, and a skill does not."""
    containers = {name for name, value in _assigned(tree.body) if isinstance(value, _CONTAINERS)}
    calls = (it.value for it in tree.body if isinstance(it, ast.Expr))
    at_import = {ast.unparse(it.func) for it in calls if isinstance(it, ast.Call)}
    first: dict[str, int] = {}
    for function in ast.walk(tree):
        if not isinstance(function, _FUNCTIONS) or function.name in at_import:
            continue
        # Elsewhere, a plain assignment is nearly always to a cache.
        is_tool = any("tool" in ast.unparse(it) for it in function.decorator_list)
        nodes = list(ast.walk(function))
        shared = {name for it in nodes if isinstance(it, ast.Global) for name in it.names}
        local = {
            it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)
        }
        local |= {it.arg for it in nodes if isinstance(it, ast.arg)}
        for node in nodes:
            match node:
                case ast.AugAssign(target=ast.Name(id=name)) if name in shared:
                    first.setdefault(name, node.lineno)
                case ast.Name(id=name, ctx=ast.Store()) if name in shared and is_tool:
                    first.setdefault(name, node.lineno)
                case (
                    ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del())
                    | ast.Attribute(value=ast.Name(id=name))
                ) if name in containers - (local - shared):
                    if isinstance(node, ast.Subscript) or node.attr in _CHANGES:
                        first.setdefault(name, node.lineno)
    for name, line in first.items():
        yield (
            line,
            f"a change to `{name}` lasts for one call; keep what must last in `context.state`",
        )


def _set_by_main(tree: ast.Module) -> Iterator[tuple[int, str]]:
    if registry.owns(vars(sys.modules.get("__main__", sys)).get("__file__")):
        return
    guards = (
        it for it in tree.body if isinstance(it, ast.If) and "__main__" in ast.unparse(it.test)
    )
    assigned = {name: value.lineno for guard in guards for name, value in _assigned(guard.body)}
    for function in (node for node in tree.body if isinstance(node, _FUNCTIONS)):
        names = [it for it in ast.walk(function) if isinstance(it, ast.Name)]
        local = {it.id for it in names if isinstance(it.ctx, ast.Store)}
        local |= {it.arg for it in ast.walk(function) if isinstance(it, ast.arg)}
        for name in sorted({it.id for it in names} & assigned.keys() - local):
            yield assigned.pop(name), f"`{name}` is set under `__main__`, which does not run"


def _assigned(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for statement in body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                yield name, value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                yield name, value
