#!/usr/bin/env bash
# Rebuilds the test guests, and records the digest of each file that went into them.
# Needs `rustup target add wasm32-wasip2`.
set -euo pipefail
cd "$(dirname "$0")"

target=${CARGO_TARGET_DIR:-target}
remap="--remap-path-prefix"
flags=("$remap=$HOME=/home" "$remap=$PWD=/guests")
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
  flags+=("$remap=$registry=/crates")
done
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f'; echo "${flags[*]}") \
  cargo build --release --target wasm32-wasip2

install -m 644 "$target"/wasm32-wasip2/release/{concurrent,foreign,probe,probe-command,runner,vowels,vowels-command}.wasm .
LC_ALL=C shasum -a 256 Cargo.{toml,lock} ./*/Cargo.toml ./*/src/*.rs ./*/*.wit ../../wit/*.wit \
  > sources.sha256
