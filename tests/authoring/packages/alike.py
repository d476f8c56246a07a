"""Each public function here must give the same in the sandbox as on CPython.

`url` is that of server.py, and nothing listens at `closed`.
"""

import asyncio
import http.client
import http.cookiejar
import io
import json
import ssl
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import anyio
import httpx
import requests
import urllib3


def _raised(action):
    """The public classes that would catch it."""
    try:
        action()
    except Exception as error:
        names = {cls.__name__ for cls in type(error).__mro__}
        # Release 1 made a dropped connection both of the errors that it can be.
        return sorted(names - {"OutcomeUnknown", "ChunkedEncodingError"})
    raise AssertionError("nothing was raised")


def _parts(reply):
    boundary = reply["headers"]["content-type"].partition("boundary=")[2]
    return reply["body"].replace(boundary, "")


def requests_bodies(url, _closed):
    echo = f"{url}/echo"
    return [
        requests.get(echo, params={"q": "é &"}, headers={"X-Ask": "1"}, auth=("a", "b")).json(),
        requests.post(echo, json={"a": "é"}).json(),
        requests.post(echo, data={"a": "é"}).json(),
        requests.put(echo, data=iter([b"in ", b"parts"])).json(),
        requests.put(echo, data=io.BytesIO(b"a file")).json(),
        _parts(requests.post(echo, data={"a": 1}, files={"f": ("é.txt", b"text")}).json()),
    ]


def requests_sessions(url, _closed):
    with requests.Session() as session:
        session.headers["X-Ask"] = "always"
        given = session.get(f"{url}/cookies").cookies.get_dict()
        return [given, session.get(f"{url}/redirect?to=/echo").json()]


def requests_redirects(url, _closed):
    replies = [
        requests.post(f"{url}/redirect?to=/echo&code={code}", data="x") for code in (302, 307)
    ]
    stopped = requests.get(f"{url}/redirect?to=/echo", allow_redirects=False)
    return [
        [[it.url, it.json(), [hop.status_code for hop in it.history]] for it in replies],
        [stopped.status_code, stopped.reason, stopped.headers["Location"], stopped.next.url],
        _raised(lambda: requests.get(f"{url}/loop")),
    ]


def requests_replies(url, _closed):
    with requests.get(f"{url}/chunks", stream=True) as streamed:
        lines = [line.decode() for line in streamed.iter_lines()]
    head = requests.head(f"{url}/latin")
    return [
        lines,
        [requests.get(f"{url}/compressed?as={it}").text for it in ("gzip", "deflate")],
        requests.get(f"{url}/latin").text,
        requests.get(f"{url}/latin", stream=True).raw.read(3).decode(),
        [head.text, head.headers["Content-Length"]],
    ]


def requests_failures(url, closed):
    return [
        _raised(lambda: requests.get(closed)),
        _raised(lambda: requests.post(f"{url}/drop")),
        _raised(lambda: requests.get(f"{url}/slow?seconds=3", timeout=0.1)),
        requests.get(f"{url}/slow?seconds=0.6", timeout=(0.5, 20)).text,
        _raised(lambda: requests.get(f"{url}/status?code=404").raise_for_status()),
        _raised(lambda: requests.get(f"{url}/compressed?as=broken")),
        _raised(lambda: requests.get("nowhere")),
    ]


def requests_retries(url, _closed):
    session = requests.Session()
    retry = urllib3.Retry(total=2, status_forcelist=[500], backoff_factor=0.01)
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
    return [
        session.get(f"{url}/flaky?key=requests").text,
        _raised(lambda: session.get(f"{url}/status?code=500")),
    ]


def urllib3_itself(url, closed):
    pool = urllib3.PoolManager()
    return [
        pool.request("GET", f"{url}/redirect?to=/echo").json(),
        _raised(lambda: pool.request("GET", closed, retries=1)),
        _raised(lambda: pool.request("GET", closed, retries=False)),
        _raised(lambda: pool.request("POST", f"{url}/drop")),
        _raised(lambda: pool.request("GET", f"{url}/slow?seconds=3", timeout=0.1, retries=False)),
    ]


