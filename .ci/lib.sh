# shellcheck shell=bash
# Shared by the scripts in this folder.

# Programs that are not Debian's go here.
TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/tooldef-ci"
export PATH="$TOOLS/python/bin:$PATH"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$PWD/target}"

# Any other choice of packages or features would compile dependencies again.
ALL_FEATURES=(--workspace --all-features --exclude tooldef-ui-tests)

# Prints the folder that holds every program and example, with all features.
built() {
    cargo test --quiet --no-run "${ALL_FEATURES[@]}" >&2 && echo "$CARGO_TARGET_DIR/debug"
}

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

# conda NAME PACKAGE...: installs packages of conda-forge in $TOOLS/NAME.
conda() {
    if ! command -v micromamba >/dev/null; then
        echo "Installing ${*:2} needs micromamba." >&2
        return 1
    fi
    micromamba create --quiet --yes --prefix "$TOOLS/$1" --channel conda-forge "${@:2}"
}

# Runs check_wire.py on each line of `API KIND FILE`, in one process, since loading an SDK is what takes time.
check_wire() {
    PYTHONPATH=.ci python -B -c '
import sys
from check_wire import main
cases = [line.rstrip().split(" ", 2) for line in sys.stdin]
failed = [case[2] for case in cases if main(case)]
sys.exit(f"failed: {failed}" if failed or not cases else print(len(cases), "files passed"))
'
}
