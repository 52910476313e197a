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
	clone    = "`git clone`, yq, push"
	shallow  = "the same with `--depth 1`"
	tuned    = "tuned git: `blob:none` and plumbing"
	portctl  = "`portctl map`"
	noFilter = "`portctl map`, server without filters"
)

func methods() []string { return []string{clone, shallow, tuned, portctl, noFilter} }

func prepareScripts(t *testing.T) {
	if version, _ := exec.Command("yq", "--version").Output(); !strings.Contains(string(version), "mikefarah") {
		t.Skip("the scripts need mikefarah's yq on PATH")
	}
	// With the token in a header git needs no 401 first, just as portctl does not.
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "http.extraHeader")
	t.Setenv("GIT_CONFIG_VALUE_0", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("bench:"+token)))
}

func TestColdMap(t *testing.T) {
	prepareScripts(t)
	s, m, l := compare(t, small()), compare(t, medium()), compare(t, large())
	costs := newTable("method", "ms", "kB", "requests", "peak MiB")
	for _, method := range methods() {
		s, m, l := s[method], m[method], l[method]
		costs.row("%s | %d / %d / %d | %d / %d / %d | %d / %d / %d | %.0f / %.0f / %.0f", method,
			s.Wall.Milliseconds(), m.Wall.Milliseconds(), l.Wall.Milliseconds(), s.Bytes/1000, m.Bytes/1000, l.Bytes/1000,
			s.Requests, m.Requests, l.Requests, s.mib(), m.mib(), l.mib())
	}

	ratio := func(of map[string]cost, script, method string) float64 {
		return float64(of[script].Wall) / float64(of[method].Wall)
	}
	best := min(ratio(s, clone, portctl), ratio(s, shallow, portctl), ratio(s, tuned, portctl))
	targets := newTargets(t)
	targets.target("small: faster than all three scripts", best > 1, "%.2fx the fastest", best)
	targets.target("large: 2x as fast as clone and yq (goal: 5x)", ratio(l, clone, portctl) >= 2,
		"%.1fx", ratio(l, clone, portctl))
	targets.target("large: at most 6 requests and 200 MiB", l[portctl].Requests <= 6 && l[portctl].mib() <= 200,
		"%d, %.0f MiB", l[portctl].Requests, l[portctl].mib())
	show("One cold map (small / medium / large)", costs, targets)
}

// compare lets the methods take turns, so that a busy moment does not fall on one alone.
func compare(t *testing.T, size repoSize) map[string]cost {
	s := size.serve(t)
	all, port := map[string][]cost{}, 7000
	for range runs {
		for _, method := range methods() {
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
	script := map[string]string{clone: fmt.Sprintf(cloneScript, ""), shallow: fmt.Sprintf(cloneScript, "--depth 1"), tuned: tunedScript}[method]
	if script != "" {
		return []string{"sh", "-ec", script, "sh", s.URL, ingressFile, fmt.Sprintf(`.spec.values.tcp["%d"] = %q`, port, bigrepo.Target)}
	}
	return s.portctl(t, "map tcp %d %s", port, bigrepo.Target)
}
