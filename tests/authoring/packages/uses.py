"""A handler that puts each package of the table in docs/python-packages.md to real use.

Most are imported during the call, which is the harder way.
"""

import asyncio
import io
from datetime import date, datetime
from decimal import Decimal

import openai
import stripe
from skillhost import skill


def use_pydantic(_url):
    from pydantic import BaseModel, Field, HttpUrl, ValidationError

    class Order(BaseModel):
        day: date
        price: Decimal = Field(gt=0)
        code: str = Field(pattern=r"^[A-Z]\d+$")
        link: HttpUrl

    text = '{"day":"2030-01-31","price":"1.10","code":"A1","link":"https://shop.test/"}'
    assert Order.model_validate_json(text).model_dump_json() == text
    try:
        Order(day="soon", price=-1, code="a", link="x")
    except ValidationError as error:
        return error.error_count() == 4 and "pattern" in str(Order.model_json_schema())


def use_pydantic_settings(_url):
    import os

    from pydantic_settings import BaseSettings

    class Settings(BaseSettings):
        page_size: int

    os.environ["PAGE_SIZE"] = "20"
    return Settings().page_size == 20


def use_aiohttp(url):
    import aiohttp

    async def ask():
        async with aiohttp.request("POST", f"{url}/echo", data="sent") as reply:
            return await reply.json()

    return asyncio.run(ask())["body"] == "sent"


def use_httplib2(url):
    import httplib2

    return b'"body": "sent"' in httplib2.Http().request(f"{url}/echo", "POST", "sent")[1]


def use_platformdirs(_url):
    import platformdirs

    return not platformdirs.user_config_path("shop").exists()


def use_httpx(url):
    import httpx

    return httpx.post(f"{url}/echo", content="sent").json()["body"] == "sent"


def use_requests(url):
    import requests

    return requests.post(f"{url}/echo", data="sent").json()["body"] == "sent"


def use_urllib3(url):
    import urllib3

    return urllib3.request("POST", f"{url}/echo", body="sent").json()["body"] == "sent"


def use_stripe(url):
    client = stripe.StripeClient("sk_test_1", base_addresses={"api": url})
    customer = client.v1.customers.create({"email": "ada@shop.test"})
    return isinstance(customer, stripe.Customer) and customer.email == "ada@shop.test"


def use_openai(url):
    settings = {"api_key": "key", "base_url": f"{url}/v1"}
    asked = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}

    async def stream():
        chunks = await openai.AsyncOpenAI(**settings).chat.completions.create(**asked, stream=True)
        return [chunk.choices[0].delta.content async for chunk in chunks]

    whole = openai.OpenAI(**settings).chat.completions.create(**asked)
    return whole.choices[0].message.content == "HI" and asyncio.run(stream()) == ["H", "I"]


def use_pyjwt(url):
    import jwt
    import requests

    # cryptography is installed too, and PyJWT must take it for missing.
    key = "k" * 32
    token = jwt.encode({"sub": "ada"}, key, "HS256")
    sent = requests.get(f"{url}/echo", headers={"Authorization": token}).json()
    return jwt.decode(sent["headers"]["authorization"], key, ["HS256"]) == {"sub": "ada"}


def use_pytz(_url):
    import pytz

    return pytz.timezone("Asia/Kolkata").localize(datetime(2030, 1, 1)).strftime("%z") == "+0530"


def use_certifi(_url):
    import certifi

    with open(certifi.where()) as bundle:
        return "BEGIN CERTIFICATE" in bundle.read()


def use_jsonschema(_url):
    from jsonschema import Draft202012Validator

    schema = {"items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}
    Draft202012Validator.check_schema(schema)
    return [list(it.path) for it in Draft202012Validator(schema).iter_errors([1, "x"])] == [[1]]


def use_babel(_url):
    from babel.dates import format_date

    return format_date(date(2030, 3, 1), "long", locale="de") == "1. März 2030"


def use_python_dateutil(_url):
    from dateutil import parser, tz

    noon = parser.parse("1 July 2030 12:00 UTC")
    return noon.astimezone(tz.gettz("Europe/Paris")).hour == 14


def use_pyyaml(_url):
    import yaml

    return yaml.safe_load(yaml.safe_dump({"a": [1, "é"]})) == {"a": [1, "é"]}


def use_jinja2(_url):
    from jinja2 import Template

    return Template("{{ it|upper }}", autoescape=True).render(it="<a>") == "&lt;A&gt;"


def use_beautifulsoup4(_url):
    from bs4 import BeautifulSoup

    return BeautifulSoup("<p><a class=x>link", "html.parser").select_one("p > a.x").text == "link"


def use_markdown(_url):
    from markdown import markdown

    return "<td><em>b</em></td>" in markdown("|a|\n|-|\n|*b*|", extensions=["tables"])


def use_python_dotenv(_url):
    from dotenv import dotenv_values, load_dotenv

    load_dotenv()
    return dotenv_values(stream=io.StringIO("A=1\nB=${A}2")) == {"A": "1", "B": "12"}


def use_tenacity(url):
    import requests
    from tenacity import retry, stop_after_attempt, wait_fixed

    @retry(stop=stop_after_attempt(3), wait=wait_fixed(0.01))
    def fetch():
        requests.get(f"{url}/flaky?key=tenacity").raise_for_status()

    fetch()
    return fetch.statistics["attempt_number"] == 3


def use_attrs(_url):
    import attrs

    @attrs.frozen
    class Point:
        x: int = attrs.field(converter=int)

    return attrs.asdict(Point("1")) == {"x": 1}


def use_simplejson(_url):
    import simplejson

    return simplejson.dumps([Decimal("1.10")]) == "[1.10]"


def use_sqlalchemy(_url):
    from sqlalchemy import create_engine, literal, select

    with create_engine("sqlite://").connect() as database:
        return database.scalar(select(literal(6) * 7)) == 42


def use_pypdf(_url):
    from pypdf import PdfReader, PdfWriter

    writer, file = PdfWriter(), io.BytesIO()
    writer.add_blank_page(100, 200)
    writer.write(file)
    return PdfReader(file).pages[0].mediabox.height == 200


def use_numpy(_url):
    import numpy

    return numpy.arange(3).sum() == 3


def use_cryptography(_url):
    from cryptography.fernet import Fernet

    return bool(Fernet(Fernet.generate_key()).encrypt(b"text"))


def use_lxml(_url):
    from lxml import etree

    return etree.fromstring("<a/>").tag == "a"


def use_orjson(_url):
    import orjson

    return orjson.dumps([1]) == b"[1]"


@skill
def run(_context, params):
    return globals()["use_" + params["case"].lower().replace("-", "_")](params["url"])
