# For the GitOps repo. check reads the checkout even where PORTCTL_REPO is set.
check:
  image: $DEPLOY_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - portctl check
