#!/usr/bin/env bash
# conda.sh gitea|tofu|weed: installs a private copy of that program from conda-forge, for the tests, and
# prints its path. Several of these may run at once.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

program=${1:-}
case $program in
  gitea) package=gitea release=1.25 ;;
  tofu) package=opentofu release=1.11 ;;
  weed) package=seaweedfs release=4.18 ;;
  *) die "expected gitea, tofu or weed, but found '$program'" ;;
esac

# Not in the checkout, which the program's user may be unable to enter.
home=$LEGWORK_TMPDIR/legwork-$package$release-$EUID
own_folder "$home"
exec 9>"$home/lock"
flock 9

if [[ ! -e $home/ready ]]; then
  command -v micromamba >/dev/null || die "micromamba is missing; install it, or give the test a $program of your own"
  say "installing $package $release into $home"
  umask 022
  rm -rf "${home:?}/$package"
  micromamba create --yes --quiet --prefix "$home/$package" --override-channels --channel conda-forge "$package=$release" >&2
  touch "$home/ready"
fi
echo "$home/$package/bin/$program"
