# shellcheck shell=bash
# The binary of release 1, which the tests of a mixed fleet run beside today's.

export SKILLHOST_RELEASE_1="$TOOLS/release-1/skillhost"

build_release_1() (
  commit=b1e9ab3
  if ! git cat-file -e "$commit^{commit}"; then
    echo "Release 1 is built from commit $commit. In a shallow clone: git fetch --unshallow" >&2
    exit 1
  fi
  work=$(mktemp -d)
  # Cargo keeps this build where it keeps the checkout's, and tells the two apart by time alone.
  # So the source gets new timestamps, and the build is removed whether or not it succeeds.
  trap 'cargo clean --quiet --package skillhost; rm -rf "$work"' EXIT
  git archive "$commit" | tar -xm -C "$work"
  # With today's manifest, and with the example, every dependency is shared with the tests.
  cp Cargo.toml Cargo.lock "$work"
  (cd "$work" && cargo build --quiet --locked --bins --examples)
  install -D "$CARGO_TARGET_DIR/debug/skillhost" "$SKILLHOST_RELEASE_1.new"
)

# The last step comes after the cleaning, so a run that was killed starts over.
ensure_release_1() {
  [ ! -x "$SKILLHOST_RELEASE_1" ] || return 0
  build_release_1
  mv "$SKILLHOST_RELEASE_1.new" "$SKILLHOST_RELEASE_1"
}

check_released() {
  mypy --strict tests/stored/release-1/record.py
}
