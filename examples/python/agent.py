"""An agent loop on OpenAI's Chat Completions, whose tools are the skills of `skillhost serve`.

    skillhost --trust serve &
    OPENAI_API_KEY=... python examples/python/agent.py "Where is order A1002?"

OPENAI_BASE_URL and OPENAI_MODEL choose another model, SKILLHOST_URL and SKILLHOST_TOKEN
another host.
"""

import json
import os
import sys
import uuid
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam

MAX_TURNS = 10


def skillhost(path: str, body: object = None, **query: str) -> Any:
    """Gets `path` from skillhost or, if there is a body, posts to it."""
    url = os.environ.get("SKILLHOST_URL", "http://127.0.0.1:8080")
    headers = {"Content-Type": "application/json"}
    if token := os.environ.get("SKILLHOST_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(f"{url}{path}?{urlencode(query)}", data, headers)) as response:
        return json.load(response)


def answer(question: str) -> str:
    openai = OpenAI()
    model = os.environ.get("OPENAI_MODEL", "gpt-4.1-mini")
    tools = skillhost("/v1/tools", format="openai")
    # During a rollout, this keeps the whole conversation on one version of each skill.
    conversation = uuid.uuid4().hex
    messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": question}]

    for _ in range(MAX_TURNS):
        completion = openai.chat.completions.create(model=model, messages=messages, tools=tools)
        # Only the whole reply says whether the model finished writing its calls.
        reply: Any = completion.to_dict()
        results = skillhost("/v1/dispatch", reply, format="openai", conversation=conversation)
        if not results:
            return completion.choices[0].message.content or ""
        messages += [reply["choices"][0]["message"], *results]
    raise SystemExit(f"The model gave no answer in {MAX_TURNS} turns.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    print(answer(sys.argv[1]))
