#!/usr/bin/env bash
# staged.sh debug|release COMMAND...: runs a program that uses the test harness, on a private copy of
# what was last built. Afterwards it removes every Postgres that the program started.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

find_postgres
LEGWORK_STAGE=$(mktemp -d "$LEGWORK_TMPDIR/legwork-test-XXXXXX")
export LEGWORK_STAGE

clean_up() {
  local status=$?
  shopt -s nullglob
  local clusters=("$LEGWORK_STAGE"/cluster-*)
  if ((status && ${#clusters[@]})); then
    cat "${clusters[@]/%//log}" >"$target/postgres.log" && say "the server's log is in $target/postgres.log"
  fi
  for cluster in "${clusters[@]}"; do scripts/postgres.sh remove "$cluster"; done
  rm -rf "$LEGWORK_STAGE"
}
trap clean_up EXIT

chmod 711 "$LEGWORK_STAGE"
stage "$1" "$LEGWORK_STAGE/extension"
cp "$target/$1/legwork" "$target/$1/legwork-gitlab" "$LEGWORK_STAGE"
"${@:2}"
