#!/usr/bin/env bash
# A plain HTTP service becomes a skill, and then its rewrite in wasm takes over by a canary. It needs
# python3, and `skillhost` on PATH or named by $SKILLHOST.
set -euo pipefail

binary=$(command -v "${SKILLHOST:-skillhost}") || { echo "skillhost is not on PATH" >&2; exit 2; }
[[ $binary == /* ]] || binary=$PWD/$binary
here=$(cd "$(dirname "$0")" && pwd)
rewrite=$here/../../skills/order_status
work=$(mktemp -d)
cd "$work"
python3 "$here/service.py" "$rewrite/orders.json" >address 2>/dev/null &
service=$!
trap 'kill "$service" 2>/dev/null || true; rm -rf "$work"' EXIT
until [ -s address ]; do kill -0 "$service"; sleep 0.1; done

say() { printf '\n## %s\n' "$*"; }
skillhost() { printf '\n$ skillhost %s\n' "$*"; "$binary" "$@" 2>&1; }

say "On the first day, the service gets a manifest and a grant."
cat >skillhost.yaml <<EOF
vars: {ORDERS_API: "$(cat address)"}
grants:
  order_status: {network: ["\${ORDERS_API}"]}
EOF
mkdir -p skills/order_status
cat "$rewrite/manifest.yaml" - >skills/order_status/manifest.yaml <<'EOF'
handler: {http: "${ORDERS_API}/orders/status"}
permissions: {network: ["${ORDERS_API}"]}
EOF
skillhost deploy skills/order_status
skillhost show order_status
skillhost call order_status order_id=A1001
skillhost call order_status order_id=A9999 || true
skillhost calls

say "Later it is rewritten. Version 2 has a handler.wasm, and needs no network."
sed 's/^version: .*/version: 2.0.0/' "$rewrite/manifest.yaml" >skills/order_status/manifest.yaml
cp "$rewrite/handler.wasm" skills/order_status/
skillhost deploy skills/order_status --steps 20,50,100 --min-calls 3 --min-time 1s

say "Each conversation gets the service or the rewrite, until the rewrite has earned them all."
for customer in {1..1000}; do
  "$binary" call order_status "order_id=A100$((customer % 5 + 1))" --conversation "chat-$customer" >/dev/null 2>&1
  [[ $("$binary" rollout status order_status --json) == *'"state": "canary"'* ]] || break
done
skillhost rollout status order_status

kill "$service"
say "The service is gone, and nobody notices."
skillhost call order_status order_id=A1001
