# shellcheck shell=bash
# The crate as `cargo package` makes it.

# It must be whole, and compile away from the checkout with no optional feature.
lint_the_package() (
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  # Cargo silently leaves out any folder that holds a Cargo.toml.
  diff <(git ls-files guest-sdk host wit | sort) \
    <(cargo package --list --allow-dirty | grep -E '^(guest-sdk|host|wit)/' | sort)
  rm -f "$CARGO_TARGET_DIR"/package/skillhost-*.crate
  cargo package --quiet --locked --allow-dirty --no-verify
  # New timestamps, or Cargo would take an earlier run's result for this one.
  tar -xmf "$CARGO_TARGET_DIR"/package/skillhost-*.crate -C "$work" --strip-components 1
  cd "$work" && cargo clippy --locked --no-default-features -- -D warnings
)
