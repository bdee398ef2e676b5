name: ci
on: push
env: {CI: "yes"}
jobs:
  setup:
    runs-on: linux
  test:
    needs: setup
    if: github.ref == 'refs/heads/main'
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix: {os: [linux, mac]}
    environment: live
    continue-on-error: true
    cancel-timeout-minutes: 1
    concurrency: {group: "test-${{ matrix.os }}", queue: max}
  computed:
    needs: setup
    strategy:
      matrix: ${{ fromJSON(needs.setup.outputs.matrix) }}
    runs-on: linux
    concurrency: {group: one, cancel-in-progress: true}
  mistaken:
    needs: setup
    runs-on: linux
    timeout-minutes: ${{ needs.setup.outputs.matrix }}
  again:
    name: try ${{ github.run_attempt }}
    runs-on: linux
  deploy:
    strategy: {matrix: {region: [eu]}}
    uses: ./.github/workflows/called.yml
    with: {target: "${{ matrix.region }}"}
    secrets: inherit
