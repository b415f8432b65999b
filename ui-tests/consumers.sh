#!/bin/sh
# Builds crates that depend on tooldef as users' crates do, which the workspace's own cannot show.
set -eu
cd "$(dirname "$0")/consumers"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-../../target}/consumers"
cp ../../Cargo.lock .
programs=$CARGO_TARGET_DIR/release

echo "Tools in a library crate, under release LTO"
cargo build --quiet --release --package program --package ecosystem
"$programs/program"

echo "Other crates' types and attributes"
"$programs/ecosystem" >/dev/null

echo "A renamed dependency, under strict lints"
cargo clippy --quiet --release --package strict -- -D warnings
