name: Docs
on:
  push: {branches: [main], paths: ["docs/**"]}
# The same text as in ci.yml, and yet another group.
concurrency: {group: "${{ github.workflow }}-${{ github.ref }}", cancel-in-progress: true}
jobs:
  build:
    runs-on: linux
    steps:
      - uses: actions/checkout@v4
      - run: test -s docs/index.md
