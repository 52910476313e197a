package truth

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/gittest"
)

// row is a line of truth.tsv.
type row struct {
	ingressFile, ingressName, kind string
	protocol                       string
	port                           int
	target, routeFile, status      string
}

// readTable returns the rows of each slice.
func readTable(t *testing.T, dir string) map[string][]row {
	data, err := os.ReadFile(filepath.Join(dir, "truth.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	table := map[string][]row{}
	for _, line := range strings.Split(strings.TrimRight(string(data), "\n"), "\n")[1:] {
		f := strings.Split(line, "\t")
		port, _ := strconv.Atoi(f[6]) // a row about an ingress alone has none
		table[f[0]] = append(table[f[0]], row{f[2], f[3], f[4], f[5], port, f[7], f[8], f[9]})
	}
	return table
}

func known(kind string) bool {
	return slices.ContainsFunc(kinds.All(), func(k ingress.Kind) bool { return k.Name == kind })
}

// isAbout reports whether the row names the ingress. Only a Gateway is called as its file spells it.
func (r row) isAbout(in clitest.Ingress) bool {
	return slices.Contains(in.Layers, r.ingressFile) && (r.kind != "gateway" || r.ingressName == in.Name)
}

// publish returns a bare repo with the slice as its one commit.
func publish(t *testing.T, dir string) *gittest.Repo {
	files := gittest.Files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return gittest.NewRepo(t, files)
}
