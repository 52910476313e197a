package operation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/deploy/index"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/workspace"
)

// commit is files with ids, which counts what is read of them.
type commit struct {
	layouts.Files
	read, trips int
	memory      *workspace.Memory
}

func (c *commit) Read(ctx context.Context, paths ...string) ([]store.Blob, error) {
	found := len(slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return c.Files[name] == "" }))
	c.read, c.trips = c.read+found, c.trips+min(found, 1)
	return c.Files.Read(ctx, paths...)
}

func (c *commit) ListIDs() (paths []string, ids []store.ID, _ error) {
	paths = slices.Sorted(maps.Keys(c.Files))
	for _, name := range paths {
		sum := sha256.Sum256([]byte(c.Files[name]))
		ids = append(ids, store.ID(sum[:]))
	}
	return paths, ids, nil
}

func skipping() workspace.Sizes { return workspace.Sizes{Skip: 1, Record: 1} }

// outcome is all that a user can see of a decision.
func (c *commit) outcome(where workspace.Where, sizes workspace.Sizes, verb Verb) (string, store.Change) {
	env := workspace.Env{Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Random: bytes.NewReader(make([]byte, 4096)), Sizes: sizes}
	if sizes.Skip != math.MaxInt {
		env.Memory = c.memory
	}
	d, err := Decide(context.Background(), c, where, env, Request{Verb: verb})
	if err == nil {
		err = d.Results[0].Err
	}
	if err != nil {
		return fmt.Sprintf("%v %q %s", err, fault.From(err).Details, fault.From(err).Hint), store.Change{}
	}
	text := fmt.Sprintf("%+v\n%+v\n%s\n%s\n", d.Source, d.Results, d.Subject, d.Body)
	for _, e := range d.Edits {
		text += fmt.Sprintf("-- %s --\n%s", e.Path, e.New)
	}
	return text, d.Change()
}

func (c *commit) apply(change store.Change) {
	for _, file := range slices.Concat(change.Files, change.Optional) {
		if c.Files[file.Path] = string(file.Data); file.Deleted {
			delete(c.Files, file.Path)
		}
	}
}

// editByHand makes a foreign commit, which often makes some folder matter that did not.
func (c *commit) editByHand(random *rand.Rand) {
	names := slices.Sorted(maps.Keys(c.Files))
	pick := func(text string) string {
		matching := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(c.Files[name], text) })
		return append(matching, names[0])[random.IntN(max(len(matching), 1))]
	}
	replace := func(old, replacement string) {
		name := pick(old)
		c.Files[name] = strings.Replace(c.Files[name], old, replacement, 1)
	}
	n := random.IntN(4)
	addResource := func(text string) {
		list := pick("\nresources:\n  - ")
		name := fmt.Sprintf("added-%d.yaml", random.IntN(1000))
		c.Files[path.Join(path.Dir(list), name)] = text
		c.Files[list] = strings.Replace(c.Files[list], "\nresources:\n", "\nresources:\n  - "+name+"\n", 1)
	}
	switch random.IntN(11) {
	case 0:
		addResource(fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata:\n  name: pinned-%d\nspec:\n  type: NodePort\n  ports:\n    - port: 80\n      nodePort: %d\n", n, 30000+n))
	case 1:
		list := pick("\npatches:\n  - ")
		c.Files[list] = strings.Replace(c.Files[list], "\npatches:\n", fmt.Sprintf("\npatches:\n  - target: {kind: Service}\n    patch: |\n"+
			"      - {op: add, path: /spec/type, value: NodePort}\n      - {op: add, path: /spec/ports/0/nodePort, value: %d}\n", 30000+n), 1)
	case 2:
		addResource(fmt.Sprintf("apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata:\n  name: edge-%d\n  namespace: ingress\nspec:\n  listeners:\n    - {name: web, protocol: HTTP, port: 80}\n", n))
	case 3:
		addResource(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: more\n  namespace: ingress\ndata:\n  values.yaml: |\n    tcp:\n      \"%d\": a/b:1\n", 2000+n))
	case 4:
		replace("\nresources:\n", "\nnamePrefix: new-\nresources:\n")
	case 5:
		replace("      chart: app-", "      chart: ingress-nginx # ")
	case 6:
		replace("port: 80\n", "port: 81\n")
	case 7:
		delete(c.Files, pick("kind: "))
	case 8:
		replace("\nspec:\n", "\nspec: [\n")
	case 9:
		replace(",0,", ",1,") // the record, if there is one
	default:
		replace("\nresources:\n  - ", "\nresources:\n  # - ")
	}
}

