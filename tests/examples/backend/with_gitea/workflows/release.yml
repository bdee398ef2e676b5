name: Release
on:
  push: {tags: ["v*"]}
jobs:
  publish:
    uses: ./.gitea/workflows/publish.yml
    with: {version: "${{ github.ref_name }}"}
