package truth

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// trueReasons are the refusals that were held against the files and found right: a file, and what the error says.
// Any other refusal fails the test until it has been looked into.
func trueReasons() map[string]string {
	return map[string]string{
		// extraArgs points the controller at a ConfigMap that this cluster does not get.
		"pi-cluster/system/ingress-nginx/values.yaml": "[values-override]",
		// Their Traefik 3.7 is installed without the switch that makes it read TCPRoutes.
		"cluster/apps/networking/traefik/external/gateway-direct.yaml": "experimentalChannel [gateway-support]",
		"cluster/apps/networking/traefik/external/gateway.yaml":        "experimentalChannel [gateway-support]",
		"cluster/apps/networking/traefik/internal/gateway.yaml":        "experimentalChannel [gateway-support]",
	}
}

// slice is one repo, with what the table and portctl say of it.
type slice struct {
	clitest.CLI
	repo      *gittest.Repo
	start     string
	rows      []row
	ingresses []clitest.Ingress
}

func TestSlices(t *testing.T) {
	dir := os.Getenv("GITOPS_SLICES")
	if dir == "" {
		t.Skip("GITOPS_SLICES does not name a folder with slices of public repos")
	}
	table := readTable(t, dir)
	ran, written, allKnown := 0, 0, true
	for _, name := range slices.Sorted(maps.Keys(table)) {
		t.Run(name, func(t *testing.T) {
			ran++
			allKnown = allKnown && !slices.ContainsFunc(table[name], func(r row) bool { return !known(r.kind) })
			s := slice{repo: publish(t, filepath.Join(dir, name)), rows: table[name]}
			s.CLI, s.start = clitest.CLI{T: t, Flags: []string{"--repo", s.repo.Dir}}, s.repo.Tip("main")
			s.ingresses = s.Run("ingresses").Ingresses
			s.checkIngresses()
			s.checkPorts()
			if writable := s.writeToEach(); len(writable) > 0 {
				written++
				s.runMainJob(writable)
			}
		})
	}
	t.Logf("%d of %d slices took a map and an unmap", written, ran)
	if allKnown && written < ran-1 {
		t.Errorf("only %d of %d slices took a map and an unmap", written, ran)
	}
}

func (s slice) checkIngresses() {
	for _, in := range s.ingresses {
		if !slices.ContainsFunc(s.rows, func(r row) bool { return r.isAbout(in) }) {
			s.T.Errorf("invented the ingress %+v", in)
		}
	}
	for _, r := range s.rows {
		if known(r.kind) && r.status != "not-deployed" && !slices.ContainsFunc(s.ingresses, r.isAbout) {
			s.T.Errorf("missed the ingress of %+v", r)
		}
	}
}

// isPort reports whether the row is about the same port of the same ingress.
func (s slice) isPort(r row, p clitest.Port) bool {
	return r.protocol == p.Protocol && r.port == p.Port && slices.ContainsFunc(s.ingresses, func(in clitest.Ingress) bool {
		return in.Cluster == p.Cluster && in.Namespace+"/"+in.Name == p.Ingress && r.isAbout(in) && (r.status != "live" || r.kind == in.Kind)
	})
}

func (s slice) checkPorts() {
	listed := slices.DeleteFunc(s.Run("list", "--all").Ports, func(p clitest.Port) bool { return p.Status == "direct" })
	routed := func(r row, p clitest.Port) bool {
		return s.isPort(r, p) && r.status != "not-deployed" && r.target == p.Target && r.routeFile == p.File
	}
	for _, r := range s.rows {
		if r.status == "live" && known(r.kind) && !slices.ContainsFunc(listed, func(p clitest.Port) bool { return routed(r, p) }) {
			s.T.Errorf("missed %+v", r)
		}
	}
	for _, p := range listed {
		if !slices.ContainsFunc(s.rows, func(r row) bool { return routed(r, p) || p.Target == "" && r.status != "live" && s.isPort(r, p) }) {
			s.T.Errorf("invented %+v", p)
		}
	}
}

