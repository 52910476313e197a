# For the GitOps repo, with a pipeline schedule such as */15 * * * *. It closes the ports whose --ttl has run out.
expire:
  image: $DEPLOY_IMAGE
  resource_group: portctl-expire
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - portctl expire
