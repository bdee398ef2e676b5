#!/usr/bin/env bash
# previous.sh debug|release: builds the last release, and prints a folder that has its `extension` and
# its `legwork`. It prints nothing if that release cannot be built here. Runs under scripts/staged.sh.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"

find_postgres
unpack_previous >&2 || exit 0
old_cargo build --profile "${1/debug/dev}" --exclude legwork-tests
folder=$LEGWORK_STAGE/previous
install -d -m 711 "$folder"
stage_previous "$1" "$folder/extension"
cp "$old/target/$1/legwork" "$folder"
echo "$folder"
