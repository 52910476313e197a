# For the GitOps repo. It fetches the request's base, which a shallow clone may lack.
review:
  image: $DEPLOY_IMAGE # with git
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - git fetch --quiet --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - portctl diff "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --local -o markdown >ports.md
    - cat ports.md
  artifacts: { expose_as: port changes, paths: [ports.md] }
