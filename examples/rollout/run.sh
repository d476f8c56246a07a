#!/usr/bin/env bash
# A rollout from start to end, in a temporary folder. It needs only `skillhost`, on PATH or named
# by $SKILLHOST.
set -euo pipefail

binary=$(command -v "${SKILLHOST:-skillhost}") || { echo "skillhost is not on PATH" >&2; exit 2; }
[[ $binary == /* ]] || binary=$PWD/$binary
shipped=$(cd "$(dirname "$0")/../../skills/order_status" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

say() { printf '\n## %s\n' "$*"; }
skillhost() { printf '\n$ skillhost %s\n' "$*"; "$binary" "$@" 2>&1; }

# Writes the skill's folder, with this version and this type for `tracking_number` in `returns`.
edit() {
  mkdir -p skills/order_status
  cp "$shipped/handler.wasm" skills/order_status/
  sed -e "s/^version: .*/version: $1/" -e "s/tracking_number: .*/tracking_number: {type: $2}/" \
    "$shipped/manifest.yaml" >skills/order_status/manifest.yaml
}

# One customer asks about one of five orders, in a process of its own.
customers=0
customer() {
  customers=$((customers + 1))
  if answer=$("$binary" call order_status "order_id=A100$((customers % 5 + 1))" \
    --conversation "chat-$customers" 2>&1); then printf .; else printf X; fi
}

# The last customer rates the answer. None of them has paid in yen.
thumb() {
  local score=1
  [[ $answer != *JPY* ]] || score=0
  "$binary" feedback --conversation "chat-$customers" --score "$score" >/dev/null 2>&1
}


# An argument is a command to run after each call.
traffic_until_the_canary_ends() {
  printf '\nCalls (X failed): '
  for _ in {1..200}; do
    for _ in {1..5}; do customer; "$@"; done
    [[ $("$binary" rollout status order_status --json) == *'"state": "canary"'* ]] || { echo; return; }
  done
  echo "the canary did not end" >&2
  exit 1
}

say "Deploy. From now on the store holds 1.0.0, and its folder is free to be edited."
edit 1.0.0 '[string, "null"]'
skillhost deploy skills/order_status
skillhost call order_status order_id=A1003

say "Break it. 1.1.0 promises a tracking number, which an order that is not shipped lacks."
edit 1.1.0 string
skillhost deploy skills/order_status --canary 10 --reason ticket-41

say "Customers come. Nobody is watching."
traffic_until_the_canary_ends
skillhost rollout status order_status
skillhost calls --failed

say "Fix it, and try the fix on the last call that 1.1.0 failed. The outcome should differ."
edit 1.1.1 '[string, "null"]'
skillhost replay order_status --from 1.1.0 --against 1.1.1 --limit 1 || echo "(exit status $?)"

say "The calls that 1.0.0 got should not."
skillhost replay order_status --from 1.0.0 --against 1.1.1

say "Roll the fix out in steps. It is promoted by itself."
skillhost deploy skills/order_status --steps 10,50,100 --min-calls 2 --min-time 1s
traffic_until_the_canary_ends
skillhost rollout status order_status

say "1.2.0 never fails, but its dollars have become yen. Try it where no customer sees it."
edit 1.2.0 '[string, "null"]'
LC_ALL=C sed s/USD/JPY/g "$shipped/handler.wasm" >skills/order_status/handler.wasm
skillhost deploy skills/order_status --shadow
printf '\nCalls: '
for _ in {1..5}; do customer; done
echo
skillhost rollout status order_status
skillhost replay order_status --shadow --limit 1 || echo "(exit status $?)"

say "Suppose that nobody looked. Customers get it, and give each answer a thumb."
skillhost rollout set order_status --percent 30
traffic_until_the_canary_ends thumb
skillhost rollout wait order_status || echo "(exit status $?)"
