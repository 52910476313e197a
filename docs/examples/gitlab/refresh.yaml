# For the GitOps repo.
refresh:
  image: $DEPLOY_IMAGE
  resource_group: portctl-refresh
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - portctl refresh
