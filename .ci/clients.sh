# shellcheck shell=bash
# The official MCP clients, the conformance suite and the model vendors' SDKs.

[ -x "$TOOLS/node22/bin/node" ] ||
  micromamba create --quiet --yes --prefix "$TOOLS/node22" --channel conda-forge nodejs=22.22
[ -x "$TOOLS/clients/bin/python" ] || python3 -m venv "$TOOLS/clients"
"$TOOLS/clients/bin/pip" install --quiet --disable-pip-version-check \
  --requirement tests/mcp/clients/requirements.txt

# The tests run these, or else the `node` and `python3` on the PATH.
export CLIENTS_NODE="$TOOLS/node22/bin/node" CLIENTS_PYTHON="$TOOLS/clients/bin/python"

for package in examples/typescript tests/mcp/clients; do
  [ "$package/node_modules/.package-lock.json" -nt "$package/package-lock.json" ] ||
    PATH="$TOOLS/node22/bin:$PATH" npm ci --silent --prefix "$package"
done

check_clients() (
  PATH="$TOOLS/node22/bin:$PATH"
  mypy --strict --python-executable "$CLIENTS_PYTHON" examples/python/agent.py examples/migration/service.py
  examples/typescript/node_modules/.bin/tsc --project examples/typescript
  tests/mcp/clients/node_modules/.bin/biome ci --indent-style=space --line-width=100 \
    examples/typescript/agent.ts tests/mcp/clients/*.mjs tests/vendors/*.mjs
)
