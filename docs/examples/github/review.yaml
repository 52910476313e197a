# For the GitOps repo. It needs no token. GitHub checks out the request as merged into its base,
# so the first parent is the base. With --exit-code, the step fails where a port changes.
name: port changes
on: pull_request
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: YOUR_ORG/portctl@main
        with:
          command: diff HEAD^ --local
          summary: true
