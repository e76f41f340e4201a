name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  pinned:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Debian, for its Chromium package
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - run: bash .ci/run

  # These have not been run. Lessons 19 to 21 are left out, since they need servers.
  laptops:
    if: github.event_name != 'schedule'
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: astral-sh/setup-uv@v10.0.1
        with:
          python-version: ${{ matrix.python }}
      - run: uv run memory-course --help
      - name: Run the lessons' asserts, and the worker's tests
        run: >-
          uv run pytest --nbval-lax notebooks tests/classroom/servers/test_worker.py
          --ignore-glob='*19_*.ipynb' --ignore-glob='*2[01]_*.ipynb'
      - name: Run the quick tests
        run: uv run pytest -m "not slow"
        env:
          PYTHONUTF8: "1" # The tests read files without naming an encoding.

  newest-libraries:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    container: python:3.13-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - name: Lift the pins
        run: sed -i -E 's/==([0-9])/>=\1/; /^exclude-newer/d' pyproject.toml
      - name: Run the lessons' asserts, but not the comparison of outputs
        run: bash .ci/run --nbval-lax

  # conda-forge's Redis lacks the JSON and Search modules, so .ci/run cannot run RedisSaver.
  redis-saver:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    services:
      redis:
        image: redis:8
        ports: ["127.0.0.1:6379:6379"]
    env:
      TEST_REDIS_MODULES_URL: redis://127.0.0.1:6379/0
    steps:
      - uses: actions/checkout@v7
      - uses: astral-sh/setup-uv@v10.0.1
      - run: uv run pytest -n0 tests/backends -k redis_saver
      - name: Run the Redis lesson on that server
        run: uv run jupyter execute notebooks/20_redis.ipynb
        env:
          COURSE_REDIS_URL: ${{ env.TEST_REDIS_MODULES_URL }}
          EMBEDDING_MODEL: lexical
