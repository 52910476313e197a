#!/bin/sh
# Runs the main job against a throwaway repo with a base and two overlays. Usage: demo.sh PATH_TO_PORTCTL
set -eu

binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
cd "$dir"

unset PORTCTL_BRANCH PORTCTL_CLUSTER PORTCTL_FILE PORTCTL_NAME PORTCTL_OWNER PORTCTL_SECRET
export PORTCTL_REPO=infra.git GIT_PAGER=cat

portctl() { "$binary" "$@" 2>&1; }
show() {
	printf '\n$ %s\n' "$*"
	"$@"
}
write() {
	mkdir -p "checkout/$(dirname "$1")"
	cat >"checkout/$1"
}

write base/ingress.yaml <<'END'
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress-nginx
  namespace: edge
spec:
  interval: 10m
  chart:
    spec:
      chart: ingress-nginx
      sourceRef: {kind: HelmRepository, name: ingress-nginx}
  values:
    tcp:
      "22": git/ssh:22 # for the forge
END
write base/kustomization.yaml <<'END'
resources:
  - ingress.yaml
END
write overlays/staging/kustomization.yaml <<'END'
resources:
  - ../../base
END
write overlays/prod/kustomization.yaml <<'END'
resources:
  - ../../base
patches:
  - path: ports.yaml
END
write overlays/prod/ports.yaml <<'END'
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress-nginx
  namespace: edge
spec:
  values:
    tcp:
      "5432": db/postgres:5432
END

git init --quiet --bare infra.git
git -C infra.git symbolic-ref HEAD refs/heads/main
# The user's own hooks and signing key have no part in this commit.
own_git() { GIT_CONFIG_GLOBAL=/dev/null git -C checkout -c user.name=demo -c user.email=demo@example.com "$@"; }
own_git init --quiet
own_git add .
own_git commit --quiet --message 'Add a base and two overlays'
own_git push --quiet ../infra.git HEAD:refs/heads/main

show portctl ingresses
show portctl list --all
show portctl map udp 53 dns/coredns:53
show git -C infra.git show --format=%s main -- base/ingress.yaml
# prod has this port, so the base cannot get it. staging alone can.
show portctl map tcp 5432 shop/db:5432 || test $? = 3
show portctl map tcp 5432 shop/db:5432 --cluster staging
show portctl list --all
show portctl unmap udp 53
show portctl reserve
show git -C infra.git log --oneline
