# Start it by hand, with NAME set. The three steps share a job, so that the secret goes into no artifact.
# eval has a line of its own, because eval "$(portctl ...)" would hide a failure.
install:
  image: $DEPLOY_IMAGE
  when: manual
  script:
    - result=$(portctl reserve --key "$NAME" -o env)
    - eval "$result"
    - helm upgrade --install "$NAME" ./chart --namespace games --set publicPort="$PORTCTL_RESULT_PORT"
    - result=$(PORTCTL_SECRET=$PORTCTL_RESULT_SECRET portctl map udp "$PORTCTL_RESULT_PORT" "games/$NAME:7777" --wait -o env)
    - eval "$result"
    - echo "$NAME is at $PORTCTL_RESULT_ADDRESS"
