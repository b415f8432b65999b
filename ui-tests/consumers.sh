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

echo "Other crates' types and attributes, and one schema with and without preserve_order"
plain=$("$programs/ecosystem")
ordered=$(cargo run --quiet --release --package ecosystem --features preserve-order)
if [ "$plain" != "$ordered" ]; then
    printf 'The schemas differ:\n%s\n%s\n' "$plain" "$ordered" >&2
    exit 1
fi

echo "A renamed dependency, under strict lints"
cargo clippy --quiet --release --package strict -- -D warnings
