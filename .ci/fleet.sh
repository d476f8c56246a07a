# The servers that the fleet tests start for themselves, on loopback.

apt_install postgresql docker-registry

check_fleet() {
    # The store suite reaches into the library, so its Postgres half is not in the test binary.
    cargo test --locked --lib -- --ignored store::
    mypy --strict tests/fleet/measure.py
}
