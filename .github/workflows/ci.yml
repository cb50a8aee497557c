name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    # The tests make namespaces and turn address randomisation off.
    container: {image: "debian:12", options: --privileged --init}
    steps:
      - run: apt-get update && apt-get install -y git make bzip2 ca-certificates
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # The public test files of ../shared are not here, so the tests that read them are skipped.
      - run: git config --global --add safe.directory "$PWD" && env -u CI .ci/run
