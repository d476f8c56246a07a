# The router's benchmark needs data sets that are not in the repository, so it is only type-checked.

check_routing() {
    mypy --strict benches/routing/run.py
}