def urllib_itself(url, closed):
    jar = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    fetch = urllib.request.build_opener(jar).open
    given = fetch(f"{url}/cookies").headers.get_all("Set-Cookie")
    with fetch(f"{url}/redirect?to=/echo") as reply:
        followed = [reply.status, reply.reason, reply.url, json.load(reply)]
    return [
        given,
        followed,
        json.load(urllib.request.urlopen(f"{url}/echo", b"a=1")),
        fetch(f"{url}/chunks").read().decode(),
        fetch(f"{url}/compressed?as=gzip").read(2).hex(),
        _raised(lambda: fetch(f"{url}/status?code=404"))[:3],
        _raised(lambda: fetch(closed)),
        _raised(lambda: fetch(f"{url}/drop", b"")),
        _raised(lambda: fetch(f"{url}/slow?seconds=3", timeout=0.1)),
    ]


def http_client_itself(url, closed):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("PUT", "/echo", b"one")
    first = json.load(connection.getresponse())
    connection.request("PUT", "/echo", headers={"Content-Length": "3"})
    connection.send(b"two")
    refused = http.client.HTTPConnection(closed.removeprefix("http://"))
    return [
        first,
        json.load(connection.getresponse()),
        _raised(lambda: refused.request("GET", "/")),
    ]


def httpx_blocking(url, _closed):
    with httpx.Client(base_url=url, auth=("a", "b"), headers={"X-Ask": "1"}) as client:
        client.get("/cookies")
        followed = client.get("/redirect?to=/echo", follow_redirects=True)
        with client.stream("GET", "/chunks") as streamed:
            lines = list(streamed.iter_lines())
        return [
            [str(followed.url), followed.json(), [hop.status_code for hop in followed.history]],
            [followed.reason_phrase, followed.http_version, followed.elapsed.days],
            client.get("/redirect?to=/echo").status_code,
            client.post("/echo", json={"a": "é"}, params={"q": "é &"}).json(),
            client.put("/echo", content=iter([b"in ", b"parts"])).json(),
            _parts(client.post("/echo", files={"f": ("é.txt", b"text")}).json()),
            [client.get(f"/compressed?as={it}").text for it in ("gzip", "deflate")],
            client.get("/latin").text,
            lines,
        ]


def httpx_failures(url, closed):
    async def ask(method, target, **options):
        async with httpx.AsyncClient() as client:
            (await client.request(method, target, **options)).raise_for_status()

    def both(*request, **options):
        blocking = _raised(lambda: httpx.request(*request, **options).raise_for_status())
        return [blocking, _raised(lambda: asyncio.run(ask(*request, **options)))]

    return [
        both("GET", closed),
        both("POST", f"{url}/drop"),
        both("GET", f"{url}/slow?seconds=3", timeout=0.1),
        both("GET", f"{url}/status?code=404"),
        both("GET", f"{url}/loop", follow_redirects=True),
        both("GET", f"{url}/compressed?as=broken"),
        both("GET", "nowhere"),
    ]


