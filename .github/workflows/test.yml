name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # In Debian, whose packages give the tests their browser, proxy and data set.
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.14", target: test }
          - { python: "3.11", target: test-oldest }
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init
    env:
      TORCH_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory '*' # the checkout has another owner
      - run: .ci/run ${{ matrix.target }}

  # Tests that need those packages skip here.
  laptops:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, bin: .venv/Scripts }
          - { os: macos-latest, bin: .venv/bin }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python scripts/install.py dev
      - run: ${{ matrix.bin }}/softmax-lab train --data fashion-mnist-sample
      - run: ${{ matrix.bin }}/pytest
