#!/usr/bin/env bash
# packages.sh debug|release: packs and installs what was last built, each way into a scratch root, and
# runs the demo from each, away from the checkout. The system and its cluster stay untouched.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../scripts/lib.sh"

profile=${1:?expected debug or release}
find_postgres
umask 022
scratch=$(mktemp -d "$LEGWORK_TMPDIR/legwork-packages-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
chmod 711 "$scratch"
cp -r --parents Cargo.toml scripts examples/demo.sh examples/github "$scratch"

# runs_the_demo NAME ROOT BINARY
runs_the_demo() {
  local stage=$scratch/stage-$1 file
  for file in "$pg_libdir/legwork.so" "$pg_sharedir"/extension/legwork{.control,--{"$version","$previous","$previous--$version"}.sql}; do
    [[ -s $2$file ]] || die "$1: $file is missing"
  done
  mkdir "$stage"
  ln -s "$2" "$stage/extension"
  ln -s "$3" "$stage/legwork"
  LEGWORK_STAGE=$stage BUILD_SECONDS=0 timeout 120 "$scratch/examples/demo.sh" >"$stage/output" ||
    die "$1: the demo failed: $(<"$stage/output")"
  say "$1: the demo ran"
}

# holds_the_service ROOT
holds_the_service() {
  local settings=$1/etc/default/legwork help name complaints
  [[ $(stat -c %a "$settings") == 600 ]] || die "deb: others could read the database's password"
  help=$("$1/usr/bin/legwork" serve --help)
  while read -r name; do
    [[ $help == *"[env: $name"[]=]* ]] || die "deb: the service does not read $name"
  done < <(grep -oP '^#\K\w+(?==)' "$settings")

  if command -v systemd-analyze >/dev/null; then
    sed -E "s|^(ExecStart\|EnvironmentFile)=|&$1|" "$1/usr/lib/systemd/system/legwork.service" >"$scratch/legwork.service"
    # A misspelt key draws a warning, but no failing status.
    complaints=$(systemd-analyze verify --recursive-errors no "$scratch/legwork.service" 2>&1) || die "deb: $complaints"
    [[ $complaints != *legwork.service* ]] || die "deb: $complaints"
    say "deb: systemd accepts the unit"
  else
    say "deb: skipped the unit, systemd-analyze is missing"
  fi
}

DESTDIR=$scratch/install scripts/install.sh "$profile" >/dev/null
runs_the_demo install "$scratch/install" "$(realpath "$target/$profile/legwork")"

scripts/package.sh "$profile" "$scratch" >/dev/null
unpacked=$scratch/unpacked
mkdir "$unpacked"
tar -C "$unpacked" --strip-components 1 -xf "$scratch"/legwork-*.tar.gz
install -D -t "$scratch/tarball$pg_libdir" "$unpacked/lib/legwork.so"
install -D -m 644 -t "$scratch/tarball$pg_sharedir/extension" "$unpacked"/extension/*
runs_the_demo tarball "$scratch/tarball" "$unpacked/bin/legwork"

if [[ $pg_libdir == /usr/lib/postgresql/* ]]; then
  for package in "postgresql-$pg_major-legwork" legwork; do
    dpkg-deb --extract "$scratch/${package}_$version"-*.deb "$scratch/deb"
    entry=$(zcat "$scratch/deb/usr/share/doc/$package/changelog.Debian.gz" | dpkg-parsechangelog -l -)
    maintainer=$(dpkg-deb --field "$scratch/${package}_$version"-*.deb Maintainer)
    [[ $entry == *"Version: $version-1"*"Maintainer: $maintainer"* ]] || die "deb: $package has no changelog entry for $version by $maintainer"
  done
  runs_the_demo deb "$scratch/deb" "$scratch/deb/usr/bin/legwork"
  holds_the_service "$scratch/deb"
fi
