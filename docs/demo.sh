#!/bin/sh
# Runs the main job against a throwaway repo. Usage: demo.sh PATH_TO_PORTCTL
set -eu

binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
cd "$dir"

unset PORTCTL_BRANCH PORTCTL_FILE PORTCTL_NAME PORTCTL_OWNER PORTCTL_SECRET
export PORTCTL_REPO=infra.git GIT_PAGER=cat

portctl() { "$binary" "$@" 2>&1; }
show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

git init --quiet --bare infra.git
git -C infra.git symbolic-ref HEAD refs/heads/main

show portctl init --create --file ingress/release.yaml
show portctl reserve
show portctl map tcp 53 dns/coredns:53
show portctl list
show portctl unmap tcp 53
show git -C infra.git log --oneline
show git -C infra.git show --format=%s main~1 -- ingress/release.yaml
