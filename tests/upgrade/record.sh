#!/usr/bin/env bash
# record.sh STAGE: has the last release make the dump and the outcome that the tests compare with.
# STAGE holds that release's extension, as `DESTDIR=STAGE make install` in its checkout lays it out.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"

find_postgres
scratch=$(mktemp -d "$LEGWORK_TMPDIR/legwork-record-XXXXXX")
trap 'scripts/postgres.sh remove "$scratch/cluster"; rm -rf "$scratch"' EXIT
chmod 711 "$scratch"
url=$(scripts/postgres.sh start "$scratch/cluster" "${1:?expected the folder of a staged extension}" fsync=off autovacuum=off)
here=tests/upgrade

sql() { "$pg_bindir/psql" -XAtq -v ON_ERROR_STOP=1 "$@"; }

found=$(sql "$url" -c 'SELECT legwork.version()')
[[ $found == "$previous" ]] || die "$1 holds legwork $found; expected $previous"

sql "$url" -c 'CREATE ROLE app' -f "$here/start.sql" >/dev/null
# Without the psql commands \restrict and \unrestrict, which an older psql does not know.
"$pg_bindir/pg_dump" "$url" | sed -E '/^\\(un)?restrict /d' >"$here/$previous/dump.sql"
sql "$url" -f "$here/finish.sql" >"$here/$previous/outcome.jsonl"
