//go:build e2e && unix

package release

import (
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	at "portctl/pkg/internal/testkit/accesstest"
)

func needLinux(f folder) {
	if runtime.GOOS != "linux" {
		f.t.Skip("packages and images are built from the Linux binary, and this snapshot has none")
	}
}

// wantContents requires that a package installs the archive's files where the system looks for them.
func wantContents(unpacked folder, zshFolder string, installed func(path string) string) {
	for path, source := range map[string]string{
		"/usr/bin/portctl":                                  "portctl",
		"/usr/share/doc/portctl/copyright":                  "LICENSE",
		"/usr/share/man/man1/portctl.1.gz":                  "man/portctl.1.gz",
		"/usr/share/man/man1/portctl-map.1.gz":              "man/portctl-map.1.gz",
		"/usr/share/bash-completion/completions/portctl":    "completions/portctl.bash",
		"/usr/share/fish/vendor_completions.d/portctl.fish": "completions/portctl.fish",
		"/usr/share/zsh/" + zshFolder + "/_portctl":         "completions/portctl.zsh",
	} {
		if installed(path) != at.Read(unpacked.t, unpacked.path(source)) {
			unpacked.t.Errorf("%s is not the archive's %s", path, source)
		}
	}
}

func deb(clone, unpacked folder) {
	needLinux(clone)
	file, root := clone.artifact("*.deb"), folder{t: clone.t, dir: clone.t.TempDir()}
	wantPhrases(root.t, "the control file", root.run("dpkg-deb", "--field", file), "Package: portctl", "Architecture: "+runtime.GOARCH)
	root.run("dpkg-deb", "--extract", file, ".")
	wantContents(unpacked, "vendor-completions", func(path string) string { return at.Read(root.t, root.path(path)) })
	root.run("./usr/bin/portctl", "version")
}

// rpm reads the payload itself, a gzipped cpio archive after the headers, since few machines have rpm's tools.
func rpm(clone, unpacked folder) {
	needLinux(clone)
	t, data := clone.t, []byte(at.Read(clone.t, clone.artifact("*.rpm")))
	start := bytes.Index(data, []byte("\x1f\x8b\x08\x00"))
	if !bytes.HasPrefix(data, []byte("\xed\xab\xee\xdb")) || start < 0 {
		t.Fatal("this is no rpm with a gzipped payload")
	}
	payload, err := gzip.NewReader(bytes.NewReader(data[start:]))
	at.Check(t, err)
	cpio, err := io.ReadAll(payload)
	at.Check(t, err)
	files := cpioFiles(string(cpio))
	wantContents(unpacked, "site-functions", func(path string) string { return files[path] })
}

// cpioFiles reads the "newc" format: a header of hex fields, a name and the content, aligned to four bytes.
func cpioFiles(data string) map[string]string {
	const header, sizeAt, nameSizeAt = 110, 54, 94
	field := func(at int) int {
		n, _ := strconv.ParseInt(data[at:at+8], 16, 0)
		return int(n)
	}
	align := func(n int) int { return (n + 3) &^ 3 }
	files := map[string]string{}
	for strings.HasPrefix(data, "070701") {
		nameEnd := header + field(nameSizeAt)
		end := align(nameEnd) + field(sizeAt)
		files[strings.TrimPrefix(data[header:nameEnd-1], ".")] = data[align(nameEnd):end]
		data = data[align(end):]
	}
	return files
}

// imageContext checks what docker would be given. No image is built.
func imageContext(dockerSaw string, unpacked folder) {
	needLinux(unpacked)
	t := unpacked.t
	saw := func(path string) string { return at.Read(t, filepath.Join(dockerSaw, path)) }
	wantPhrases(t, "docker's arguments", saw("args"), "localhost/portctl:0.0.1-snapshot-"+runtime.GOARCH, "--platform=linux/"+runtime.GOARCH)
	wantPhrases(t, "the Dockerfile", saw("context/Dockerfile"), "\nCOPY portctl ", "\nUSER 65532")
	if saw("context/portctl") != at.Read(t, unpacked.path("portctl")) {
		t.Error("the image's binary is not the archive's")
	}
}
