# For the GitOps repo; require pipelines to succeed. It takes the rules from the tip of the target branch.
# The second check makes sure that the request's own policy works too.
policy:
  image: $DEPLOY_IMAGE # with git
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - base=$(mktemp)
    - git fetch --quiet --depth 1 origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git show FETCH_HEAD:.portctl/policy >"$base"
    - portctl check --policy "$base"
    - portctl check
