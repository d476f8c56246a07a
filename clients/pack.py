#!/usr/bin/env python3
"""Builds skillhost's wheel and its npm package. Each holds the binary, a client, and the prebuilt
parts of Python skills."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path
from subprocess import PIPE
from typing import Any

CLIENTS = Path(__file__).resolve().parent
CHECKOUT = CLIENTS.parent
TOOLS = ("auditwheel==6.8.2", "componentize-py==0.25.1", "hatchling==1.33.0", "wheel==0.48.0")
# Where the binary looks, from the folder above its own.
PREBUILT = "share/skillhost"
NODE_CPUS = {"aarch64": "arm64", "x86_64": "x64"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="pack this one, rather than build a release")
    parser.add_argument("--only", choices=["wheel", "npm"], help="by default, both are built")
    parser.add_argument("--out", type=Path, default=CHECKOUT / "dist", help="default: dist/")
    options = parser.parse_args()
    if options.only != "wheel" and not shutil.which("npm"):
        sys.exit("`npm` is not on the PATH. Install Node.js, or pass `--only wheel`.")

    # Whatever is installed later must be readable by all, whoever packed it.
    os.umask(0o022)
    install_tools()
    binary = options.binary.resolve() if options.binary else build_release()
    check_version(binary)
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        tag = platform_tag(binary, work)
        prebuilt = prebuild(binary, work)
        if options.only != "npm":
            print(pack_wheel(binary, prebuilt, tag, work, out), flush=True)
        if options.only != "wheel":
            print(pack_npm(binary, prebuilt, tag, work, out))


def install_tools() -> None:
    """Puts them on the PATH, from an environment of their own."""
    folder = (CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target") / "pack-tools").resolve()
    if not (folder / "bin/pip").exists():
        venv.create(folder, with_pip=True, symlinks=True)
    run(folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *TOOLS)
    os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"


def build_release() -> Path:
    command = ["cargo", "build", "--release", "--locked", "--bin", "skillhost"]
    lines = run(*command, "--message-format=json-render-diagnostics").splitlines()
    return next(Path(file) for line in lines if (file := json.loads(line).get("executable")))


def check_version(binary: Path) -> None:
    project = tomllib.loads((CLIENTS / "python/pyproject.toml").read_text("utf-8"))["project"]
    said = run(binary, "--version")
    for client, table in [("Python", project), ("npm", read_json(CLIENTS / "js/package.json"))]:
        if said != f"skillhost {table['version']}":
            sys.exit(f"{binary} is {said!r}, but the {client} client is at {table['version']}")


def platform_tag(binary: Path, work: Path) -> str:
    """The widest that the binary's architecture, libraries and symbol versions allow."""
    probe = work / "probe-0-py3-none-any.whl"
    with zipfile.ZipFile(probe, "w") as archive:
        archive.write(binary, "skillhost")
        archive.writestr("probe-0.dist-info/RECORD", "skillhost,,\n")
    return str(json.loads(run("auditwheel", "show", "--json", probe, quiet=True))["overall_tag"])


def prebuild(binary: Path, work: Path) -> Path:
    """With the SDK that this binary carries, which need not be the checkout's."""
    run(binary, "new", "sample", "--lang", "python", "--json", cwd=work)
    command = ["python", "-m", "builder.prebuilt", str(work / "prebuilt")]
    command.append(run("componentize-py", "--version"))
    print("Gathering the parts of Python skills; the first time takes minutes", file=sys.stderr)
    run(*command, cwd=work / "skills/sample", PYTHONPATH="skillhost-sdk", SKILLHOST=str(binary))
    return work / "prebuilt"


def pack_wheel(binary: Path, prebuilt: Path, tag: str, work: Path, out: Path) -> Path:
    source = copy_client("python", work)
    run("hatchling", "build", "--target", "wheel", cwd=source, quiet=True)
    [pure] = (source / "dist").iterdir()
    tagged = pure.with_name(run("wheel", "tags", "--platform-tag", tag, pure))
    run("wheel", "unpack", "--dest", work / "wheel", tagged)
    [unpacked] = (work / "wheel").iterdir()
    data = unpacked / f"{unpacked.name}.data"
    copy_binary(binary, data / "scripts")
    shutil.copytree(prebuilt, data / "data" / PREBUILT)
    run("wheel", "pack", "--dest-dir", out, unpacked)
    return out / tagged.name


def pack_npm(binary: Path, prebuilt: Path, tag: str, work: Path, out: Path) -> Path:
    cpu = next((cpu for name, cpu in NODE_CPUS.items() if tag.endswith(name)), None)
    if cpu is None:
        sys.exit(f"there is no npm package for {tag}; pass `--only wheel`")
    source = copy_client("js", work)
    run("npm", "ci", "--ignore-scripts", "--prefer-offline", "--loglevel=error", cwd=source)
    run("npm", "run", "build", cwd=source)
    copy_binary(binary, source / "bin")
    shutil.copytree(prebuilt, source / PREBUILT)
    package = read_json(source / "package.json")
    package["files"] += ["bin", "share"]
    package |= {"bin": {"skillhost": "bin/skillhost"}, "os": ["linux"], "cpu": [cpu]}
    if libc := {"manylinux": "glibc", "musllinux": "musl"}.get(tag.partition("_")[0]):
        package["libc"] = [libc]
    (source / "package.json").write_text(json.dumps(package, indent=2) + "\n", encoding="utf-8")
    return out / run("npm", "pack", "--loglevel=error", "--pack-destination", out, cwd=source)


def copy_client(name: str, work: Path) -> Path:
    made = shutil.ignore_patterns(".*", "__pycache__", "bin", "dist", "node_modules")
    shutil.copytree(CLIENTS / name, work / name, ignore=made, copy_function=shutil.copyfile)
    shutil.copyfile(CHECKOUT / "LICENSE", work / name / "LICENSE")
    return work / name


def copy_binary(binary: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    shutil.copyfile(binary, folder / "skillhost").chmod(0o755)


def read_json(file: Path) -> dict[str, Any]:
    table: dict[str, Any] = json.loads(file.read_text("utf-8"))
    return table


def run(*command: str | Path, cwd: Path = CHECKOUT, quiet: bool = False, **variables: str) -> str:
    """Returns the stdout of a program that succeeds. A `quiet` one is heard only if it fails."""
    env, stderr = os.environ | variables, PIPE if quiet else None
    try:
        done = subprocess.run(command, cwd=cwd, env=env, stdout=PIPE, stderr=stderr, text=True)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr or ''}`{command[0]}` failed, as shown above")
    return done.stdout.strip()


if __name__ == "__main__":
    main()