func randomRequest(random *rand.Rand, c *commit) (workspace.Where, Verb) {
	var where workspace.Where
	all, _, _ := Ingresses(context.Background(), c, where, workspace.Env{})
	if len(all) > 0 {
		switch in := all[random.IntN(len(all))]; random.IntN(4) {
		case 0:
			where.Name = in.Name
		case 1:
			where.Name, where.Cluster = in.Name, in.Cluster
		case 2:
			where.File = in.File
		}
	}
	app, port := random.IntN(30), ports.Port(2000+random.IntN(4))
	m := mapOne(ports.TCP, port*ports.Port(random.IntN(2)), fmt.Sprint("team-", app/20))
	m.Targets[0].Service = fmt.Sprint("app-", app)
	return where, []Verb{m, m, m, Reserve{}, unmapOne(ports.TCP, port)}[random.IntN(5)]
}

var skipSeeds = flag.Int("skip.seeds", 12, "how many repos TestSkippingFoldersDecidesAsAFullReadDoes tries")

func TestSkippingFoldersDecidesAsAFullReadDoes(t *testing.T) {
	for seed := range uint64(*skipSeeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := &commit{Files: layouts.Files(bigrepo.Files(280))}
		switch seed % 3 {
		case 2:
			c.Files = layouts.Generate(seed).Files
		case 1:
			c.Files[bigrepo.IngressFile] = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: ingress-public\n  namespace: ingress\n" +
				"spec:\n  chart:\n    spec:\n      chart: ingress-nginx\n  valuesFrom:\n    - {kind: ConfigMap, name: more}\n  values:\n    controller:\n      service:\n        type: NodePort\n"
		}
		if seed%2 == 1 {
			c.memory = &workspace.Memory{}
		}
		for step := range 6 {
			where, verb := randomRequest(random, c)
			want, _ := c.outcome(where, workspace.Sizes{Skip: math.MaxInt}, verb)
			got, change := c.outcome(where, skipping(), verb)
			if got != want {
				t.Fatalf("seed %d, step %d: %+v %+v\nwith folders skipped:\n%s\nwith all read:\n%s", seed, step, where, verb, got, want)
			}
			if c.memory != nil && seed%4 == 1 {
				change.Optional = nil // the memory alone
			}
			c.apply(change)
			c.editByHand(random)
			c.editByHand(random)
		}
	}
}

func TestARecordSparesMostFiles(t *testing.T) {
	c := &commit{Files: layouts.Files(bigrepo.Files(2000))}
	write := func(port ports.Port) store.Change {
		m := mapOne(ports.TCP, port, "team-3")
		m.Targets[0].Service = "app-70"
		c.read, c.trips = 0, 0
		text, change := c.outcome(workspace.Where{}, skipping(), m)
		if c.apply(change); len(change.Files) != 2 {
			t.Fatal(text)
		}
		return change
	}
	if write(7000); c.Files[index.File] == "" || c.trips != 1 {
		t.Fatalf("the first write took %d round trips, or recorded nothing", c.trips)
	}
	c.Files["apps/base/team-5/app-100/config.yaml"] += "# changed\n"
	if change := write(7001); c.read > 200 || c.trips > 2 || change.Optional != nil {
		t.Errorf("read %d files in %d round trips, and recorded %d", c.read, c.trips, len(change.Optional))
	}
	c.Files[index.File] = c.Files[index.File][:500]
	if change := write(7002); c.read < 2000 || change.Optional == nil {
		t.Errorf("with a damaged record, read %d files and recorded %d", c.read, len(change.Optional))
	}
}

func TestARetryRemembersTheFolders(t *testing.T) {
	c := &commit{Files: layouts.Files(bigrepo.Files(2000)), memory: &workspace.Memory{}}
	m := mapOne(ports.TCP, 7000, "team-3")
	m.Targets[0].Service = "app-70"
	first, _ := c.outcome(workspace.Where{}, skipping(), m)
	c.read = 0
	// It still writes the record, which the lost attempt did not.
	if again, change := c.outcome(workspace.Where{}, skipping(), m); again != first || c.read > 200 || change.Optional == nil {
		t.Errorf("read %d files, recorded %d, and decided:\n%s", c.read, len(change.Optional), again)
	}
}
