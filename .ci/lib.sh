# shellcheck shell=bash
# Shared by the scripts in this folder.

# Programs that are not Debian's go here.
TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/tooldef-ci"
export PATH="$TOOLS/python/bin:$PATH"

# Installs those of the named Debian packages that are missing.
debian() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    local root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || root=(sudo "${root[@]}")
    "${root[@]}" apt-get -qq update
    "${root[@]}" apt-get -qq --yes --no-install-recommends -o DPkg::Lock::Timeout=300 install "$@"
}

# Installs Python packages into an environment of our own.
pypi() {
    [ -x "$TOOLS/python/bin/pip" ] || python3 -m venv "$TOOLS/python"
    "$TOOLS/python/bin/pip" install --quiet --disable-pip-version-check "$@"
}
