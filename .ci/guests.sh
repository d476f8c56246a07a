# The tests' guests and the benchmark's peers, which are outside the workspace.

check_guests() (
    export CARGO_TARGET_DIR="$CARGO_TARGET_DIR/tmp/guests"
    for manifest in tests/guests/Cargo.toml benches/peers/extism/Cargo.toml; do
        cargo fmt --manifest-path "$manifest" --all --check
        cargo clippy --manifest-path "$manifest" --quiet --locked --workspace \
            --target wasm32-wasip2 -- -D warnings
    done
    mypy --strict --python-executable "$CLIENTS_PYTHON" benches/peers/*.py
)
