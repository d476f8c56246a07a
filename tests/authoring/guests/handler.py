import logging
import os
import random
import socket
import time
import uuid
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import requests
import yaml
from dateutil import tz
from skillhost import Audio, Context, File, HostError, Image, SkillError, Text, skill

TOO_EARLY = os.environ.get("GREETING")


@dataclass
class Nested:
    list: list[float]
    day: date | None = None


@dataclass
class Params:
    op: str = ""
    text: str = ""
    flag: bool = False
    nested: Nested | None = None
    n: int = 0


@skill
def run(context: Context, params: Params):
    if context.tool == "draw":
        return [
            Text(params.text),
            Image(b"\x89PNG", "image/png"),
            Audio(b"\xff\xfb\0", "audio/mpeg"),
            File(params.text, b"\0\xff", "application/zip"),
        ]
    if context.tool != "guest":
        return {"negate": -params.n}[context.tool]
    text = params.text
    match params.op:
        case "echo":
            return {"text": text, "number": params.nested.list[1], "flag": params.flag}
        case "fail":
            raise SkillError(text)
        case "crash":
            raise ValueError(text)
        case "spin":
            while True:
                pass
        case "allocate":
            return len(bytearray(20 << 20))
        case "print":
            return print(text)
        case "env":
            return os.environ.get(text)
        case "read":
            return Path(text).read_text()
        case "random":
            return [random.random(), uuid.uuid4()]
        case "now":
            return int(time.time())
        case "context":
            return [context.actor, context.user, context.conversation]
        case "report":
            context.log.warning(text)
            context.progress(1, 2, text)
            return [context.call_id, context.trace_id]
        case "http":
            try:
                reply = context.http.post(
                    text, query={"q": "é &"}, headers={"X-Ask": "1"}, json={"a": 1}
                )
            except HostError as error:
                return {"caught": error.kind}
            return [reply.status, reply.headers["x-tell"], reply.json()]
        case "state":
            state = context.state
            state.set("a/new", {"n": 1})
            state.delete("a/old")
            state.update("count", lambda n: (n or 0) + 1)
            return [state.get("a/new"), state.get("a/old"), state.keys("a/")]
        case "user_state":
            try:
                return context.user_state.update("n", lambda n: (n or 0) + 1)
            except HostError as error:
                return {"caught": error.kind}
        case "call":
            return context.call(
                "calculator",
                {"expression": text},
                reason="to test",
                expected_schema={"required": ["value"]},
                max_depth=1,
                idempotency_key=text,
            )
        case "cut":
            return text.encode("utf-16-le")[:6].decode("utf-16-le", "surrogatepass")
        case "bytes":
            return list(context.http.post(text, body=b"\0\xff\n\x80").body)
        case "same":
            return params.n
        case "relay":
            context.state.set("n", params.n)
            reply = context.http.post(text, json={"n": context.state.get("n")})
            return context.call("calculator", reply.json())
        case "zones":
            noon = datetime.strptime(text, "%d %B %Y %H:%M").replace(tzinfo=ZoneInfo("UTC"))
            return [noon.astimezone(zone("Europe/Paris")) for zone in (ZoneInfo, tz.gettz)]
        case "codecs":
            return [text.encode(name).hex() for name in ("gbk", "shift_jis", "big5", "utf-16-be")]
        case "late_import":
            from fractions import Fraction
            from xml.etree import ElementTree

            return str(Fraction(ElementTree.fromstring(text).text))
        case "types":
            return {"day": params.nested.day.weekday(), "price": Decimal("1.10"), "set": {2, 1}}
        case "not_json":
            return float("nan")
        case "yaml":
            return yaml.safe_load(text)
        case "logging":
            logging.getLogger("mine").error("%s!", text)
        case "requests":
            reply = requests.post(text, params={"q": "é &"}, headers={"X-Ask": "1"}, json={"a": 1})
            return [reply.status_code, reply.headers["X-Tell"], reply.json()]
        case "requests_error":
            try:
                requests.post(text)
            except requests.RequestException as error:
                names = ("ConnectionError", "ChunkedEncodingError", "Timeout")
                caught_as = [n for n in names if isinstance(error, getattr(requests.exceptions, n))]
                return [error.kind, *caught_as]
        case "socket":
            socket.getaddrinfo("api.test", 443)
