#!/usr/bin/env bash
# Adds the made-up version `rehearsal` and its upgrade script to what scripts/staged.sh has staged.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"

find_postgres
umask 022
staged=$LEGWORK_STAGE/extension$pg_sharedir/extension
cat "sql/legwork--$previous.sql" tests/upgrade/rehearsal.sql >"$staged/legwork--rehearsal.sql"
install_script debug rehearsal "$staged/legwork--rehearsal.sql" >"$staged/legwork--rehearsal--$version.sql"
