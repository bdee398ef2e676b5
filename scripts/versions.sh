#!/usr/bin/env bash
# versions.sh [--no-lint] [--no-package] [MAJOR...]: builds, tests and packages on each supported version of
# Postgres, or on those given. It goes on after a version that fails. The lints run once, at the end.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

lint=true package=true chosen=() failed=()
for argument; do
  case $argument in
    --no-lint) lint=false ;;
    --no-package) package=false ;;
    *)
      is_supported "$argument" || die "found $argument; expected --no-lint, --no-package or one of: ${majors[*]}"
      chosen+=("$argument")
      ;;
  esac
done
((${#chosen[@]})) || chosen=("${majors[@]}")

on() { scripts/with-postgres.sh "$@"; }

for major in "${chosen[@]}"; do
  say "Postgres $major"
  if ! on "$major" scripts/test.sh --no-lint; then
    failed+=("the tests on $major")
  elif $package; then
    on "$major" scripts/package.sh || failed+=("the packages for $major")
  fi
done
if $lint; then on "${chosen[0]}" scripts/lint.sh || failed+=("the lints"); fi

for failure in "${failed[@]}"; do say "$failure failed"; done
((${#failed[@]} == 0)) || exit 1
say "passed on Postgres ${chosen[*]}"
