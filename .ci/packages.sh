# shellcheck shell=bash disable=SC2164,SC2030,SC2031
# The wheel and the npm package, as a user with no Rust and empty caches meets them.
# A failed `cd` stops .ci/run.

check_packages() (
  mypy --strict clients/pack.py
  checkout=$PWD
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  PATH="$TOOLS/node22/bin:$PATH"
  # Its symbols would only take time to compress.
  strip -o "$work/skillhost" "$TOOLS/tested/skillhost"
  clients/pack.py --binary "$work/skillhost" --out "$work"
  mkdir "$work/"{"a python project","a node project"}
  (cd "$work/a python project"; try_wheel "$work"/*manylinux*.whl) &
  wheel=$!
  (cd "$work/a node project"; try_npm "$work"/*.tgz)
  wait "$wheel"
)

try_wheel() {
  python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check "$1"
  # The environment is not activated, and the PATH leads to no program at all.
  installed() { as_a_user /nonexistent .venv/bin/skillhost "$@"; }
  try_template python
  cat >agent.py <<'PYTHON'
from skillhost_client import Client

with Client.start() as client:
    assert client.call("hello", {"name": "Ada"}).result == {"greeting": "Hello, Ada!"}
PYTHON
  as_a_user /nonexistent .venv/bin/python agent.py
  # It would refuse a package that does not say that it is typed.
  mypy --strict --python-executable .venv/bin/python agent.py

  installed new desk --from "$checkout/examples/fastmcp/server.py"
  cp "$checkout/examples/fastmcp/tests.yaml" skills/desk
  echo "permissions: {network: ['https://desk.test'], environment: [DESK_URL, DESK_TOKEN]}" \
    >>skills/desk/manifest.yaml
  installed build skills/desk
  DESK_TOKEN=any installed test skills/desk --trust

  mkdir skills/notes
  printf -- '---\ndescription: Has a script.\n---\n' >skills/notes/SKILL.md
  echo 'import pydantic' >skills/notes/tidy.py
  echo 'grants: {notes: {scripts: true}}' >skillhost.yaml
  installed check | grep 'tidy.py: it can run'

  # uv is installed before any index is asked.
  [ -z "$(compgen -G 'cache/skillhost-build/tools-*')" ]
}

try_npm() {
  echo '{"private": true, "type": "module"}' >package.json
  npm install --silent --no-audit --no-fund "$1"
  mkdir path
  ln -s "$(command -v node)" "$(command -v npm)" "$(command -v npx)" /bin/sh path
  installed() { as_a_user "$PWD/path" path/npx --no skillhost "$@"; }
  try_template ts
  cat >agent.ts <<'TYPESCRIPT'
import { Client } from "skillhost";

const client = await Client.start();
const { result } = await client.call<{ greeting: string }>("hello", { name: "Ada" });
await client.close();
if (result.greeting !== "Hello, Ada!") throw new Error(result.greeting);
TYPESCRIPT
  as_a_user /nonexistent path/node agent.ts
  "$checkout/clients/js/node_modules/.bin/tsc" --strict --noEmit --module nodenext agent.ts
}

try_template() {
  installed new hello --lang "$1"
  installed build skills/hello
  installed test
  installed call hello name=Ada | grep 'Hello, Ada!'
}

# Takes a PATH, and a command.
as_a_user() {
  env -u SKILLHOST_BUILD_CACHE -u SKILLHOST_CACHE XDG_CACHE_HOME="$PWD/cache" PATH="$1" "${@:2}"
}
