#!/bin/sh
# Installs OpenGL and any other packages named, on Debian and Ubuntu, if that takes no password.
packages="libegl1 libgl1 libgl1-mesa-dri libglib2.0-0 $*"

command -v apt-get >/dev/null || exit 0
# Asking apt rather than dpkg also counts packages that have been renamed.
if planned=$(apt-get install --simulate --no-upgrade $packages 2>/dev/null); then
    echo "$planned" | grep -q '^Inst ' || exit 0
fi

[ "$(id -u)" = 0 ] || as_root="sudo -n"
if $as_root true 2>/dev/null; then
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends $packages >/dev/null && exit 0
fi
echo "For cameras and videos, run: sudo apt-get install $packages" >&2
