# Keeps the ports of a preview. The chart's Services carry the annotation portctl/expose.
# GitHub runs no pull_request workflow on a request that has a conflict, so the sweep closes what a teardown missed.
# For a protected branch, add --pr --auto-merge to sync and unmap, and run refresh.yaml in the GitOps repo.
name: preview
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
  schedule:
    - cron: "17 * * * *"
concurrency: preview-${{ github.event.number }}
env:
  PORTCTL_REPO: ${{ vars.INFRA_REPO }}
  PORTCTL_TOKEN: ${{ secrets.INFRA_TOKEN }}
  PORTCTL_OWNER: preview-${{ github.event.number }}
jobs:
  deploy:
    if: github.event_name == 'pull_request' && github.event.action != 'closed'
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
  sweep:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: read }
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: YOUR_ORG/portctl@main
      - shell: bash
        run: |
          numbers=$(portctl list --proposed -o yaml | sed -n 's/^ *owner: preview-\([0-9]*\)$/\1/p' | sort -u)
          for number in $numbers; do
            case $(gh pr view "$number" --json state --jq .state) in CLOSED | MERGED)
              portctl unmap --all --owner "preview-$number"
              helm uninstall app --namespace "preview-$number" --ignore-not-found
            esac
          done
