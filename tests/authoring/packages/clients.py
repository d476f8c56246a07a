"""A handler that runs the cases of alike.py, and some that only a sandbox has."""

import asyncio
import urllib.request

import aiohttp
import alike
import httpx
import requests
from skillhost import skill

try:
    requests.get("https://api.test/")
except requests.ConnectionError as error:
    AT_BUILD_TIME = str(error)


async def ask_async(method, url):
    async with httpx.AsyncClient(follow_redirects=True) as client:
        return (await client.request(method, url)).text


async def ask_aiohttp(method, url):
    async with aiohttp.request(method, url) as reply:
        return await reply.text()


CLIENTS = {
    "aiohttp": lambda method, url: asyncio.run(ask_aiohttp(method, url)),
    "requests": lambda method, url: requests.request(method, url).text,
    "httpx": lambda method, url: httpx.request(method, url, follow_redirects=True).text,
    "async": lambda method, url: asyncio.run(ask_async(method, url)),
    "urllib": lambda method, url: (
        urllib.request.urlopen(urllib.request.Request(url, method=method)).read().decode()
    ),
}


def outcome(client, url):
    try:
        return client("POST", url)
    except Exception as error:
        return f"{type(error).__name__} {error.kind}"


async def gather(url):
    return await asyncio.gather(*(ask_async("GET", f"{url}/{n}") for n in range(3)))


@skill
def run(context, params):
    url = params.get("url")
    match params["case"]:
        case "outcomes":
            return {name: outcome(client, url) for name, client in CLIENTS.items()}
        case "gather":
            return asyncio.run(gather(url))
        case "build_time":
            return AT_BUILD_TIME
        case "deadlock":
            return asyncio.run(asyncio.Event().wait())
        case "race_then_call":
            seen = alike._run("replies_and_timers_race", url, None)
            runs = context.state.update("runs", lambda n: (n or 0) + 1)
            return [seen, runs, context.call("calculator", {"expression": "6 * 7"})]
        case name:
            return alike._run(name, url, params.get("closed"))
