"""A file, and the modules beside it that it imports."""

import ast
import platform
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

# These always mean the framework, though a server's own file or folder is often so named.
_FRAMEWORKS = ("mcp", "fastmcp")
_OF_A_PACKAGE = ("importlib.metadata", "importlib.resources")


class Source:
    def __init__(self, file: Path) -> None:
        self.file = file.parent.resolve() / file.name
        self.root = _root(self.file)
        self.module = ".".join(self.file.relative_to(self.root).with_suffix("").parts)
        self.module = self.module.removesuffix(".__init__")
        self.trees: dict[Path, ast.Module] = {}
        self.packages: dict[str, bool] = {}
        """The third-party modules that are imported, and whether each is indispensable."""
        top = self.module.partition(".")[0]
        if top in (*_FRAMEWORKS, "skillhost", *sys.stdlib_module_names) or "." in file.stem:
            sys.exit(f"{file} could not be imported as `{self.module}`; rename it")
        if file.name.startswith(("test_", ".")) or file.name == "conftest.py":
            sys.exit(f"a build would leave {file.name} out, as a test or a hidden file; rename it")
        self._add(self.file)

    def nodes(self) -> Iterator[ast.AST]:
        return (node for tree in self.trees.values() for node in ast.walk(tree))

    def in_project(self, module: str) -> Path | None:
        """Where a module lies that is found only through the project's own path."""
        for above in self.root.parents[:3]:
            if any((above / it).exists() for it in (".git", "pyproject.toml", "requirements.txt")):
                return next(filter(_is_module, (above / module, above / "src" / module)), None)
        return None

    def _add(self, file: Path) -> None:
        if file in self.trees:
            return
        tree = self.trees[file] = _parse(file)
        for folder in file.relative_to(self.root).parents[:-1]:
            self._add_module(self.root / folder)
        for node, needed in _imports(tree, needed=True):
            for base, name in _targets(node, file, self.root):
                top = name.partition(".")[0]
                relative = isinstance(node, ast.ImportFrom) and node.level > 0
                if not relative and top in (*_FRAMEWORKS, *sys.stdlib_module_names):
                    continue
                if not self._add_module(base.joinpath(*name.split("."))) and not relative:
                    if not _is_module(base / top):
                        self.packages[name] = self.packages.get(name, False) or needed

    def _add_module(self, path: Path) -> bool:
        for file in (path / "__init__.py", path.with_name(f"{path.name}.py")):
            if file.is_file() and file.is_relative_to(self.root):
                self._add(file)
                return True
        return False


def _is_module(path: Path) -> bool:
    return path.with_name(f"{path.name}.py").is_file() or any(path.glob("*.py"))


def _root(file: Path) -> Path:
    """The folder that must be on Python's path for the file's imports to work."""
    imports = [node for node, _ in _imports(_parse(file), needed=True)]
    levels = [node.level for node in imports if isinstance(node, ast.ImportFrom)]
    names = [
        name
        for node in imports
        if not getattr(node, "level", 0)
        for _, name in _targets(node, file, file)
    ]
    tops = {name.partition(".")[0] for name in names} - {*_FRAMEWORKS, *sys.stdlib_module_names}
    # One that asks for its package's version or files needs that package.
    asks = file.with_name("__init__.py").exists() and any(
        it.startswith(_OF_A_PACKAGE) for it in names
    )
    depth = max([file.stem == "__init__", asks, *levels])
    for above, folder in enumerate(file.parents[:4], 1):
        spelled = (
            folder.parent.joinpath(*name.split("."))
            for name in names
            if name.startswith(f"{folder.name}.")
        )
        if folder.name in tops and not _is_module(file.parent / folder.name):
            if any(map(_is_module, spelled)):
                depth = max(depth, above)
    # A module that it imports may reach further up.
    while depth and (file.parents[depth] / "__init__.py").is_file():
        depth += 1
    return file.parents[min(depth, len(file.parents) - 1)]


def _parse(file: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        line, message = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        sys.exit(
            f"{file}:{line}: {message}\nIf that is newer syntax than Python "
            f"{platform.python_version()} knows, use a newer one: install skillhost's wheel "
            "for it, or else put it first on the PATH as `python3`."
        )


def _imports(
    node: ast.AST, *, needed: bool, late: bool = False
) -> Iterator[tuple[ast.Import | ast.ImportFrom, bool]]:
    """Each import, and whether the tools cannot load without it."""
    test = ast.unparse(node.test) if isinstance(node, ast.If) else ""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node, needed
    if "__main__" in test or isinstance(node, ast.Try) and _copes(node, late=late):
        needed = False
    late = late or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in (
        getattr(node, "orelse", ()) if "TYPE_CHECKING" in test else ast.iter_child_nodes(node)
    ):
        yield from _imports(child, needed=needed, late=late)


def _copes(attempt: ast.Try, *, late: bool) -> bool:
    """Whether the file loads without a package that it tries to import."""
    for handler in attempt.handlers:
        caught, done = ast.unparse(handler.type or ast.Pass()), ast.unparse(handler)
        if "ImportError" in caught or "ModuleNotFound" in caught:
            return late or "raise" not in done and "exit(" not in done
    return False


def _targets(
    node: ast.Import | ast.ImportFrom, file: Path, root: Path
) -> Iterator[tuple[Path, str]]:
    """Each module that a statement may load, with the folder that its name starts from."""
    if isinstance(node, ast.Import):
        yield from ((root, alias.name) for alias in node.names)
        return
    base = file.parents[min(node.level, len(file.parents)) - 1] if node.level else root
    if node.module:
        yield base, node.module
    for alias in node.names:
        yield base, ".".join(filter(None, (node.module, alias.name)))
