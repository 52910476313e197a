# Reserves a port, deploys an app that must know it, and maps it.
name: install
on:
  workflow_dispatch:
    inputs:
      name: { description: The new server's name, required: true }
jobs:
  install:
    runs-on: ubuntu-latest
    env:
      PORTCTL_REPO: ${{ vars.INFRA_REPO }}
      PORTCTL_TOKEN: ${{ secrets.INFRA_TOKEN }}
      NAME: ${{ inputs.name }}
    steps:
      - uses: actions/checkout@v5
      - id: reserve
        uses: YOUR_ORG/portctl@main
        with:
          command: reserve
          args: --key=${{ inputs.name }}
      - run: helm upgrade --install "$NAME" ./chart --namespace games --set publicPort="$PORT"
        env:
          PORT: ${{ steps.reserve.outputs.port }}
      - id: map
        uses: YOUR_ORG/portctl@main
        with:
          command: map udp ${{ steps.reserve.outputs.port }}
          args: games/${{ inputs.name }}:7777
          secret: ${{ steps.reserve.outputs.secret }}
          wait: true
      - run: echo "$NAME is at $ADDRESS"
        env:
          ADDRESS: ${{ steps.map.outputs.address }}
