# Keeps the ports of a preview. The chart's Services carry the annotation portctl/expose.
.preview:
  image: $DEPLOY_IMAGE
  resource_group: preview-$CI_MERGE_REQUEST_IID
  variables:
    PORTCTL_OWNER: preview-$CI_MERGE_REQUEST_IID
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

deploy:
  extends: .preview
  environment: { name: preview/$CI_MERGE_REQUEST_IID, on_stop: teardown }
  script:
    - helm upgrade --install app ./chart --namespace "$PORTCTL_OWNER" --create-namespace
    - helm template app ./chart | portctl sync -f - --namespace "$PORTCTL_OWNER" --wait

teardown:
  extends: .preview
  environment: { name: preview/$CI_MERGE_REQUEST_IID, action: stop }
  when: manual
  allow_failure: true
  script:
    - portctl unmap --all
    - helm uninstall app --namespace "$PORTCTL_OWNER" --ignore-not-found
