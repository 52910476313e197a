# For the GitOps repo. It closes the ports whose --ttl has run out. Add --pr --auto-merge where the branch is protected.
name: expire
on:
  schedule:
    - cron: "*/15 * * * *"
concurrency: portctl-expire
jobs:
  expire:
    runs-on: ubuntu-latest
    steps:
      - uses: YOUR_ORG/portctl@main
        with:
          command: expire
          repo: ${{ vars.INFRA_REPO }}
          token: ${{ secrets.INFRA_TOKEN }}
