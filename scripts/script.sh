#!/usr/bin/env bash
# script.sh [--check]: refreshes the committed install and upgrade scripts from the extension's source.
# With --check it only compares them with those of the last build.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

if (($# == 0)); then
  scripts/setup.sh
  scripts/cargo.sh build --lib --bins --test manual
fi

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
write_scripts debug "$fresh"
for script in "$fresh"/*; do
  committed=sql/${script##*/}
  (($#)) || cp "$script" "$committed"
  diff -u "$committed" "$script" || die "$committed is out of date; run: make script"
done
