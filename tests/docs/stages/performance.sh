# A benchmark needs minutes of an idle machine, so make only works out what it would run.
make() { command make -C "$ROOT" --dry-run "$@"; }
