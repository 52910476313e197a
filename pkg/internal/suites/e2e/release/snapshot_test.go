//go:build e2e && unix

package release

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// dockerStandIn runs in the image's context, and keeps that and its arguments.
	dockerStandIn = `#!/bin/sh
case "$*" in *build\ *) cp -R . "$DOCKER_SAW/context" && echo "$*" >"$DOCKER_SAW/args" ;; esac
`
)

func TestRelease(t *testing.T) {
	clone := freshClone(t)
	clone.run("goreleaser", "check")
	config := thisPlatformOnly(clone)

	docker := folder{t: t, dir: t.TempDir()}
	gittest.Run(t, docker.dir, dockerStandIn, "sh", "-c", "cat >docker && chmod +x docker")
	clone.with("RELEASE_IMAGE=localhost/portctl", "DOCKER_SAW="+docker.dir, "PATH="+docker.dir+":"+os.Getenv("PATH")).
		run("goreleaser", "release", "--snapshot", "--config", config)
	if status := clone.run("git", "status", "--porcelain"); status != "" {
		t.Errorf("the snapshot changed the checkout:\n%s", status)
	}
	unpacked := folder{t: t, dir: t.TempDir()}
	unpacked.run("tar", "-xzf", clone.artifact("*_"+platform+".tar.gz"))

	for name, test := range map[string]func(clone, unpacked folder){
		"checksums": checksums, "archive": archive, "main job": mainJob, "version": untaggedVersion, "deb": deb, "rpm": rpm,
		"image": func(_, unpacked folder) { imageContext(docker.dir, unpacked) },
	} {
		t.Run(name, func(t *testing.T) { test(folder{t, clone.dir, clone.env}, folder{t: t, dir: unpacked.dir}) })
	}
	t.Run("tagged version", func(t *testing.T) { taggedVersion(folder{t, clone.dir, clone.env}) })
}

// thisPlatformOnly returns a copy of the configuration with one target, as `goreleaser release` has no flag for that.
func thisPlatformOnly(clone folder) string {
	text, targets := at.Read(clone.t, clone.path(".goreleaser.yaml")), regexp.MustCompile(`targets: \[.*\]`)
	wantPhrases(clone.t, "the targets", targets.FindString(text),
		"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64", "windows_amd64", "windows_arm64")
	return at.Write(clone.t, filepath.Join(clone.t.TempDir(), "config.yaml"), targets.ReplaceAllString(text, "targets: ["+platform+"]"))
}

// artifact returns the one file of dist that matches a pattern.
func (f folder) artifact(pattern string) string {
	f.t.Helper()
	found, _ := filepath.Glob(f.path("dist", pattern))
	if len(found) != 1 {
		f.t.Fatalf("dist has %q for %s", found, pattern)
	}
	return found[0]
}

func checksums(clone, _ folder) {
	var want []string
	files, _ := filepath.Glob(clone.path("dist", "portctl_*.*"))
	for _, file := range files {
		want = append(want, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(at.Read(clone.t, file))), filepath.Base(file)))
	}
	got := slices.Sorted(strings.Lines(at.Read(clone.t, clone.artifact("checksums.txt"))))
	if slices.Sort(want); !slices.Equal(got, want) {
		clone.t.Errorf("checksums.txt has %q, want %q", got, want)
	}
}

func archive(_, unpacked folder) {
	t := unpacked.t
	for file, shell := range map[string]string{"bash": "bash", "zsh": "zsh", "fish": "fish", "ps1": "powershell"} {
		if strings.TrimSpace(at.Read(t, unpacked.path("completions", "portctl."+file))) != unpacked.run("./portctl", "completion", shell) {
			t.Errorf("the completion for %s is not the binary's", shell)
		}
	}
	wantPhrases(t, "the man page", unpacked.run("gzip", "-dc", "man/portctl-map.1.gz"), ".SH SYNOPSIS", "portctl map PROTOCOL PORT TARGET")
	wantPhrases(t, "the archive", unpacked.run("ls", ".", "docs", "man"), "LICENSE", "README.md", "ci.md", "portctl.1.gz")
	if runtime.GOOS == "linux" {
		binary, err := elf.Open(unpacked.path("portctl"))
		at.Check(t, err)
		defer binary.Close()
		if binary.Section(".interp") != nil {
			t.Error("the binary is linked dynamically")
		}
	}
}

// mainJob has no program on PATH, not even git.
func mainJob(_, unpacked folder) {
	const file = "ingress.yaml"
	t := unpacked.t
	repo := gittest.NewRepo(t, gittest.Files{file: gittest.Ingress(1)})
	user := unpacked.with("PATH=", "PORTCTL_TOKEN=token", "PORTCTL_REPO="+gittest.Serve(t, repo, gittest.ServerOptions{Token: "token"}).URL)
	reserved := regexp.MustCompile(`(?m)^(\d+) (\w+)$`).FindStringSubmatch(user.run("./portctl", "reserve"))
	if reserved == nil {
		t.Fatal("reserve printed no port and secret")
	}
	port, secret := reserved[1], reserved[2]
	user.run("./portctl", "map", "tcp", port, "dns/coredns:53", "--secret", secret)
	wantPhrases(t, "the pushed file", repo.File("main", file), `"`+port+`": dns/coredns:53`)
	wantPhrases(t, "the list", user.run("./portctl", "list"), "dns/coredns:53")
	user.run("./portctl", "unmap", "tcp", port)
	if after := repo.File("main", file); after != gittest.Ingress(1) {
		t.Errorf("the file was not restored:\n%s", after)
	}
}

func untaggedVersion(clone, unpacked folder) {
	commit, installed, shipped := clone.run("git", "rev-parse", "HEAD"), clone.goInstall(), unpacked.version("./portctl")
	if !regexp.MustCompile(`^v0\.0\.0-\d{14}-`+commit[:12]+`$`).MatchString(installed.Version) || installed.Commit != commit || shipped != installed {
		clone.t.Errorf("at %s, go install gives %+v and the snapshot %+v", commit, installed, shipped)
	}
}

// taggedVersion also tries a major version that Go does not derive for this module's path, which only the linker can set.
func taggedVersion(clone folder) {
	// goreleaser wants a remote for all but a snapshot. It only reads the URL.
	clone.run("git", "remote", "add", "origin", "http://127.0.0.1/team/portctl.git")
	released := func(tag string) build {
		clone.run("git", "commit", "--quiet", "--allow-empty", "--message", tag)
		clone.run("git", "tag", tag)
		clone.run("goreleaser", "build", "--single-target", "--clean", "--skip=before")
		return clone.version(clone.artifact("*/portctl"))
	}
	if shipped, installed := released("v1.2.3"), clone.goInstall(); shipped.Version != "v1.2.3" || shipped != installed {
		clone.t.Errorf("at v1.2.3, go install gives %+v and the release %+v", installed, shipped)
	}
	if shipped := released("v2.0.0"); shipped.Version != "v2.0.0" {
		clone.t.Errorf("at v2.0.0, the release gives %+v", shipped)
	}
}
