# needs: containers
# buildah stands in for Docker, and an API server without nodes for a cluster. All listens on loopback only.
export MERGEBOOK_ADMIN_KEY=the-admin-key-of-the-container DATABASE_URL=unused
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
cp -r "$ROOT"/{.dockerignore,Dockerfile,README.md,deploy,migrations,pyproject.toml,service} .

free_port() { python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
while_starting() { until "$@" >/dev/null 2>&1; do kill -0 $!; sleep 0.2; done; }
buildah() { BUILDAH_ISOLATION=chroot command buildah --storage-driver vfs --root "$work/images" --runroot "$work/run" "$@"; }

docker() { "docker_$1" "${@:2}"; }

docker_build() {
    debootstrap --variant=minbase --include=python3-venv,ca-certificates bookworm "$work/base" >/dev/null
    cp /etc/ssl/certs/ca-certificates.crt "$work/base/etc/ssl/certs"
    local base
    base=$(buildah from scratch)
    buildah add "$base" "$work/base" /
    buildah config --env PATH=/usr/bin:/usr/sbin --env PIP_CERT=/etc/ssl/certs/ca-certificates.crt "$base"
    buildah commit --rm "$base" base
    buildah bud --format docker --pull-never --build-arg BASE=base "$@"
}

docker_run() {
    local image=${*: -1} container port
    container=$(buildah from --pull-never "$image")
    port=$(free_port)
    local -x MERGEBOOK_URL=http://127.0.0.1:$port MERGEBOOK_KEY=$MERGEBOOK_ADMIN_KEY
    local root
    root=$(buildah mount "$container")
    cp -a "$root/data" "$root/tmp" "$work"
    inside() {
        buildah run --volume "$work/data:/data" --volume "$work/tmp:/tmp" --env MERGEBOOK_ADMIN_KEY="$MERGEBOOK_KEY" \
            --env MERGEBOOK_HOST=127.0.0.1 --env MERGEBOOK_PORT="$port" "$container" -- "$@"
    }
    # The image's own commands, each as an array.
    mapfile -t start < <(buildah inspect --format '{{range .Docker.Config.Entrypoint}}{{println .}}{{end}}{{range .Docker.Config.Cmd}}{{println .}}{{end}}' "$container")
    mapfile -t health < <(buildah inspect --format '{{range slice .Docker.Config.Healthcheck.Test 1}}{{println .}}{{end}}' "$container")
    test "$(inside id -u)" = 10001
    touch "$work/started"
    for round in first second; do
        inside sh -c 'echo $$ >/tmp/pid; exec "$@"' sh "${start[@]}" >>"$work/log" 2>&1 &
        while_starting curl --fail "$MERGEBOOK_URL/healthz"
        inside "${health[@]}"
        if [ $round = first ]; then printf aaabdaaabac | mergebook train demo --vocab-size 259 --pattern none; fi
        test "$(printf aaabdaaabac | mergebook encode demo)" = "258 100 258 97 99"
        kill "$(cat "$work/tmp/pid")"
        wait $!
    done
    test -z "$(grep compiling "$work/log"; find "$root" -user 10001 -newer "$work/started")"
}

docker_compose() {
    test "${*:3}" = "up --build"
    docker-compose "$1" "$2" config --quiet
}

start_cluster() {
    local etcd=http://127.0.0.1:$(free_port) port=$(free_port)
    etcd --data-dir "$work/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
        --listen-peer-urls "http://127.0.0.1:$(free_port)" --log-level fatal &
    openssl genrsa -out "$work/accounts.key" 2048
    echo "$MERGEBOOK_ADMIN_KEY,admin,1,system:masters" >"$work/tokens"
    kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$port" \
        --endpoint-reconciler-type none --cert-dir "$work" --token-auth-file "$work/tokens" \
        --service-account-issuer test --service-account-{,signing-}key-file="$work/accounts.key" 2>../cluster.log &
    cluster=(--kubeconfig /dev/null --cache-dir "$work/cache" --server "https://127.0.0.1:$port"
        --certificate-authority "$work/apiserver.crt" --token "$MERGEBOOK_ADMIN_KEY" --warnings-as-errors)
    while_starting kubectl label namespace default pod-security.kubernetes.io/warn=restricted
}

kubectl() {
    [ -v cluster ] || start_cluster
    command kubectl "${cluster[@]}" "$@"
}
