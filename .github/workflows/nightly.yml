name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  matrix:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      jobs: ${{ steps.matrix.outputs.jobs }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
      - id: matrix
        run: |
          jobs=$(go run ./ci/nightly matrix)
          echo "jobs=$jobs" >>"$GITHUB_OUTPUT"

  shard:
    name: ${{ matrix.name }}
    needs: matrix
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.matrix.outputs.jobs) }}
    env:
      JOB: ${{ matrix.name }}
      ROW: ${{ matrix.row }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: lab
        uses: ./.github/actions/lab
        with:
          row: ${{ matrix.row }}
      - run: go run ./ci/nightly shard "$JOB"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.name }}
          # With its parent in the artifact, a shard is extracted to its own directory.
          path: out/nightly/shards
          overwrite: true
          retention-days: 14
      # The first shard has the slowest scenarios, so it has built QEMU too.
      - id: save
        if: ${{ !cancelled() && steps.lab.outcome == 'success' && steps.lab.outputs.cache-hit != 'true' && startsWith(matrix.shard, '1/') }}
        run: go run ./ci/nightly images save "$ROW" out/images.tar
      - if: ${{ !cancelled() && steps.save.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: out/images.tar
          key: ${{ steps.lab.outputs.cache-key }}

  untuned:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/lab
      - run: go run ./ci/nightly untuned
      - if: ${{ !cancelled() }}
        run: go run ./ci/nightly summary out/nightly/untuned >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: untuned
          path: out/nightly/untuned
          overwrite: true
          retention-days: 14

  sweep:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/lab
      # Without --seed, each run has a new one. With "shell: bash", the pipeline has the sweep's exit status.
      - shell: bash
        run: bin/nodemend sweep --broken 60 --out out/nightly/sweep | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: sweep
          path: out/nightly/sweep
          overwrite: true
          retention-days: 14

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: out/nightly/shards
      - name: Restore the baseline from the last complete run
        uses: actions/cache/restore@v5
        with:
          path: out/nightly/baseline
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baseline-
      - run: go run ./ci/nightly merge >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: out/nightly/report
          overwrite: true
      - id: keep
        if: ${{ !cancelled() && hashFiles('out/nightly/report/junit.xml') != '' }}
        run: go run ./ci/nightly keep
      - if: ${{ !cancelled() && steps.keep.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: out/nightly/baseline
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
