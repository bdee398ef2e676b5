#!/usr/bin/env bash
# db.sh start|stop: this checkout's own Postgres, with the release build and durable settings.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

home=$LEGWORK_TMPDIR/legwork-db-$EUID-$(sha256sum <<<"$root" | cut -c 1-12)
own_folder "$home"
exec 9>"$home/lock"
flock 9

# The server must not inherit the lock.
postgres() { scripts/postgres.sh "$1" "$home/cluster" "${@:2}" 9>&-; }

if [[ ${1:?expected start or stop} == stop ]]; then
  postgres stop
  exit
fi

scripts/setup.sh 9>&-
find_postgres
build_release 9>&-
rm -rf "$home/fresh"
stage release "$home/fresh"

differs() { ! diff -rq "$home/fresh$1" "$home/stage$1" &>/dev/null; }
# Only a release can be updated: between releases, the schema changes under one version number.
from_release=false
! grep -qs "^default_version = '$previous'" "$home/stage$pg_sharedir/extension/legwork.control" || from_release=true
if differs "$pg_sharedir" && ! $from_release; then
  [[ ! -d $home/cluster ]] || say "the schema has changed, so the private database starts empty"
  postgres remove
fi
if differs ''; then
  postgres stop
  rm -rf "$home/stage"
  mv "$home/fresh" "$home/stage"
fi
rm -rf "$home/fresh"
url=$(postgres start "$home/stage")
if $from_release; then "$pg_bindir/psql" -Xq "$url" -c 'ALTER EXTENSION legwork UPDATE' >&2; fi
echo "$url"
