name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", script: .ci/run }
          - { os: ubuntu-24.04-arm, python: "3.13", script: scripts/test }
          - { os: macos-latest, python: "3.13", script: scripts/test }
          - { os: windows-latest, python: "3.13", script: scripts/test }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: ${{ matrix.script }}

  installs:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup update stable && rustup default stable
      - run: PROFILE=dev scripts/test-installs

  wheel:
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable
      # It builds the wheel, and runs the main job from it: see pyproject.toml.
      - run: pipx run --spec "cibuildwheel>=3,<4" cibuildwheel --output-dir dist
      - if: matrix.os == 'ubuntu-latest'
        run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist/
          if-no-files-found: error
