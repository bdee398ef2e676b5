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

# holds_the_unit ROOT NAME [SUBCOMMAND]
holds_the_unit() {
  local settings=$1/etc/default/$2 unit=$2.service help name complaints
  [[ $(stat -c %a "$settings") == 600 ]] || die "deb: others could read the database's password in $settings"
  help=$("$1/usr/bin/$2" "${@:3}" --help)
  while read -r name; do
    [[ $help == *"[env: $name"[]=]* ]] || die "deb: $2 does not read $name"
  done < <(grep -oP '^#\K(?!AWS_)\w+(?==)' "$settings")

  if command -v systemd-analyze >/dev/null; then
    sed -E "s|^(ExecStart\|EnvironmentFile)=|&$1|" "$1/usr/lib/systemd/system/$unit" >"$scratch/$unit"
    # A misspelt key draws a warning, but no failing status.
    complaints=$(systemd-analyze verify --recursive-errors no "$scratch/$unit" 2>&1) || die "deb: $complaints"
    [[ $complaints != *"$unit"* ]] || die "deb: $complaints"
    say "deb: systemd accepts $unit"
  else
    say "deb: skipped $unit, systemd-analyze is missing"
  fi
}

# runs_the_gateway ROOT: as its unit does, with the secrets file as it comes and with its example turned on.
runs_the_gateway() (
  local cluster=$scratch/cluster-gateway secrets=$1/etc/legwork-gitlab url key command folder listening
  [[ $(stat -c %a "$secrets/secrets.yml") == 600 ]] || die "deb: others could read the gateway's secrets"
  mkdir "$scratch/example"
  sed -E 's/^#([^ ]|  )/\1/' "$secrets/secrets.yml" >"$scratch/example/secrets.yml"

  # shellcheck disable=SC2064 # these are known by now
  trap "kill \$(jobs -p) 2>/dev/null || true; scripts/postgres.sh remove ${cluster@Q}" EXIT
  url=$(scripts/postgres.sh start "$cluster" "$1")
  key=$("$pg_bindir/psql" -XAtq "$url" -c "SELECT legwork.add_runner('packaged', '{}')")
  command=$(sed -n 's/^ExecStart=//p' "$1/usr/lib/systemd/system/legwork-gitlab.service")
  for folder in "$secrets" "$scratch/example"; do
    coproc gateway {
      exec env -i CREDENTIALS_DIRECTORY="$folder" DATABASE_URL="$url" LEGWORK_STORE="$scratch/store" \
        LEGWORK_LISTEN=127.0.0.1:0 sh -c "exec ${1@Q}$command" 2>"$scratch/gateway.log"
    }
    read -r -t 60 listening <&"${gateway[0]}" || die "deb: the gateway did not start: $(<"$scratch/gateway.log")"
    curl --silent --show-error --fail --noproxy '*' --output /dev/null --json "{\"token\": \"$key\"}" \
      "${listening#listening on }/api/v4/runners/verify" || die "deb: the gateway did not accept a runner"
    kill $!
    wait $!
  done
  say "deb: the gateway accepted a runner"
)

DESTDIR=$scratch/install scripts/install.sh "$profile" >/dev/null
runs_the_demo install "$scratch/install" "$(realpath "$target/$profile/legwork")"

scripts/package.sh "$profile" "$scratch" >/dev/null
unpacked=$scratch/unpacked
mkdir "$unpacked"
tar -C "$unpacked" --strip-components 1 -xf "$scratch"/legwork-*.tar.gz
install -D -t "$scratch/tarball$pg_libdir" "$unpacked/lib/legwork.so"
install -D -m 644 -t "$scratch/tarball$pg_sharedir/extension" "$unpacked"/extension/*
runs_the_demo tarball "$scratch/tarball" "$unpacked/bin/legwork"
[[ $("$unpacked/bin/legwork-gitlab" --version) == "legwork-gitlab $version" ]] || die "tarball: the gateway does not run"
for file in {legwork,legwork-gitlab}.{service,env} secrets.yml; do
  cmp "packaging/$file" "$unpacked/systemd/$file"
done

if [[ $pg_libdir == /usr/lib/postgresql/* ]]; then
  for package in "postgresql-$pg_major-legwork" legwork legwork-gitlab; do
    dpkg-deb --extract "$scratch/${package}_$version"-*.deb "$scratch/deb"
    entry=$(zcat "$scratch/deb/usr/share/doc/$package/changelog.Debian.gz" | dpkg-parsechangelog -l -)
    maintainer=$(dpkg-deb --field "$scratch/${package}_$version"-*.deb Maintainer)
    [[ $entry == *"Version: $version-1"*"Maintainer: $maintainer"* ]] || die "deb: $package has no changelog entry for $version by $maintainer"
  done
  runs_the_demo deb "$scratch/deb" "$scratch/deb/usr/bin/legwork"
  holds_the_unit "$scratch/deb" legwork serve
  holds_the_unit "$scratch/deb" legwork-gitlab
  runs_the_gateway "$scratch/deb"
fi
