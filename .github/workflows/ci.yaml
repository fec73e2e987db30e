name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        targets: [lint, test, test-all, check-page check-install demo, dist image]
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test builds the previous release from the history.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make ${{ matrix.targets }}

  real-pods:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # A node needs root.
      - run: sudo env "PATH=$PATH" make e2e demo NODE=real
