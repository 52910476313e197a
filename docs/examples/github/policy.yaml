# For the GitOps repo; make the job a required check. GitHub checks out the request as merged into its base,
# so the first parent is the base. The second check makes sure that the request's own policy works too.
name: policy
on: pull_request
jobs:
  policy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: YOUR_ORG/portctl@main
      - run: |
          base=$(mktemp)
          git show HEAD^:.portctl/policy >"$base"
          portctl check --policy "$base" -o github
          portctl check -o github
