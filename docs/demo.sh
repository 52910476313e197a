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
refused() {
	code=0
	show "$@" || code=$?
	test "$code" = 3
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
refused portctl map tcp 5432 shop/db:5432
show portctl map tcp 5432 shop/db:5432 --cluster staging
show portctl list --all
show portctl unmap udp 53
show portctl reserve

# A port for one range and two hours, and a rule against open databases.
own_git pull --quiet ../infra.git main
write .portctl/policy <<'END'
rules:
  - name: no-open-databases
    deny: port == 3306 && size(sourceRanges) == 0
    message: Give a database a --source-range.
END
write base/mysql.yaml <<'END'
apiVersion: v1
kind: Service
metadata:
  name: mysql
  namespace: shop
spec:
  selector: {app: mysql}
  ports: [{port: 3306}]
END
echo '  - mysql.yaml' >>checkout/base/kustomization.yaml
own_git add .
own_git commit --quiet --message 'Add a database and a policy'
own_git push --quiet ../infra.git HEAD:refs/heads/main
refused portctl map tcp 3306 shop/mysql:3306
show portctl map tcp 3306 shop/mysql:3306 --via service --source-range 203.0.113.0/24 --ttl 2h
show portctl diff main~1 main
show portctl expire
show git -C infra.git log --oneline
