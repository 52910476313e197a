//go:build bench && unix

package bench

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/bigrepo"
)

// The scripts get the URL, the file and a yq expression.
const (
	cloneScript = `git clone --quiet %s "$1" repo
cd repo
yq -i "$3" "$2"
git commit --quiet -m 'Map a port' "$2"
git push --quiet`

	tunedScript = `git clone --quiet --bare --template= --depth 1 --filter=blob:none --no-tags "$1" repo
cd repo
blob=$(git cat-file blob "HEAD:$2" | yq "$3" | git hash-object -w --stdin)
git fast-import --quiet --date-format=now <<END
commit refs/heads/new
committer Test <test@example.com> now
data 10
Map a port
from HEAD^0
M 100644 $blob $2
END
git push --quiet --no-thin origin new:main`
)

const (
	clone     = "`git clone`, yq, push"
	shallow   = "the same with `--depth 1`"
	tuned     = "tuned git: `blob:none` and plumbing"
	direct    = "`portctl map --file`"
	discovery = "`portctl map`, finding the file"
	noFilter  = "`portctl map --file`, server without filters"
)

func methods() []string { return []string{clone, shallow, tuned, direct, discovery, noFilter} }

func prepareScripts(t *testing.T) {
	if version, _ := exec.Command("yq", "--version").Output(); !strings.Contains(string(version), "mikefarah") {
		t.Skip("the scripts need mikefarah's yq on PATH")
	}
	// With the token in a header git needs no 401 first, just as portctl does not.
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "http.extraHeader")
	t.Setenv("GIT_CONFIG_VALUE_0", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("bench:"+token)))
}

func TestMapAmongManifests(t *testing.T) {
	prepareScripts(t)
	measured := []string{clone, direct, discovery}
	m := compare(t, medium(), measured)
	costs, targets := newTable("method", "ms", "CPU ms", "kB", "requests", "peak MiB"), newTargets()
	for _, method := range measured {
		c := m[method]
		costs.row("%s | %d | %d | %d | %d | %.0f", method, c.Wall.Milliseconds(), c.CPU.Milliseconds(), c.Bytes/1000, c.Requests, c.mib())
		if ratio := float64(m[clone].Wall) / float64(c.Wall); method != clone {
			targets.target(method+": faster than clone and yq, within 100 MiB", ratio > 1 && c.mib() <= 100, "%.2fx, %.0f MiB", ratio, c.mib())
		}
	}
	show("One map among 2,000 manifests", costs, targets)
}

func TestColdMap(t *testing.T) {
	prepareScripts(t)
	s, m, l := compare(t, small(), methods()), compare(t, medium(), methods()), compare(t, large(), methods())
	costs := newTable("method", "ms", "kB", "requests", "peak MiB")
	for _, method := range methods() {
		s, m, l := s[method], m[method], l[method]
		costs.row("%s | %d / %d / %d | %d / %d / %d | %d / %d / %d | %.0f / %.0f / %.0f", method,
			s.Wall.Milliseconds(), m.Wall.Milliseconds(), l.Wall.Milliseconds(), s.Bytes/1000, m.Bytes/1000, l.Bytes/1000,
			s.Requests, m.Requests, l.Requests, s.mib(), m.mib(), l.mib())
	}

	ratio := func(of map[string]cost, method string) float64 {
		return float64(of[method].Wall) / float64(of[direct].Wall)
	}
	best := min(ratio(s, clone), ratio(s, shallow), ratio(s, tuned))
	targets := newTargets()
	targets.target("large: 7x faster than clone and yq", ratio(l, clone) >= 7, "%.1fx", ratio(l, clone))
	targets.target("large: 1.5x faster than tuned git", ratio(l, tuned) >= 1.5, "%.2fx", ratio(l, tuned))
	targets.target("large: at most 5 requests, 1 MB and 30 MiB", l[direct].Requests <= 5 && l[direct].Bytes <= 1e6 && l[direct].mib() <= 30,
		"%d, %.2f MB, %.0f MiB", l[direct].Requests, float64(l[direct].Bytes)/1e6, l[direct].mib())
	targets.target("large: finding the file takes at most 2x the time", ratio(l, discovery) <= 2, "%.2fx", ratio(l, discovery))
	targets.target("small: faster than all three scripts", best > 1, "%.2fx the fastest", best)
	show("One cold map (small / medium / large)", costs, targets)
}

// compare lets the methods take turns, so that a busy moment does not fall on one alone.
func compare(t *testing.T, size repoSize, methods []string) map[string]cost {
	s := size.serve(t)
	all, port := map[string][]cost{}, 7000
	for range runs {
		for _, method := range methods {
			port++
			s.Git("config", "uploadpack.allowFilter", fmt.Sprint(method != noFilter))
			all[method] = append(all[method], s.measure(t, "", s.commandLine(t, method, port)))
			if !strings.Contains(s.File("main", ingressFile), fmt.Sprintf(`"%d": `, port)) {
				t.Fatalf("%s did not map the port", method)
			}
		}
	}
	medians := map[string]cost{}
	for method, costs := range all {
		medians[method] = median(costs)
	}
	return medians
}

func (s servedRepo) commandLine(t *testing.T, method string, port int) []string {
	var script string
	switch method {
	case clone:
		script = fmt.Sprintf(cloneScript, "")
	case shallow:
		script = fmt.Sprintf(cloneScript, "--depth 1")
	case tuned:
		script = tunedScript
	case discovery:
		return s.portctl(t, "map tcp %d %s", port, bigrepo.Target)
	default:
		return s.portctl(t, "map tcp %d %s --file %s", port, bigrepo.Target, ingressFile)
	}
	return []string{"sh", "-ec", script, "sh", s.URL, ingressFile, fmt.Sprintf(`.spec.values.tcp["%d"] = %q`, port, bigrepo.Target)}
}
