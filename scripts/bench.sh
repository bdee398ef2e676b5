#!/usr/bin/env bash
# bench.sh [PART...]: runs the benchmark on a throwaway Postgres. See docs/benchmark.md.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

scripts/setup.sh
bench=$(build_program bench --release --bench bench)
# Thousands of runners hold a socket each.
ulimit -n "$(ulimit -Hn)"
LEGWORK_TARGET=$target exec scripts/staged.sh release "$target/release/deps/$bench" "$@"
