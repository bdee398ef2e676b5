#!/usr/bin/env bash
# test.sh [--no-lint]: runs every check: the committed SQL scripts, the tests, upgrades and packages, then the lints.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

scripts/setup.sh curl dpkg-dev jq libfaketime openssl pgbouncer python3-venv shellcheck
scripts/cargo.sh build --lib --bins --tests

scripts/script.sh --check

scripts/staged.sh debug scripts/cargo.sh test --no-fail-fast
scripts/staged.sh debug tests/upgrades.sh
scripts/staged.sh debug tests/upgrade/previous.sh
tests/packages.sh debug
[[ ${1:-} == --no-lint ]] || scripts/lint.sh
say "every check passed"
