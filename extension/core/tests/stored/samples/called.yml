on:
  workflow_call:
    inputs: {target: {type: string}}
    outputs: {done: {value: "${{ inputs.target }} ${{ jobs.push.result }}"}}
jobs:
  push:
    if: inputs.target == 'eu'
    runs-on: linux
  verify:
    needs: push
    uses: ./.github/workflows/inner.yml
    with: {after: "${{ needs.push.result }}"}
