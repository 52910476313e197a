version: "2"
run:
  build-tags: [e2e, bench, man]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gochecknoinits, misspell, nilerr, revive, unconvert, unparam]
  settings:
    depguard:
      rules:
        # Imports point down this list, which ends in fault. Each rule is named after a package, and keeps
        # it from the packages below: either by listing those, or by excepting the ones above. Tests are free.
        cli: {files: [&internal "**/pkg/internal/**", &tests "!{**_test.go,**/pkg/internal/testkit/**,**/pkg/internal/suites/**}"], deny: [{pkg: portctl/pkg/cli}]}
        httpapi: {files: [*internal, "!**/pkg/internal/httpapi/**", *tests], deny: [{pkg: portctl/pkg/internal/httpapi}]}
        client: {files: [*internal, "!**/pkg/internal/{httpapi,client}/**", *tests], deny: [{pkg: portctl/pkg/internal/client}]}
        live: {files: [*internal, "!**/pkg/internal/{httpapi,client,live}/**", *tests], deny: [{pkg: portctl/pkg/internal/live}]}
        history: {files: [*internal, "!**/pkg/internal/{httpapi,client,live,history}/**", *tests], deny: [{pkg: portctl/pkg/internal/history}]}
        proposal: {files: [*internal, "!**/pkg/internal/{httpapi,client,live,history,proposal}/**", *tests], deny: [{pkg: portctl/pkg/internal/proposal}]}
        report: {files: [*internal, "!**/pkg/internal/{httpapi,client,live,history,proposal,report}/**", *tests], deny: [{pkg: portctl/pkg/internal/report}]}
        transaction: {files: [*internal, "!**/pkg/internal/{httpapi,client,live,history,proposal,report,transaction}/**", *tests], deny: [{pkg: portctl/pkg/internal/transaction}]}
        operation: {files: [*internal, "!**/pkg/internal/{httpapi,client,live,history,proposal,report,transaction,operation}/**", *tests], deny: [{pkg: portctl/pkg/internal/operation}]}
        expose: {files: [*internal, "!**/pkg/internal/{httpapi,client,live,history,proposal,report,transaction,operation,expose}/**", *tests], deny: [{pkg: portctl/pkg/internal/expose}]}
        allocate: {files: [*internal, "!**/pkg/internal/{httpapi,client,live,history,proposal,report,transaction,operation,expose,allocate}/**", *tests], deny: [{pkg: portctl/pkg/internal/allocate}]}
        rules: {files: ["**/pkg/internal/{workspace,inventory,ledger,kinds,ingress,address,deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/rules$}]}
        policy: {files: ["**/pkg/internal/{workspace,inventory,ledger,kinds,ingress,address,deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/policy}]}
        workspace: {files: ["**/pkg/internal/{inventory,ledger,kinds,ingress,address,deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/workspace}]}
        inventory: {files: ["**/pkg/internal/{ledger,kinds,ingress,address,deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/inventory}]}
        rules-itself: {files: ["**/pkg/internal/rules/loadbalancer/**", *tests], deny: [{pkg: portctl/pkg/internal/rules$}]}
        ledger: {files: ["**/pkg/internal/{kinds,ingress,address,deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/ledger}]}
        kinds: {files: ["**/pkg/internal/{ingress,address,deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/kinds}]}
        ingress: {files: ["**/pkg/internal/{address,deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/ingress}]}
        address: {files: ["**/pkg/internal/{deploy,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/address}]}
        deploy: {files: ["**/pkg/internal/{repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/deploy}]}
        deployers: {files: ["**/pkg/internal/deploy/**", *tests], deny: [{pkg: portctl/pkg/internal/deploy/deployers}]}
        below-deployers: {files: ["**/pkg/internal/deploy/{helm,manifest}/**", *tests], deny: [{pkg: portctl/pkg/internal/deploy$}]}
        charts: {files: ["**/pkg/internal/{sandbox,repofiles,store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/charts}]}
        charts-itself: {files: ["**/pkg/internal/{charts,sandbox}/**", *tests], deny: [{pkg: portctl/pkg/internal/}]}
        repofiles: {files: ["**/pkg/internal/{store,forge,yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/repofiles}]}
        store: {files: ["**/pkg/internal/{yamledit,ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/store}, {pkg: portctl/pkg/internal/forge}]}
        yamledit: {files: ["**/pkg/internal/{ports,fault}/**", *tests], deny: [{pkg: portctl/pkg/internal/yamledit}]}
        ports: {files: ["**/pkg/internal/fault/**", *tests], deny: [{pkg: portctl/pkg/internal/ports}]}

        one-list-of-kinds:
          files: [$all, "!**/pkg/internal/kinds/**", *tests]
          deny: [{pkg: portctl/pkg/internal/kinds/, desc: no package above kinds names a kind}]
        one-list-of-deployers:
          files: [$all, "!**/pkg/internal/deploy/deployers/**", *tests]
          deny:
            - {pkg: portctl/pkg/internal/deploy/flux, desc: only the list names a deployer}
            - {pkg: portctl/pkg/internal/deploy/argocd, desc: only the list names a deployer}
            - {pkg: portctl/pkg/internal/deploy/fleet, desc: only the list names a deployer}
            - {pkg: portctl/pkg/internal/deploy/helmfile, desc: only the list names a deployer}
            - {pkg: portctl/pkg/internal/deploy/k3s, desc: only the list names a deployer}
        kinds-apart:
          files: ["**/pkg/internal/kinds/*/**", *tests]
          deny:
            - {pkg: portctl/pkg/internal/kinds$, desc: &apart kinds share code only through packages below them}
            - {pkg: portctl/pkg/internal/kinds/configmap$, desc: *apart}
            - {pkg: portctl/pkg/internal/kinds/gateway$, desc: *apart}
            - {pkg: portctl/pkg/internal/kinds/nginx$, desc: *apart}
            - {pkg: portctl/pkg/internal/kinds/service$, desc: *apart}
            - {pkg: portctl/pkg/internal/kinds/traefik$, desc: *apart}
        client-go:
          files: [$all, "!**/pkg/internal/live/**", *tests]
          deny: [{pkg: k8s.io/client-go, desc: only live talks to a cluster}]
        testkit:
          files: [$all, *tests]
          deny: [{pkg: portctl/pkg/internal/testkit, desc: testkit is for tests}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
