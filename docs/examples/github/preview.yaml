# Keeps the ports of a preview. The chart's Services carry the annotation portctl/expose.
# GitHub runs no pull_request workflow on a request that has a conflict, so the teardown uses pull_request_target.
# That event has the secrets even for a fork's request: keep actions/checkout and the request's code out of the teardown.
# For a protected branch, add --pr --auto-merge to sync and unmap, and run refresh.yaml in the GitOps repo.
name: preview
on:
  pull_request:
    types: [opened, synchronize, reopened]
  pull_request_target:
    types: [closed]
concurrency: preview-${{ github.event.number }}
env:
  PORTCTL_REPO: ${{ vars.INFRA_REPO }}
  PORTCTL_TOKEN: ${{ secrets.INFRA_TOKEN }}
  PORTCTL_OWNER: preview-${{ github.event.number }}
jobs:
  deploy:
    if: github.event.action != 'closed'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: YOUR_ORG/portctl@main
      - run: |
          helm upgrade --install app ./chart --namespace "$PORTCTL_OWNER" --create-namespace
          helm template app ./chart | portctl sync -f - --namespace "$PORTCTL_OWNER" --wait
  teardown:
    if: github.event.action == 'closed'
    runs-on: ubuntu-latest
    steps:
      - uses: YOUR_ORG/portctl@main
        with:
          command: unmap --all
      - run: helm uninstall app --namespace "$PORTCTL_OWNER" --ignore-not-found
