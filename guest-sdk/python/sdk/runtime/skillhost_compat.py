"""Makes libraries that expect files, sockets or threads work without them."""

import os
import socket
import sys
import time
import zoneinfo
from importlib import import_module, resources
from importlib.util import find_spec
from typing import Any, NoReturn

import skillhost_exchanges
import skillhost_pwd
import skillhost_ssl
from skillhost_hooks import Hook, on_import

# The standard library imports these on first use, which would run them in every call.
PRELOADED = (
    "_strptime",
    "encodings.ascii",
    "encodings.cp1252",
    "encodings.gb18030",
    "encodings.gbk",
    "encodings.idna",
    "encodings.latin_1",
    "encodings.utf_16",
    "encodings.utf_8_sig",
)
# Likewise, once the package on the left is in use.
PRELOADED_WITH = {
    "anyio": ("anyio._backends._asyncio",),
    "requests": ("netrc",),
}


def before_handler() -> None:
    for name in PRELOADED:
        import_module(name)
    # Left alone, it traps and leaves no traceback.
    socket.getaddrinfo = _no_sockets
    # Like the built-in, it must not become a method when a class holds it.
    vars(time)["sleep"] = staticmethod(skillhost_exchanges.sleep)
    vars(os)["getuid"] = vars(os)["geteuid"] = lambda: skillhost_pwd.NOBODY.pw_uid
    sys.modules["pwd"] = skillhost_pwd
    sys.modules["_ssl"] = skillhost_ssl
    on_import(
        {
            "aiohttp": _adapter("skillhost_aiohttp", "adapt_aiohttp"),
            "anyio._backends._asyncio": _adapter("skillhost_threads", "adapt_anyio"),
            "asyncio": lambda _asyncio: import_module("skillhost_loop"),
            "concurrent.futures.thread": _adapter("skillhost_threads", "adapt_thread_pool"),
            "dotenv.main": _adapt_dotenv,
            "http.client": _adapter("skillhost_http_client", "adapt_http_client"),
            "httplib2": _adapter("skillhost_http_client", "adapt_httplib2"),
            "httpx": _adapter("skillhost_httpx", "adapt_httpx"),
            "httpx2": _adapter("skillhost_httpx", "adapt_httpx"),
            "requests": _adapter("skillhost_requests", "adapt_requests"),
            "urllib.request": _adapter("skillhost_http_client", "adapt_urllib"),
            "urllib3.connection": _adapter("skillhost_requests", "adapt_urllib3"),
        }
    )


def find_time_zones() -> None:
    """Left alone, `zoneinfo` would import a package of `tzdata` for each region, in every call."""
    zoneinfo.reset_tzpath([str(resources.files("tzdata") / "zoneinfo")])


def after_handler() -> None:
    # Until it took its zones from tzdata, it would unpack an archive of them in every call.
    if "dateutil" in sys.modules and not find_spec("dateutil._tzdata_impl"):
        import_module("dateutil.zoneinfo").get_zonefile_instance()
    for package, modules in PRELOADED_WITH.items():
        if package in sys.modules:
            for name in modules:
                import_module(name)
    skillhost_exchanges.open_for_calls()


def _adapter(module: str, function: str) -> Hook:
    """A skill pays for an adapter only if it uses the library."""
    return lambda library: getattr(import_module(module), function)(library)


def _adapt_dotenv(dotenv: Any) -> None:
    """It searches from the working folder, and fails if that does not exist, as `/` does not."""
    walk = dotenv._walk_to_root
    dotenv._walk_to_root = lambda path: walk(path) if os.path.exists(path) else ()


def _no_sockets(*_arguments: object, **_options: object) -> NoReturn:
    raise OSError("a skill has no sockets; use context.http, httpx or requests")
