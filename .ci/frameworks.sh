# shellcheck shell=bash
# The frameworks that the Python SDK stands in for, so that the tests can compare the two.

# The tutorial's commands.
apt_install curl jq

[ -x "$TOOLS/frameworks/bin/python" ] || python3 -m venv "$TOOLS/frameworks"
"$TOOLS/frameworks/bin/pip" install --quiet --disable-pip-version-check \
  --requirement tests/authoring/python_tools/requirements.txt

# The tests run this, or else the `python3` on the PATH.
export FRAMEWORKS_PYTHON="$TOOLS/frameworks/bin/python"

check_frameworks() {
  local strict=(--strict --python-executable "$FRAMEWORKS_PYTHON")
  MYPYPATH=guest-sdk/python/sdk mypy "${strict[@]}" guest-sdk/python/sdk/standins
  mypy "${strict[@]}" guest-sdk/python/survey/*.py
  mypy "${strict[@]}" examples/fastmcp/*.py
}
