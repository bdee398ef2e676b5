#!/usr/bin/env bash
# Installs a private Gitea from conda-forge, for the test of examples/backend, and prints its program's name.
# Several of these may run at once.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

release=1.25
# Not in the checkout, which Gitea's user may be unable to enter.
home=$LEGWORK_TMPDIR/legwork-gitea$release-$EUID
own_folder "$home"
exec 9>"$home/lock"
flock 9

if [[ ! -e $home/ready ]]; then
  command -v micromamba >/dev/null || die "micromamba is missing; install it, or set LEGWORK_GITEA to a Gitea of your own"
  say "installing Gitea $release into $home"
  umask 022
  rm -rf "$home/gitea"
  micromamba create --yes --quiet --prefix "$home/gitea" --override-channels --channel conda-forge "gitea=$release" >&2
  touch "$home/ready"
fi
echo "$home/gitea/bin/gitea"
