#!/usr/bin/env bash
# A FastMCP server is imported, tested, deployed and canaried, in a temporary folder. It needs
# `skillhost`, on PATH or named by $SKILLHOST, and what a Python build with pydantic needs.
set -euo pipefail

binary=$(command -v "${SKILLHOST:-skillhost}") || { echo "skillhost is not on PATH" >&2; exit 2; }
[[ $binary == /* ]] || binary=$PWD/$binary
example=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
cd "$work"

export DESK_TOKEN=a-token-that-the-tools-never-see
exec 3< <(exec python3 "$example/desk.py")
desk=$!
trap 'kill "$desk"; rm -rf "$work"' EXIT
read -r desk_url <&3

say() { printf '\n## %s\n' "$*"; }
skillhost() { printf '\n$ skillhost %s\n' "$*"; "$binary" "$@" 2>&1; }

# Gives the skill this version, and the example's server with this `sed` script applied.
release() {
  sed "$2" "$example/server.py" >skills/desk/server.py
  sed -i.old "s/^version: .*/version: $1/" skills/desk/manifest.yaml
  rm skills/desk/manifest.yaml.old
  skillhost build skills/desk
}

# In each conversation a model looks two tickets up, and then sums up the backlog.
conversations=0
converse() {
  conversations=$((conversations + 1))
  "$binary" dispatch --format anthropic --conversation "chat-$conversations" >/dev/null 2>&1 <<'JSON' ||
{"role": "assistant", "content": [
  {"type": "tool_use", "id": "a", "name": "get_ticket", "input": {"ticket_id": 1}},
  {"type": "tool_use", "id": "b", "name": "get_ticket", "input": {"ticket_id": 2}},
  {"type": "tool_use", "id": "c", "name": "summarize_backlog", "input": {}}]}
JSON
    true
}

traffic_until_the_canary_ends() {
  for _ in {1..100}; do
    converse
    [[ $("$binary" rollout status desk --json) == *'"state": "canary"'* ]] || return 0
  done
  echo "the canary did not end" >&2
  exit 1
}

say "Import the server. Its file is copied as it is, and it may touch nothing yet."
skillhost new desk --from "$example/server.py"
cmp "$example/server.py" skills/desk/server.py
cat skills/desk/manifest.yaml

say "Declare what it needs, and grant that."
cat >>skills/desk/manifest.yaml <<'YAML'
permissions:
  network: ["${DESK_URL}"]
  environment: [DESK_URL]
  secrets: [{name: DESK_TOKEN, for: ["${DESK_URL}"]}]
tools:
  close_tickets:
    invocation: {approval: required}
YAML
cat >skillhost.yaml <<YAML
vars: {DESK_URL: "$desk_url"}
grants:
  desk:
    network: ["$desk_url"]
    environment: [DESK_URL]
    secrets: [{name: DESK_TOKEN, for: ["$desk_url"]}]
YAML

say "Build it. The schemas come from the code, into a file to review and commit."
skillhost build skills/desk
head -n 18 skills/desk/tools.generated.yaml
skillhost check

say "Test it against mocks, deploy it, and call it."
cp "$example/tests.yaml" skills/desk/
skillhost test skills/desk
skillhost deploy skills/desk
skillhost list
skillhost call search_tickets text=printer status=open
skillhost call verify_caller '{"ticket_id": 1, "pin": "739104"}'
skillhost calls --skill verify_caller --json | grep pin

say "1.1.0 breaks one tool, in a way that its test does not show."
release 1.1.0 's/it.priority.value for/it.priority.label for/'
skillhost deploy skills/desk --canary 50
traffic_until_the_canary_ends
skillhost rollout status desk

say "1.1.1 is sound, and is promoted by itself."
release 1.1.1 's/The answer is sent./Your answer is on its way./'
skillhost deploy skills/desk --steps 50,100 --min-calls 4 --min-time 1s
traffic_until_the_canary_ends
skillhost rollout status desk
skillhost call reply_to_ticket ticket_id=1 message=Sorry.
