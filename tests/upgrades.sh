#!/usr/bin/env bash
# Each earlier version in sql/, once updated, must equal a fresh install. Runs under scripts/staged.sh.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../scripts/lib.sh"

find_postgres
url=$(scripts/postgres.sh start "$LEGWORK_STAGE/cluster-upgrades" "$LEGWORK_STAGE/extension" fsync=off)

# sql DATABASE STATEMENTS
sql() { "$pg_bindir/psql" -XAtq -v ON_ERROR_STOP=1 "${url%/*}/$1" <<<"SET client_min_messages = warning; $2"; }

# dump DATABASE: without what may differ. The psql commands hold a random key, a new column comes last
# in its table, Postgres 18 names NOT NULL after a column's first name, and grants come in any order.
dump() {
  "$pg_bindir/pg_dump" --schema-only "${url%/*}/$1" | sed -E '/^\\/d; s/ CONSTRAINT \w+ NOT NULL/ NOT NULL/' |
    awk '/^CREATE TABLE/ { table = $3; next } /^\)/ { table = "" }
         table || /^(GRANT|REVOKE)/ { sub(/,$/, ""); print table $0 | "sort"; next } { print }'
}

# schema_from VERSION: installs that version, grants, updates, and prints the result.
schema_from() {
  sql postgres "CREATE DATABASE \"$1\""
  sql "$1" "CREATE EXTENSION legwork VERSION '$1';
    SELECT legwork.grant_observer('observer'), legwork.grant_backend('backend'), legwork.grant_service('service');
    ALTER EXTENSION legwork UPDATE" >/dev/null
  # The tables whose rows a backup keeps, and the grants that it keeps.
  sql "$1" "SELECT unnest(extconfig)::regclass::text FROM pg_extension ORDER BY 1"
  dump "$1"
  # Cut loose from the extension, its objects are dumped in full.
  sql "$1" "DELETE FROM pg_depend WHERE deptype = 'e'; DELETE FROM pg_init_privs WHERE privtype = 'e'"
  dump "$1"
}

sql postgres "CREATE ROLE observer; CREATE ROLE backend; CREATE ROLE service"
schema_from "$version" >"$LEGWORK_STAGE/fresh"
for script in sql/legwork--*.sql; do
  old=$(basename "${script##*/legwork--}" .sql)
  [[ $old != *--* && $old != "$version" ]] || continue
  schema_from "$old" >"$LEGWORK_STAGE/updated"
  diff -u "$LEGWORK_STAGE"/{fresh,updated} || die "upgrades: $old, once updated, differs from a fresh $version"
  say "upgrades: $old updates to $version"
done
