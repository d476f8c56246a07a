# shellcheck shell=bash
# The typed clients, and the agent frameworks that they serve.

# These two own Node and the virtual environment that this topic adds to.
# shellcheck source=/dev/null
source .ci/clients.sh
# shellcheck source=/dev/null
source .ci/frameworks.sh

"$TOOLS/frameworks/bin/pip" install --quiet --disable-pip-version-check \
  --requirement tests/agents/requirements.txt

[ clients/js/node_modules/.package-lock.json -nt clients/js/package-lock.json ] ||
  PATH="$TOOLS/node22/bin:$PATH" npm ci --silent --prefix clients/js
# The tests import what this builds, and it checks the types.
PATH="$TOOLS/node22/bin:$PATH" npm run --silent --prefix clients/js build

check_agents() (
  PATH="$TOOLS/node22/bin:$PATH"
  mypy --strict --python-executable "$FRAMEWORKS_PYTHON" clients/python/skillhost_client
  tests/mcp/clients/node_modules/.bin/biome ci --indent-style=space --line-width=100 \
    clients/js/src clients/js/test
)
