name: CI
on:
  push: {branches: [main], paths: ["src/**"]}
  pull_request: {branches: [main], paths: ["src/**"]}
concurrency: {group: "${{ github.workflow }}-${{ github.ref }}", cancel-in-progress: true}
jobs:
  setup:
    runs-on: linux
    outputs: {systems: "${{ steps.list.outputs.systems }}"}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "systems=$(cat src/systems.json)" >> "$GITHUB_OUTPUT"
  test:
    needs: setup
    runs-on: linux
    strategy:
      matrix: {os: "${{ fromJSON(needs.setup.outputs.systems) }}"}
    steps:
      - uses: actions/checkout@v4
      - run: sh src/test.sh ${{ matrix.os }}