async def aiohttp_session(url, _closed):
    async def parts():
        yield b"in "
        yield b"parts"

    async def text(path):
        async with session.get(path) as reply:
            return await reply.text()

    form = aiohttp.FormData({"f": io.BytesIO(b"text")})
    async with aiohttp.ClientSession(url, cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        await text("/cookies")
        followed = await session.get("/redirect?to=/echo")
        return [
            [await followed.json(), [hop.status for hop in followed.history]],
            await (await session.post("/echo", json={"a": "é"}, params={"q": "é &"})).json(),
            await (await session.put("/echo", data=parts())).json(),
            _parts(await (await session.post("/echo", data=form)).json()),
            [await text(path) for path in ("/compressed?as=gzip", "/chunks", "/latin")],
            await asyncio.gather(*(text(f"/meet?at=c&n={n}") for n in range(3))),
            len(await text("/large")),
        ]


def aiohttp_failures(url, closed):
    async def ask(target, **limits):
        timeout = aiohttp.ClientTimeout(**limits)
        async with aiohttp.ClientSession(raise_for_status=True, timeout=timeout) as session:
            await session.post(target)

    return [
        _raised(lambda: asyncio.run(ask(closed))),
        _raised(lambda: asyncio.run(ask(f"{url}/drop"))),
        _raised(lambda: asyncio.run(ask(f"{url}/slow?seconds=3", total=0.2))),
        _raised(lambda: asyncio.run(ask(f"{url}/slow?seconds=3", sock_read=0.2))),
        _raised(lambda: asyncio.run(ask(f"{url}/status?code=404"))),
    ]


async def requests_overlap(url, _closed):
    async with httpx.AsyncClient(base_url=url, timeout=20) as client:
        met = await asyncio.gather(*(client.get(f"/meet?at=a&n={n}") for n in range(3)))
        many = await asyncio.gather(*(client.get(f"/echo?n={n}") for n in range(20)))
        async with client.stream("GET", "/chunks") as streamed:
            lines = [line async for line in streamed.aiter_lines()]
    return [[it.text for it in met], [it.json()["query"]["n"] for it in many], lines]


async def replies_and_timers_race(url, _closed):
    seen = []

    async def fetch(seconds):
        seen.append((await client.get(f"/slow?seconds={seconds}")).text)

    async def ring():
        await asyncio.sleep(0.8)
        seen.append("timer")

    async with httpx.AsyncClient(base_url=url, timeout=20) as client, asyncio.TaskGroup() as group:
        for work in (fetch(1.6), ring(), fetch(0)):
            group.create_task(work)
    return seen


async def requests_are_given_up(url, _closed):
    seen = []
    async with httpx.AsyncClient(base_url=url) as client:
        try:
            await asyncio.wait_for(client.get("/slow?seconds=3"), 0.2)
        except TimeoutError:
            seen.append("wait_for")
        with anyio.move_on_after(0.2) as scope:
            await client.get("/slow?seconds=3")
        tasks = [asyncio.create_task(client.get(f"/slow?seconds={it}")) for it in (3, 0)]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        pending.pop().cancel()
        return [*seen, scope.cancelled_caught, done.pop().result().text]


async def blocking_code_mixes_in(url, _closed):
    async with httpx.AsyncClient(base_url=url, timeout=20) as client:
        others = [asyncio.create_task(client.get(f"/meet?at=b&n={n}")) for n in range(2)]
        await asyncio.sleep(0.01)
        third = await asyncio.to_thread(requests.get, f"{url}/meet?at=b&n=2")
        polled = asyncio.create_task(client.get("/latin"))
        while not polled.done():
            await asyncio.sleep(0)
            time.sleep(0.005)
        nested = await asyncio.to_thread(lambda: asyncio.run(asyncio.sleep(0.01, "nested")))
        texts = [it.text for it in (*await asyncio.gather(*others), third, polled.result())]
        return [texts, nested, await anyio.to_thread.run_sync(len, "four")]


async def tasks_take_turns(_url, _closed):
    seen, lock, queue = [], asyncio.Lock(), asyncio.Queue()

    async def work(name):
        async with lock:
            seen.append(f"{name} in")
            await asyncio.sleep(0.01)
            seen.append(f"{name} out")
        queue.put_nowait(name)

    began = time.monotonic()
    await asyncio.gather(work("a"), work("b"))
    try:
        async with asyncio.timeout(0.05):
            await asyncio.Event().wait()
    except TimeoutError:
        seen.append("timeout")
    return [seen, await queue.get(), time.monotonic() - began >= 0.069]


def threads_and_tls_can_be_set_up(_url, _closed):
    local = threading.local()
    with threading.Lock(), threading.RLock(), threading.Condition():
        local.value = 1
    with ThreadPoolExecutor(2, initializer=setattr, initargs=(local, "step", 2)) as pool:
        doubled = list(pool.map(lambda n: n * local.step, range(3)))
        failed = _raised(pool.submit(int, "x").result)
    context = ssl.create_default_context()
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    httpx.Client(verify=context).close()
    return [local.value, doubled, failed, context.verify_mode.name, context.minimum_version.name]


def _run(name, url, closed):
    result = globals()[name](url, closed)
    return asyncio.run(result) if asyncio.iscoroutine(result) else result


if __name__ == "__main__":
    names = [
        name
        for name, it in globals().items()
        if getattr(it, "__module__", None) == __name__ and not name.startswith("_")
    ]
    print(json.dumps({name: _run(name, *sys.argv[1:]) for name in names}))
