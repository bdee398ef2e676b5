#!/usr/bin/env bash
# Checks the format and the lints of the Rust, shell, Python and JavaScript sources.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

cargo fmt --version &>/dev/null || rustup component add rustfmt
cargo clippy --version &>/dev/null || rustup component add clippy
cargo fmt --all --check

mapfile -t shell < <(sources '*.sh')
shellcheck --external-sources .ci/run "${shell[@]}"

mapfile -t python < <(sources '*.py')
venv=$(scripts/venv.sh)
"$venv/bin/python" -m ruff check --no-cache "${python[@]}"
"$venv/bin/python" -m ruff format --no-cache --check "${python[@]}"
"$venv/bin/python" -m mypy --strict --cache-dir "$target/mypy" "${python[@]}"

node=$(scripts/node.sh)
(cd "$node" && npx --no tsc && npx --no oxlint -- --deny-warnings ./*.js)

scripts/cargo.sh clippy --all-targets -- -D warnings
