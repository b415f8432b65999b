#!/bin/sh
# Builds crates that depend on tooldef as users' crates do, which the workspace's own cannot show.
set -eu
cd "$(dirname "$0")/consumers"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-../../target}/consumers"
cp ../../Cargo.lock .

echo "A renamed dependency, under strict lints"
cargo clippy --quiet --package strict -- -D warnings

echo "Other crates' types and attributes, and one schema with and without preserve_order"
plain=$(cargo run --quiet --package ecosystem)
ordered=$(cargo run --quiet --package ecosystem --features preserve-order)
if [ "$plain" != "$ordered" ]; then
    printf 'The schemas differ:\n%s\n%s\n' "$plain" "$ordered" >&2
    exit 1
fi

echo "Tools in a library crate, under release LTO"
cargo run --quiet --package program --release
