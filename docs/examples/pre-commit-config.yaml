# For the GitOps repo's .pre-commit-config.yaml. It runs check when a YAML or state file changes.
repos:
  - repo: https://git.example.com/platform/portctl # your copy of this repository
    rev: COMMIT_OR_TAG
    hooks:
      - id: portctl-check
