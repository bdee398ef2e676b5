name: Deploy
on:
  workflow_dispatch:
    inputs:
      target: {type: choice, options: [staging, production], required: true}
      dry_run: {type: boolean, default: true}
jobs:
  plan:
    runs-on: linux
    steps:
      - run: echo "plan ${{ inputs.target }}" >> "$NOTES/deploys"
  apply:
    needs: plan
    if: ${{ !inputs.dry_run }}
    runs-on: linux
    steps:
      - run: echo "apply ${{ inputs.target }}" >> "$NOTES/deploys"
