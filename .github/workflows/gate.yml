# The release gate, on the official images: each broker version in two shards, merged into one verdict for each version.
name: gate

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      labels:
        description: A label filter, or all
        default: gate

permissions:
  contents: read

env:
  STOAT_IMAGES: registry # no stand-ins
  LABELS: ${{ inputs.labels || 'gate' }}

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        broker: ["3.13", "4.2"]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: go install ./cmd/stoat
      - name: Run the shard
        timeout-minutes: 80 # leaves time to upload
        env:
          IMAGE: rabbitmq:${{ matrix.broker }}-management
          SHARD: ${{ matrix.shard }}/2
        # A shard may have nothing that applies to its broker, so an inconclusive one is left to the merge.
        run: stoat run --labels "$LABELS" --image "$IMAGE" --shard "$SHARD" --out results || [ $? -eq 3 ]
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.broker }}-${{ matrix.shard }}
          path: results
          overwrite: true

  verdict:
    needs: run
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        broker: ["3.13", "4.2"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go install ./cmd/stoat
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-${{ matrix.broker }}-*
          path: shards
      - name: Merge the shards
        run: stoat report shards/* --out results
      - name: Show the summary
        if: always() && hashFiles('results/summary.md') != ''
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-${{ matrix.broker }}
          path: results
          overwrite: true
