"""How `build` chooses and installs packages. It needs the SDK on the path, and an index."""

import os
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from builder import cache, packages, project, uv

SIX = "six==1.16.0"


@pytest.fixture(autouse=True)
def skill(tmp_path, monkeypatch):
    folder = tmp_path / "a skill é"
    folder.mkdir()
    monkeypatch.chdir(folder)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def declare(*requirements, name="skill", folder=".", rest=""):
    table = f'name = "{name}"\nversion = "1"\nrequires-python = ">=3.11"'
    write(
        f"{folder}/pyproject.toml", f"[project]\n{table}\ndependencies = {[*requirements]}\n{rest}"
    )


def install():
    return packages.install(Path("target"))


def own(installed):
    """The versions of what does not come with the SDK."""
    folders = [str(it) for it in installed.folders if it.name.startswith("skill-")]
    return {it.name.lower(): it.version for it in distributions(path=folders)}


def failure():
    with pytest.raises(SystemExit) as raised:
        install()
    return str(raised.value)


def test_markers_are_those_of_the_sandbox():
    declare("six; sys_platform == 'wasi'", "toml; sys_platform == 'linux'", "lib @ ../lib")
    needs = ["mdurl; python_version >= '3.14'", "iniconfig; python_version < '3.14'"]
    declare(*needs, name="lib", folder="../lib")
    assert own(install()).keys() == {"six", "lib", "mdurl"}


def test_a_local_dependency_is_built_again_when_it_changes():
    declare("lib", rest='[tool.uv.sources]\nlib = { path = "../lib", editable = true }')
    declare(name="lib", folder="../lib")
    write("../lib/src/lib/old.py", "")
    first = install().folders[0]
    Path("../lib/src/lib/old.py").rename("../lib/src/lib/new.py")
    assert os.listdir(install().folders[0] / "lib") == ["new.py"]
    assert os.listdir(first / "lib") == ["old.py"]


def test_an_edit_runs_no_installer(monkeypatch):
    declare(SIX)
    first = install()
    write("handler.py", "import six")
    monkeypatch.setattr(subprocess, "run", None)
    assert install() == first


def test_the_files_tell_nothing_of_the_machine():
    declare("markdown", "docopt==0.6.2", "PyYAML")
    installed = install()
    assert installed.explain(None) == (None, [])
    for file in filter(Path.is_file, installed.folders[0].rglob("*")):
        assert file.suffix not in (".so", ".pyc") and file.stat().st_mtime < 4e8
        assert not any(os.fsencode(it) in file.read_bytes() for it in (cache.root(), sys.prefix))


@pytest.mark.parametrize("lock", ["uv.lock", "pylock.toml"])
def test_a_lock_holds_versions_and_hashes(lock):
    declare(SIX)
    uv.run("lock", failure="no lock")
    if lock == "pylock.toml":
        uv.run("export", "-o", lock, failure="no lock")
        Path("uv.lock").unlink()
    declare("six")
    assert (own(install()), install().warnings) == ({"six": "1.16.0"}, [])
    Path("pyproject.toml").unlink()
    if lock == "pylock.toml":
        assert own(install()) == {"six": "1.16.0"}
    declare("six", "mdurl==0.1.2")
    assert install().warnings == [f"{lock} is out of date: it lacks mdurl 0.1.2"]
    text = Path(lock).read_text()
    write(lock, text.replace("8abb2f1d", "00000000").replace("1e61c374", "00000000"))
    assert "no file of six 1.16.0 has a hash" in failure()


def test_requirements_txt_is_the_list_or_else_its_pins():
    write("requirements.txt", f"\ufeff{SIX}\r\n\r\n-r more.txt\r\n")
    write("more.txt", "")
    assert own(install()) == {"six": "1.16.0"}
    write("more.txt", "mdurl")
    assert own(install()).keys() == {"six", "mdurl"}
    declare("six")
    assert own(install()) == {"six": "1.16.0"}
    write("requirements.txt", f"{SIX} \\\r\n    --hash=sha256:{'0' * 64}")
    assert "has a hash that is in requirements.txt" in failure()


def test_a_declared_version_comes_before_the_sdks():
    declare("requests==2.31.0", "httpx")
    installed = install()
    assert own(installed) == {"requests": "2.31.0"}
    assert installed.folders[0].name.startswith("skill-")


def test_frameworks_with_a_stand_in_are_left_out():
    declare("fastmcp>=2", "mcp[cli]", "langchain-core", "openai-agents", SIX)
    assert own(install()).keys() == {"six"}


def test_a_native_package_is_named_with_what_needs_it():
    declare("lib @ ../lib")
    declare("PyJWT[crypto]", name="lib", folder="../lib")
    error, _ = install().explain('File "site-packages/cryptography/exceptions.py"')
    assert "cryptography (needed by pyjwt, which is needed by lib) is a native package" in error
    assert "cffi" not in error


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("\ufeffimport os, pydantic as p\r\n", True),
        ("def f():\n    from mcp.server.fastmcp import FastMCP", True),
        ("import_module('langchain_core.tools')", True),
        ("import pydantic_like  # import pydantic\nfrom .mcp import x", False),
        ("from shop import mcp\nimport agents", False),
    ],
)
def test_only_a_skill_that_imports_pydantic_needs_its_core(source, expected):
    write("tools/x.py", source)
    write("agents.py", "")
    write("test_x.py", "import pydantic")
    assert project.read().imports_pydantic == expected


@pytest.fixture
def no_rust(monkeypatch):
    write("rustc", "#!/bin/sh\nexit 1")
    Path("rustc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")


def test_without_rust_the_build_says_what_to_install(no_rust):
    declare("pydantic==2.12.0")
    installed = install()
    assert "rustup target add" in installed.explain("No module named 'pydantic_core'")[0]
    assert "Or allow pydantic 2." in installed.without_pydantic
    assert "pydantic is left out" in installed.explain(None)[1][0]


def test_without_rust_a_locked_pydantic_gives_way_to_the_one_that_is_ready(no_rust):
    declare("pydantic>=2")
    uv.run("lock", "-P", "pydantic==2.12.0", failure="no lock")
    installed = install()
    assert installed.native and "pydantic" not in own(installed)
    assert "pydantic-core 2.41.1 would need Rust" in installed.warnings[-1]


@pytest.mark.parametrize("declared", ["pydantic>=2", "typing-extensions"])
def test_an_old_lock_gives_way_to_the_sdks_pydantic(declared):
    declare(declared)
    uv.run("lock", "-P", "pydantic==2.11.7", "-P", "typing-extensions==4.14.0", failure="no lock")
    write("handler.py", "import pydantic")
    installed = install()
    assert installed.native and not own(installed).keys() & {"pydantic", "typing_extensions"}


def test_a_dependency_may_be_what_needs_pydantic():
    declare("lib @ ../lib")
    declare(name="lib", folder="../lib")
    assert not install().native
    write("../lib/lib.py", "import pydantic")
    assert install().native and not list(Path("../lib").glob("*.egg-info"))


def test_a_pydantic_that_is_too_old_is_named():
    declare("pydantic==2.11.7")
    assert "pydantic 2.12 or later" in install().explain("No module named 'pydantic_core'")[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[project", "pyproject.toml: "),
        ("[project]\ndependencies = 'six'", "must be a list"),
        ("[project]\ndependencies = ['--no-index']", "is not a requirement"),
        ("[project]\ndependencies = ['six<1', 'six>1']", "could not be resolved"),
    ],
)
def test_a_faulty_list_is_refused(text, message):
    write("pyproject.toml", text)
    assert message in failure()
