#!/usr/bin/env bash
# Runs the long race and the long chaos test side by side, on throwaway clusters. See docs/contributing.md.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

scripts/setup.sh
soak=$(build_program simulation --release --test simulation)
part=(scripts/staged.sh release "$target/release/deps/$soak" --ignored --nocapture)

"${part[@]}" many_kills &
kills=$! status=0
# The race would take every core, and leave the runners no time to work between kills.
nice -n 10 "${part[@]}" many_operations || status=$?
wait "$kills" || status=$?
exit "$status"
