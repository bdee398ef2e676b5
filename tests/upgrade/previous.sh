#!/usr/bin/env bash
# Builds the last release from git's history, and tests it against what was last built: an update in
# place, the manual's upgrade, and that release's own tests of its examples and commands. Runs under scripts/staged.sh.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"

find_postgres
skip() {
  say "skipped the tests with $previous itself: $1"
  exit
}
[[ ${LEGWORK_TEST_PREVIOUS:-} ]] || skip "LEGWORK_TEST_PREVIOUS is unset"
reason=$(unpack_previous) || skip "$reason"

printf '#!/usr/bin/env bash\nexec %q\n' "$root/scripts/venv.sh" >"$old/scripts/venv.sh"
old_cargo build --lib --bins --test examples --test service

# start_old_cluster NAME: sets url, and installed to the folder from which that cluster loads the old extension.
start_old_cluster() {
  installed=$LEGWORK_STAGE/installed-$1
  stage_previous debug "$installed"
  url=$(scripts/postgres.sh start "$LEGWORK_STAGE/cluster-$1" "$installed" fsync=off autovacuum=off)
}

# The old library starts the runs. Then the new one is installed under a connection that is still open.
updates_in_place() {
  local installed url complaint
  start_old_cluster previous
  local sql=("$pg_bindir/psql" -XAtq -v ON_ERROR_STOP=1 "$url") update=(-c 'ALTER EXTENSION legwork UPDATE')

  complaint=$(from=$LEGWORK_STAGE/extension to=$installed "${sql[@]}" -c 'CREATE ROLE app' -f tests/upgrade/start.sql -c 'RESET ROLE' \
    -c "\\! cp -a --remove-destination \"\$from\"/. \"\$to\"" "${update[@]}" 2>&1 >/dev/null) && die "the update ran under the old library"
  [[ $complaint == *"in a new connection"* ]] || die "expected to be sent to a new connection, and got: $complaint"
  "${sql[@]}" "${update[@]}"
  LEGWORK_UPDATED_URL=$url "$target/debug/deps/$(build_program upgrade --test upgrade)" --ignored
}

upgrades_by_the_manual() {
  local installed url
  start_old_cluster manual
  LEGWORK_OLD_URL=$url LEGWORK_OLD_EXTENSION=$installed LEGWORK_OLD_PROGRAM=$old/target/debug/legwork \
    "$target/debug/deps/$(build_program manual --test manual)" --ignored
}

# Its tests get the new extension and the new service, and the old binary for every other command.
passes_its_own_tests() {
  mv "$LEGWORK_STAGE"/legwork{,-new}
  cat >"$LEGWORK_STAGE/legwork" <<EOF
#!/usr/bin/env bash
[[ \$1 != serve ]] || exec "$LEGWORK_STAGE/legwork-new" "\$@"
exec "$old/target/debug/legwork" "\$@"
EOF
  chmod +x "$LEGWORK_STAGE/legwork"
  old_cargo test --test examples
  old_cargo test --test service -- commands_runs commands_work
}

updates_in_place
upgrades_by_the_manual
passes_its_own_tests
say "$previous updates in place, and its examples and commands work with $version"
