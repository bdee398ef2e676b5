#!/usr/bin/env bash
# For `legwork work --exec`, started in this folder. It plans or applies each workspace of a piece with
# OpenTofu, and reports on each. Saved plans go into ./plans, which all runners must share.
set -euo pipefail

kind=$(jq -r .definition.kind "$LEGWORK_PAYLOAD")
# The setup steps have no work to do here.
[[ $kind == plan || $kind == apply ]] || exit 0
TF_VAR_release=$(jq -r .context.release "$LEGWORK_PAYLOAD")
export TF_VAR_release TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color CHECKPOINT_DISABLE=1

# Each of these two gets a workspace of the payload, and prints its outputs.
plan() {
  local file summary
  mkdir -p plans
  file=$(mktemp "$PWD/plans/run-$LEGWORK_RUN-XXXXXX")
  tofu_in "$1" init >&2
  tofu_in "$1" plan -out="$file" >&2
  summary=$(tofu_in "$1" show -json "$file" | jq -r '[.resource_changes[]? | .change.actions[] + " " + .address] | join(", ")')
  jq -n --arg plan "$file" --arg summary "$summary" '{$plan, $summary}'
}

apply() {
  local file
  file=$(jq -er '.earlier | to_entries | sort_by(.key | tonumber) | map(.value.plan // empty) | last' <<<"$1")
  tofu_in "$1" init >&2
  tofu_in "$1" apply "$file" >&2
  echo '{}'
}

tofu_in() {
  TF_WORKSPACE=$(jq -r .name <<<"$1") tofu -chdir="./$(jq -r .dir <<<"$1")" "${@:2}"
}

mapfile -t workspaces < <(jq -c '.definition.workspaces[]' "$LEGWORK_PAYLOAD")
reports='' status=0
for workspace in "${workspaces[@]}"; do
  # Bash ignores `set -e` within a condition, so the exit code is read afterwards.
  set +e
  outputs=$(set -e && if [[ $kind == plan ]]; then plan "$workspace"; else apply "$workspace"; fi)
  code=$?
  set -e
  result=success
  ((code == 0)) || result=failure outputs=null status=1
  reports+=$(jq -c --arg result "$result" --argjson outputs "$outputs" '{dir, name, $result, $outputs}' <<<"$workspace")
  # Written after each workspace, so that a piece that is stopped still reports what it has done.
  jq -s '{workspaces: .}' <<<"$reports" >"$LEGWORK_OUTPUTS"
done
exit "$status"
