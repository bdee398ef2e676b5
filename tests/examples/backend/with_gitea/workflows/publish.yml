on:
  workflow_call:
    inputs:
      version: {type: string, required: true}
jobs:
  upload:
    runs-on: linux
    steps:
      - uses: actions/checkout@v4
      - run: echo "${{ inputs.version }} $(git rev-parse HEAD)" >> "$NOTES/published"
