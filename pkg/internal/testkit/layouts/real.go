package layouts

import (
	"bytes"
	"os"
	"os/exec"
	"path"
	"testing"

	"portctl/pkg/internal/yamledit"
)

// Build returns the objects that the real tool gives a cluster, from a checkout of the layout in dir.
// It skips the test where the tool is not installed.
func (l Layout) Build(t testing.TB, dir string, cluster Cluster) []*yamledit.Node {
	t.Helper()
	if l.Flux {
		return FluxBuild(t, dir, cluster.Root)
	}
	return KustomizeBuild(t, dir, cluster.Root)
}

// KustomizeBuild returns what `kustomize build` makes of a folder of the checkout in dir.
func KustomizeBuild(t testing.TB, dir, root string) []*yamledit.Node {
	t.Helper()
	return Objects(t, dir, "kustomize", "build", root)
}

// FluxBuild returns what `flux build` makes of a bootstrapped cluster, with all that it applies in turn.
// It asks no cluster, and so leaves out the variables of substituteFrom.
func FluxBuild(t testing.TB, dir, root string) []*yamledit.Node {
	t.Helper()
	return Objects(t, dir, "flux", "build", "kustomization", "flux-system", "--path", root,
		"--kustomization-file", path.Join(root, "flux-system/gotk-sync.yaml"),
		"--dry-run", "--recursive", "--local-sources", "GitRepository/flux-system/flux-system=.")
}

// Objects returns those that a tool prints.
func Objects(t testing.TB, dir, tool string, args ...string) []*yamledit.Node {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		t.Skipf("%s is not installed; .ci/tools installs it", tool)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), tool, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "KUBECONFIG="+os.DevNull)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	parsed, err := yamledit.Parse(tool, out)
	if err != nil {
		t.Fatal(err)
	}
	var objects []*yamledit.Node
	for _, doc := range parsed.Docs() {
		if doc.Kind() == yamledit.Map {
			objects = append(objects, doc)
		}
	}
	return objects
}
