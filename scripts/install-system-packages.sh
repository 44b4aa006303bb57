#!/bin/sh
# Installs those of the named Debian packages that are missing. Does nothing on other systems.
set -eu
command -v apt-get >/dev/null || exit 0

missing=
for package in "$@"; do
    [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
if [ -n "$sudo" ] && ! command -v sudo >/dev/null; then
    echo "There is no sudo here. As root, run: apt-get install$missing" >&2
    exit 1
fi
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
