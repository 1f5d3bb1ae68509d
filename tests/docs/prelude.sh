set -e -o pipefail

# `serve` and `worker` would never return. Here they run until they are ready, on a free port of the loopback address.
mergebook() {
    case "$1" in
    serve) until_ready "listening on" mergebook "$@" --host 127.0.0.1 --port 0 --workers 1 ;;
    worker) until_ready "waiting for training jobs" mergebook "$@" ;;
    *) command mergebook "$@" ;;
    esac
}

until_ready() {
    local log
    log=$(mktemp -p ..)
    env "${@:2}" >"$log" 2>&1 &
    until grep -q "$1" "$log"; do
        kill -0 $! 2>/dev/null || { cat "$log"; exit 1; }
        sleep 0.1
    done
    kill $!
    wait $!
}
