#!/usr/bin/env bash
# with-postgres.sh MAJOR COMMAND...: runs a command with PG_CONFIG set to that version of Postgres. It takes
# the system's if that has its server headers, and otherwise installs a private one from conda-forge.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

(($# > 1)) || die "expected a version and a command, as in: scripts/with-postgres.sh 18 make test"
major=$1
shift
is_supported "$major" || die "found the version $major; expected one of: ${majors[*]}"

if [[ -x /usr/lib/postgresql/$major/bin/postgres && -e /usr/include/postgresql/$major/server/postgres.h ]]; then
  PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config exec "$@"
fi

# Not in the checkout, which the server's user may be unable to enter.
home=$LEGWORK_TMPDIR/legwork-pg$major-$EUID
own_folder "$home"

(
  flock 9
  [[ ! -e $home/ready ]] || exit 0
  command -v micromamba >/dev/null || die "micromamba is missing; install it, or set PG_CONFIG to a Postgres $major of your own"
  say "installing Postgres $major into $home"
  umask 022
  rm -rf "$home/postgres"
  micromamba create --yes --quiet --prefix "$home/postgres" --override-channels --channel conda-forge "postgresql=$major" >&2
  touch "$home/ready"
) 9>"$home/lock"

PG_CONFIG=$home/postgres/bin/pg_config exec "$@"
