# The servers that the fleet tests start for themselves, on loopback.

# libfaketime gives a process a wrong date.
apt_install postgresql pgbouncer openssl docker-registry libfaketime

check_fleet() {
    mypy --strict tests/fleet/measure.py
}
