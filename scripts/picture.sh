#!/usr/bin/env bash
# picture.sh [FILE]: runs the demo, and draws its run as the README's picture, or into FILE.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

exec examples/demo.sh --file scripts/picture.sql --output "${1:-docs/run.svg}"
