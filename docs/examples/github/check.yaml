# For the GitOps repo. It needs no token. With --strict, a warning fails it too.
name: ports
on: pull_request
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: YOUR_ORG/portctl@main
        with:
          command: check
