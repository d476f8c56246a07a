import os
import random
import secrets
import time
from importlib import import_module
from pathlib import Path

from skillhost import skill

HERE = Path(__file__).parent
BUILT_AT = time.time()
TOKEN = secrets.token_hex()
TABLE = [str(number) for number in range(int((HERE / "data/size.txt").read_text()))]
calls = []


@skill
def run(context, params):
    text = params.get("text", "")
    match params["op"]:
        case "calls":
            calls.append(context.call_id)
            return calls
        case "top_level":
            return {"built_at": BUILT_AT, "token": TOKEN, "last": TABLE[-1]}
        case "fresh":
            return [random.random(), secrets.token_hex(), os.environ.get("GREETING")]
        case "read":
            return (HERE / text).read_text()
        case "seek":
            with (HERE / text).open("rb") as file:
                return [file.seek(-3, os.SEEK_END), file.read().decode()]
        case "list":
            return [f"{it.name}{'/' * it.is_dir()}" for it in (HERE / text).iterdir()]
        case "change":
            return [
                attempt(change, HERE / text) for change in (Path.touch, Path.unlink, Path.mkdir)
            ]
        case "open":
            return attempt(Path.read_bytes, HERE / text)
        case "hoard":
            return len([(HERE / text).open("rb") for _ in range(100)])
        case "late":
            return import_module("helpers.late").answer(text)


def attempt(action, path):
    try:
        action(path)
    except OSError as error:
        return type(error).__name__
    return "done"
