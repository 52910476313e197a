package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"portctl/pkg/internal/ledger"
)

// fluxcluster NAME PATH[=NAMESPACE]... writes repo/clusters/NAME/sync.yaml, which bootstraps Flux and applies each path.
func fluxCluster(ts *testscript.TestScript, _ bool, args []string) {
	root := "clusters/" + args[0]
	text := "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata:\n  name: flux-system\n  namespace: flux-system\n" +
		"spec:\n  url: https://git.example.com/platform/fleet.git\n"
	for i, arg := range append([]string{root}, args[1:]...) {
		dir, namespace, imposed := strings.Cut(arg, "=")
		name := strings.ReplaceAll(dir, "/", "-")
		if i == 0 {
			name = "flux-system"
		}
		text += fmt.Sprintf("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata:\n  name: %s\n  namespace: flux-system\n"+
			"spec:\n  path: ./%s\n  sourceRef:\n    kind: GitRepository\n    name: flux-system\n", name, dir)
		if imposed {
			text += "  targetNamespace: " + namespace + "\n"
		}
	}
	writeFile(ts, filepath.Join("repo", root, "sync.yaml"), text)
}

// restored requires that the remote has the checkout's last commit again, byte for byte, but for state files.
func restored(ts *testscript.TestScript, _ bool, _ []string) {
	start := strings.TrimSpace(git(ts, "repo", "rev-parse", "HEAD"))
	for _, file := range strings.Fields(git(ts, "remote.git", "diff", "--name-only", "--no-renames", start, "main")) {
		if !ledger.IsStateFile(file) {
			ts.Fatalf("not restored:\n%s", git(ts, "remote.git", "diff", start, "main", "--", file))
		}
	}
}

// repeat N PATH TEXT appends a line N times. In both, {i} counts from 0 and {i+1} from 1, and TEXT may hold \n.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	added := map[string][]string{}
	for i := range count {
		fill := strings.NewReplacer("{i}", strconv.Itoa(i), "{i+1}", strconv.Itoa(i+1), `\n`, "\n").Replace
		added[fill(args[1])] = append(added[fill(args[1])], fill(args[2])+"\n")
	}
	for name, lines := range added {
		old, _ := os.ReadFile(ts.MkAbs(name)) // it may be new
		writeFile(ts, name, string(old)+strings.Join(lines, ""))
	}
}

func writeFile(ts *testscript.TestScript, name, text string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(name)), 0o755))
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o644))
}
