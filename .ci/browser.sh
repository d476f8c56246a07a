# shellcheck shell=bash
# Headless Chromium for the console's tests, and the linter for its source.

command -v chromium >/dev/null || apt_install chromium

browser_tools="$TOOLS/browser"
if ! cmp -s tests/http/browser/package-lock.json "$browser_tools/installed.json"; then
  mkdir -p "$browser_tools"
  cp tests/http/browser/package{,-lock}.json "$browser_tools"
  npm ci --prefix "$browser_tools" --no-audit --no-fund
  cp tests/http/browser/package-lock.json "$browser_tools/installed.json"
fi
ln -sfn "$browser_tools/node_modules" tests/http/browser/node_modules

check_browser() {
  "$browser_tools/node_modules/.bin/biome" ci --error-on-warnings \
    --config-path tests/http/browser/lint.json host/src/http/console tests/http/browser
}
