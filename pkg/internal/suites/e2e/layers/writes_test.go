//go:build e2e

package layers

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/layouts"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const (
	writtenSeeds  = 16
	writesPerSeed = 8
)

// checkout is a layout on disk, and what the real tool last built of it for each cluster.
type checkout struct {
	clitest.CLI
	layouts.Layout
	random  *rand.Rand
	exposed map[string][]string
}

// write is a command, and what it should do to one port of one ingress.
type write struct {
	sort string
	args []string
	// cluster must get the change. With only, no other may.
	cluster string
	only    bool
	// port starts the line of the port, and target ends it. There is no target after an unmap.
	port, target string
}

func TestWritesShowInWhatTheToolsBuild(t *testing.T) {
	landed := make([][]string, writtenSeeds)
	t.Cleanup(func() {
		count := map[string]int{}
		for _, sort := range slices.Concat(landed...) {
			count[sort]++
		}
		t.Logf("writes that landed: %v", count)
		// Refusing everything would pass the comparisons. There are two kinds, two verbs, and --cluster or not.
		if !slices.ContainsFunc(landed, func(sorts []string) bool { return sorts == nil }) && len(count) < 8 {
			t.Errorf("some sort of write never landed")
		}
	})
	for seed := range uint64(writtenSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := &checkout{CLI: clitest.CLI{T: t, Dir: t.TempDir(), Flags: []string{"--local"}}, Layout: layouts.Generate(seed), random: rand.New(rand.NewPCG(seed, 1))}
			c.Files.Write(t, c.Dir)
			gittest.Run(t, c.Dir, "", "git", "init", "--quiet")
			c.rebuild()
			landed[seed] = []string{}
			for step := range writesPerSeed {
				if w := c.choose(5000 + step); c.apply(w) {
					landed[seed] = append(landed[seed], w.sort)
				}
			}
		})
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// choose returns a map of the free port, or a new target or an unmap for a port that is there.
func (c *checkout) choose(free int) write {
	in := pick(c.random, c.Run("ingresses").Ingresses)
	name, protocol, port, verb := in.Namespace+"/"+in.Name, pick(c.random, []string{"tcp", "udp"}), fmt.Sprint(free), "map"
	var own, services []string
	for _, line := range c.exposed[in.Cluster] {
		if fields := strings.Fields(line); fields[0] == name {
			own = append(own, line)
		} else if len(fields) == 4 {
			services = append(services, fields[3])
		}
	}
	w := write{cluster: in.Cluster, only: c.random.IntN(2) == 0, target: pick(c.random, append(services, "gateways/echo:7"))}
	flags, _ := shellquote.Split(in.Flags)
	if w.only {
		flags = []string{"--cluster", in.Cluster, "--name", name}
	}
	if action := c.random.IntN(4); action < 2 && len(own) > 0 {
		fields := strings.Fields(pick(c.random, own))
		protocol, port, flags = fields[1], fields[2], append(flags, "--force")
		if action == 0 {
			verb, w.target = "unmap", ""
		} else {
			flags = append(flags, "--replace")
		}
	}
	w.args = slices.Concat([]string{verb, protocol, port}, strings.Fields(w.target), flags)
	w.port, w.sort = line(name, protocol, port, ""), fmt.Sprint(in.Kind, " ", verb, " only=", w.only)
	return w
}

// apply runs a write, which must be refused or have exactly its effect. It reports whether it landed.
func (c *checkout) apply(w write) bool {
	before := c.exposed
	o := c.Try(w.args...)
	c.T.Logf("portctl %s: exit %d\n%s", strings.Join(w.args, " "), o.Code, o.Stderr)
	if o.Code == 3 {
		return false
	} else if o.Code != 0 {
		c.T.FailNow()
	}
	c.rebuild()
	_, port, _ := strings.Cut(w.port, " ")
	for cluster, after := range c.exposed {
		isPort := func(line string) bool {
			return strings.Contains(line, " "+port) && (cluster != w.cluster || strings.HasPrefix(line, w.port))
		}
		was, rest := slices.DeleteFunc(slices.Clone(before[cluster]), isPort), slices.DeleteFunc(slices.Clone(after), isPort)
		switch {
		case !slices.Equal(was, rest), w.only && cluster != w.cluster && !slices.Equal(before[cluster], after):
			c.T.Fatalf("more than that changed in %s:\n was %q\n now %q", cluster, before[cluster], after)
		case cluster != w.cluster:
		case w.target == "" && len(rest) < len(after), w.target != "" && !slices.Contains(after, w.port+w.target):
			c.T.Fatalf("that had no effect in %s: %q", cluster, after)
		}
	}
	return true
}

// rebuild runs the real tool for each cluster, and requires that `list --all` shows the same.
func (c *checkout) rebuild() {
	out := c.Run("list", "--all")
	listed := map[string][]string{}
	for _, p := range out.Ports {
		listed[p.Cluster] = append(listed[p.Cluster], line(p.Ingress, p.Protocol, p.Port, p.Target))
	}
	if len(out.Unread) > 0 || len(listed) > len(c.Clusters) {
		c.T.Fatalf("listed %v, with %v unread", listed, out.Unread)
	}
	c.exposed = map[string][]string{}
	for _, cluster := range c.Clusters {
		want := built(c.Build(c.T, c.Dir, cluster)).exposed(c.T)
		if got := slices.Sorted(slices.Values(listed[cluster.Name])); !slices.Equal(got, want) {
			c.T.Fatalf("in %s\nlisted %q\n built %q", cluster.Name, got, want)
		}
		c.exposed[cluster.Name] = want
	}
}
