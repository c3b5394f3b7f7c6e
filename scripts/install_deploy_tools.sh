#!/bin/sh
# The programs that tests/deploy runs, unpacked into the user's cache. Needs apt and micromamba.
set -eu

tools="${XDG_CACHE_HOME:-$HOME/.cache}/newsprism/deploy-tools"
packages="docker-compose=5.5.1 etcd=3.4.16 kubernetes-client=1.34.3 kubernetes-server=1.34.3"

if [ "$(cat "$tools/installed" 2>/dev/null)" != "$packages" ]; then
    rm -rf "$tools"
    # shellcheck disable=SC2086
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge $packages

    # Debian's Prometheus, because conda-forge's has no promtool. Unpacking it starts no service.
    temporary=$(mktemp -d)
    trap 'rm -rf "$temporary"' EXIT
    cd "$temporary"
    apt-get -qq download prometheus || { apt-get -qq update && apt-get -qq download prometheus; }
    if apt-cache show promtool 2>/dev/null | grep -q .; then  # a package of its own after Debian 12
        apt-get -qq download promtool
    fi
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
    cp usr/bin/prometheus usr/bin/promtool "$tools/bin/"

    echo "$packages" >"$tools/installed"
fi
echo "The deployment tests' tools are in $tools/bin"