// target returns one in a namespace that the slice has: that of a route of the ingress, or else its own.
func (s slice) target(in clitest.Ingress) string {
	namespace := in.Namespace
	if i := slices.IndexFunc(s.rows, func(r row) bool { return r.isAbout(in) && (r.status == "live" || r.status == "in-chart") }); i >= 0 {
		namespace, _, _ = strings.Cut(s.rows[i].target, "/")
	}
	return cmp.Or(namespace, "default") + "/probe:7000"
}

// distinct returns one ingress for each set of flags.
func (s slice) distinct() []clitest.Ingress {
	all := slices.SortedStableFunc(slices.Values(s.ingresses), func(a, b clitest.Ingress) int { return cmp.Compare(a.Flags, b.Flags) })
	return slices.CompactFunc(all, func(a, b clitest.Ingress) bool { return a.Flags == b.Flags })
}

// writeToEach maps and unmaps a port on each ingress, and returns those that took that.
func (s slice) writeToEach() (written []clitest.Ingress) {
	const port = 31777
	for _, in := range s.distinct() {
		s.repo.Git("update-ref", "refs/heads/main", s.start)
		flags, _ := shellquote.Split(in.Flags)
		cli, target := s.With(flags...), s.target(in)
		if o := cli.Try("map", "tcp", strconv.Itoa(port), target); o.Code != 0 {
			if reason := trueReasons()[in.File]; o.Code != 3 || reason == "" || !strings.Contains(o.Stderr, reason) {
				s.T.Errorf("map with %s: exit %d\n%s", in.Flags, o.Code, o.Stderr)
			}
			continue
		}
		s.requireMapped(in, port, target)
		cli.Run("unmap", "tcp", strconv.Itoa(port))
		s.requireRestored(in)
		written = append(written, in)
	}
	return written
}

func (s slice) requireMapped(in clitest.Ingress, port int, target string) {
	if !slices.ContainsFunc(s.Run("list", "--all").Ports, func(p clitest.Port) bool {
		return p.Cluster == in.Cluster && p.Ingress == in.Namespace+"/"+in.Name && p.Port == port && p.Target == target
	}) {
		s.T.Errorf("%d is not listed after a map with %s", port, in.Flags)
	}
}

// requireRestored allows no difference but state files, and added lines that end in an emptied map.
func (s slice) requireRestored(in clitest.Ingress) {
	emptied := regexp.MustCompile(`\A(\+ *\w+:( \{\})?\n)*\z`)
	changes := regexp.MustCompile(`(?m)^[-+]([^-+].*|[-+]|--)?\n`)
	for file := range strings.Lines(s.repo.Git("diff", "--name-only", s.start, "main")) {
		file = strings.TrimSpace(file)
		diff := s.repo.Git("diff", "-U0", s.start, "main", "--", file) + "\n"
		if !ledger.IsStateFile(file) && !emptied.MatchString(strings.Join(changes.FindAllString(diff, -1), "")) {
			s.T.Errorf("unmap with %s did not restore %s:\n%s", in.Flags, file, diff)
		}
	}
}

// runMainJob reserves, maps and unmaps with no flag but --repo, or with those that portctl asks for.
func (s slice) runMainJob(writable []clitest.Ingress) {
	s.repo.Git("update-ref", "refs/heads/main", s.start)
	all := s.distinct()
	cli, chosen := s.CLI, 0
	if o := s.Try("reserve", "--dry-run"); o.Code == 0 {
		chosen = max(0, slices.IndexFunc(writable, func(in clitest.Ingress) bool {
			first, _, _ := strings.Cut(o.Stderr, "\n")
			return strings.Contains(first, in.File)
		}))
	} else {
		for _, in := range all {
			if len(all) == 1 || o.Code != 2 || !strings.Contains(o.Stderr, in.Flags) {
				s.T.Fatalf("reserve: exit %d, without offering %s\n%s", o.Code, in.Flags, o.Stderr)
			}
		}
		flags, _ := shellquote.Split(writable[0].Flags)
		cli = s.With(flags...)
	}
	in, held := writable[chosen], cli.Run("reserve").Ports[0]
	cli.Run("map", "tcp", strconv.Itoa(held.Port), s.target(in), "--secret", held.Secret)
	s.requireMapped(in, held.Port, s.target(in))
	cli.Run("unmap", "tcp", strconv.Itoa(held.Port))
}
