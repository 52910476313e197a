# For the GitOps repo. The token must be able to force-push and delete the branches under portctl/, and to write pull
# requests. Do not use GITHUB_TOKEN: its pushes start no workflow, so the rebuilt requests would wait for their checks.
name: refresh
on:
  push:
    branches: [main]
  pull_request_target:
    types: [closed]
concurrency: portctl-refresh
jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: YOUR_ORG/portctl@main
        with:
          command: refresh
          repo: ${{ vars.INFRA_REPO }}
          branch: main
          token: ${{ secrets.INFRA_TOKEN }}
