#!/usr/bin/env bash
# Runs examples/github/computed-matrix.yml from submission to its end, on a throwaway Postgres,
# with the service and three runners. It leaves nothing behind.
# Any arguments go to psql once the run has ended, with the run's id in :run.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../scripts/lib.sh"

if [[ -z ${LEGWORK_STAGE:-} ]]; then
  scripts/setup.sh
  scripts/cargo.sh build --lib --bins >&2
  exec scripts/staged.sh debug examples/demo.sh "$@"
fi

find_postgres
for setting in "${!LEGWORK_@}"; do
  [[ $setting == LEGWORK_STAGE || $setting == LEGWORK_TMPDIR ]] || unset "$setting"
done
legwork=$LEGWORK_STAGE/legwork cluster=$LEGWORK_STAGE/cluster-demo logs=$LEGWORK_STAGE/demo
workflow=examples/github/computed-matrix.yml
mkdir "$logs"

started=()
clean_up() {
  local status=$?
  ((status == 0)) || tail -n 20 "$logs"/* >&2 || true
  kill "${started[@]}" 2>/dev/null || true
  wait
  scripts/postgres.sh remove "$cluster"
}
trap clean_up EXIT

heading() { printf '\n== %s\n' "$*"; }
sql() { "$pg_bindir/psql" -XAtq -v ON_ERROR_STOP=1 "$admin_url" <<<"$1"; }

heading "Starting a private Postgres with the extension, and the service as a role of its own"
admin_url=$(scripts/postgres.sh start "$cluster" "$LEGWORK_STAGE/extension")
password=$(sql "SELECT gen_random_uuid()")
sql "CREATE ROLE service LOGIN PASSWORD '$password'; SELECT legwork.grant_service('service')" >/dev/null
exec 3< <(DATABASE_URL=postgresql://service:$password@${admin_url#*@} \
  exec "$legwork" serve --listen 127.0.0.1:0 2>"$logs/service")
started+=($!)
read -r listening <&3
echo "$listening"
export LEGWORK_URL=${listening#listening on }

heading "The jobs of $workflow, as far as they are known before it runs"
"$legwork" plan "$workflow"

heading "Three runners take them; max-parallel lets two legs of build run at once"
for runner in runner-{1..3}; do
  key=$(sql "SELECT legwork.add_runner('$runner', '{linux}')")
  LEGWORK_KEY=$key "$legwork" work --shell 2>"$logs/$runner" &
  started+=($!)
done
LEGWORK_KEY=$(sql "SELECT legwork.add_client('demo')")
export LEGWORK_KEY
run=$("$legwork" submit "$workflow" --project acme/web)
# In a pipe, watch prints lines rather than a board, so what the steps print fits in between.
"$legwork" watch "$run" | cat
(($# == 0)) || "$pg_bindir/psql" -XAtq -v ON_ERROR_STOP=1 -v "run=$run" "$admin_url" "$@"
