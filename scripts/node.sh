#!/usr/bin/env bash
# Copies the JavaScript of the benchmark and the examples to the build folder, installs its packages
# beside it, and prints that folder. Several of these may run at once.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

command -v npm >/dev/null || scripts/setup.sh npm
mkdir -p "$target/node"
cd "$target/node"
exec 9<.
flock 9
files=("$root"/tests/bench/node/* "$root"/examples/drivers/*.js)
wanted=$(sha256sum "${files[@]}")
if [[ ! -f copied || $(<copied) != "$wanted" ]]; then
  rm -f ./*.js
  cp "${files[@]}" .
  echo "$wanted" >copied
fi
if ! cmp -s package.json node_modules/installed; then
  npm install --silent --no-audit --no-fund --ignore-scripts >&2
  cp package.json node_modules/installed
fi
pwd
