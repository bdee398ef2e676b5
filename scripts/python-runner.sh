#!/usr/bin/env bash
# Installs gitlab-python-runner, against which the gateway is tested, and prints its program's path.
# Several of these may run at once.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

# The runner does not start with the newest emulator, and does not declare the toolbelt.
wanted=(gitlab-python-runner==14.3.20 gitlab-emulator==0.11.1 requests-toolbelt==1.0.0)
venv=$target/python-runner
mkdir -p "$venv"
exec 9<"$venv"
flock 9

if [[ ! -f $venv/installed || $(<"$venv/installed") != "${wanted[*]}" ]]; then
  scripts/setup.sh python3-venv
  say "installing ${wanted[0]} into $venv"
  python3 -m venv --clear "$venv" >&2
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "${wanted[@]}" >&2
  echo "${wanted[*]}" >"$venv/installed"
fi
echo "$venv/bin/gitlab-runner.py"
