# The servers that the fleet tests start for themselves, on loopback.

apt_install postgresql docker-registry

check_fleet() {
    mypy --strict tests/fleet/measure.py
}
