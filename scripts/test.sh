#!/usr/bin/env bash
# test.sh [--no-lint]: runs every check: the committed SQL scripts, the tests, upgrades, packages and the lints.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

scripts/setup.sh curl dpkg-dev jq libfaketime openssl pgbouncer python3-venv shellcheck
scripts/cargo.sh build --lib --bins --tests

scripts/script.sh --check

# The lints get the processor time that the tests leave while they wait. Without the trap, they would outlive Ctrl-C.
(
  trap - INT
  [[ ${1:-} == --no-lint ]] || exec nice -n 19 scripts/lint.sh
) &>"$target/lint.log" &
lints=$!
trap 'wait; cat "$target/lint.log"' EXIT

# Each suite gets a stage of its own, so that its hundreds of databases are gone before the next one starts.
scripts/cargo.sh test --no-fail-fast --config "target.'cfg(all())'.runner = ['scripts/staged.sh', 'debug']"
scripts/staged.sh debug tests/upgrades.sh
scripts/staged.sh debug tests/upgrade/previous.sh
tests/packages.sh debug
wait "$lints"
trap - EXIT
cat "$target/lint.log"
say "every check passed"
