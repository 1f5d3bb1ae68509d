# needs: vocabularies
cp -r "$ROOT/docs" .

# In the environment that is running, so with nothing to install; and of the tests only one file, or they would recur.
make() {
    local venv=$(python -c 'import sys; print(sys.prefix)')
    local make=(env make -C "$ROOT" VENV="$venv" --old-file "$venv/.base" --old-file "$venv/.test" "$1")
    case "$1" in
    run) until_ready "listening on" "${make[@]}" ARGS="--port 0 --workers 1 --data-dir $PWD/data" || true ;;  # make fails once it is stopped.
    test) "${make[@]}" ARGS="--numprocesses 0 -p no:cacheprovider tests/store/test_leases.py" ;;
    *) return 1 ;;
    esac
}
