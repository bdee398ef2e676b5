#!/usr/bin/env bash
# Installs every requirements.txt of the tree into one Python environment, and prints its folder.
# Several of these may run at once.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

venv=$target/venv
mkdir -p "$venv"
exec 9<"$venv"
flock 9

mapfile -t requirements < <(sources requirements.txt)
wanted=$(sha256sum "${requirements[@]}")
if [[ ! -f $venv/installed || $(<"$venv/installed") != "$wanted" ]]; then
  rm -f "$venv/installed"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv" >&2
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "${requirements[@]/#/--requirement=}" >&2
  echo "$wanted" >"$venv/installed"
fi
echo "$venv"
