package report_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/workspace"
)

// commit gives files the ids by which a cache knows them again.
type commit struct{ layouts.Files }

func (c commit) List(ctx context.Context) (store.Listing, error) {
	l, err := c.Files.List(ctx)
	for _, name := range l.Paths {
		sum := sha256.Sum256([]byte(c.Files[name]))
		l.IDs = append(l.IDs, store.ID(sum[:]))
	}
	return l, err
}

// edit returns the files after one change of some sort, which may well break them.
func edit(files, original layouts.Files, random *rand.Rand) (layouts.Files, string) {
	names := slices.Sorted(maps.Keys(original))
	files, name := maps.Clone(files), names[random.IntN(len(names))]
	lines := slices.Collect(strings.Lines(files[name]))
	switch sort := random.IntN(10); {
	case sort == 0:
		delete(files, name)
	case sort == 1:
		files[".sourceignore"] = path.Base(name) + "\n"
	case sort == 2 && len(lines) > 0:
		i := random.IntN(len(lines))
		files[name] = strings.Join(slices.Delete(lines, i, i+1), "")
	case sort == 3:
		files[path.Join(path.Dir(name), "new.yaml")] = "{apiVersion: v1, kind: Service, metadata: {name: new}, spec: {type: NodePort, ports: [{port: 9}]}}"
	case sort == 4:
		files = maps.Clone(original)
	default:
		text := strings.ReplaceAll(files[name], "ClusterIP", "LoadBalancer")
		files[name] = regexp.MustCompile(`\b(2\d{3}|80)\b`).ReplaceAllStringFunc(text, func(string) string {
			return strconv.Itoa(2000 + random.IntN(1000))
		})
	}
	return files, name
}

func TestTheCacheChangesNoResult(t *testing.T) {
	repos := []layouts.Files{
		layouts.Files(bigrepo.Charts(2)), layouts.Parse(webChart + argoEnvironments), layouts.Parse(webChart + fleetBundles),
		layouts.Parse(fluxVariables),
	}
	for seed := range uint64(12) {
		repos = append(repos, layouts.Generate(seed).Files)
	}
	differences := 0
	for seed, original := range repos {
		random, shared := rand.New(rand.NewPCG(uint64(seed), 0)), &inventory.Cache{}
		files, edited, last := original, "nothing", ""
		for step := range 40 {
			list := func(cache *inventory.Cache) string {
				listing, err := report.ListAll(t.Context(), commit{files}, workspace.Where{}, workspace.Env{Cache: cache})
				text := fmt.Sprintln(err, listing.Ports)
				for _, u := range listing.Unread {
					text += fmt.Sprintln(u.File, u.Line, u.Reason, u.Digest)
				}
				return text
			}
			want := list(nil)
			if got := list(shared); got != want {
				t.Fatalf("repo %d, step %d, after an edit of %s:\n%s\nwithout the cache:\n%s", seed, step, edited, got, want)
			}
			if step == 0 && !strings.Contains(want, "tcp") && !strings.Contains(want, "udp") {
				t.Errorf("repo %d has no port: %s", seed, want)
			}
			if want != last {
				differences, last = differences+1, want
			}
			files, edited = edit(files, original, random)
		}
	}
	if differences < 200 {
		t.Errorf("only %d edits made a difference", differences)
	}
}
