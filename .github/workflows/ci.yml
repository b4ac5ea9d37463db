name: CI

on:
  push:
    branches: [main]
  pull_request:
  # A new beta can break a commit that has passed.
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    name: Rust ${{ matrix.rust }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        rust: [stable, beta]
    env:
      RUSTUP_TOOLCHAIN: ${{ matrix.rust }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default --no-self-update
      # `.ci/run` would install these itself, but only as root.
      - name: Install MPI
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends openmpi-bin libopenmpi-dev libclang-dev
      - run: .ci/run
