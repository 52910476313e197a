//go:build bench && unix

package bench

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"portctl/pkg/internal/history"
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	logCommits = 5000
	// One commit in a hundred maps a port, and one in a hundred adds a file. The others rewrite two files of apps.
	logPortChanges = logCommits/100 - 1
)

// portHistory is a stream for fast-import.
func portHistory(files gittest.Files) string {
	var stream strings.Builder
	random := rand.New(rand.NewPCG(1, 0))
	apps := repoSize{commits: logCommits}.history(files)
	for i, commit := range strings.Split(apps, commitHeader)[1:] {
		stream.WriteString(commitHeader + commit)
		switch {
		case i > 0 && i%100 == 0:
			putFile(&stream, ingressFile, gittest.Ingress(bigrepo.Mappings+i/100))
		case i%100 == 50:
			putFile(&stream, fmt.Sprintf("docs/%d.md", i), fmt.Sprintln(random.Uint64()))
		}
	}
	return stream.String()
}

func TestLog(t *testing.T) {
	repo := gittest.NewRepo(t, nil)
	repo.Import(portHistory(bigrepo.Files(medium().files)))
	repo.Git("repack", "-adfq", "--write-bitmap-index")
	repo.Git("commit-graph", "write", "--reachable")
	s := serve(t, repo)
	header := "http.extraHeader=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("bench:"+token))
	git := func(script string) []string {
		return []string{"sh", "-ec", `git -c "$1" clone --quiet "$2" repo; cd repo; ` + script, "sh", header, s.URL, ingressFile}
	}
	saved := func(argv []string) []string {
		return append([]string{"sh", "-c", `exec "$@" >out.json`, "sh"}, argv...)
	}
	clusters := len(bigrepo.Clusters())

	figures := newTable("method", "ms", "CPU ms", "MiB", "kB", "requests", "time against clone and `git log -p`")
	var whole cost
	for _, m := range []struct {
		name string
		argv []string
		// changes is how many openings on the ingress portctl must report.
		changes int
	}{
		{"`git clone`, then `git log -p`", git("git log -p --first-parent"), 0},
		{"`git clone`, then `git log -p` of the ingress's file", git(`git log -p --first-parent -- "$3"`), 0},
		{"`git clone` alone", git("true"), 0},
		{"`portctl log`", saved(s.portctl(t, "log -o json --timeout 30m")), clusters * (bigrepo.Mappings + logPortChanges)},
		{"`portctl log -n 1`", saved(s.portctl(t, "log -n 1 -o json")), 1},
	} {
		dir := t.TempDir()
		s.Traffic()
		c := run(t, dir, "", m.argv)
		c.Traffic = s.Traffic()
		if got := openings(t, dir+"/out.json"); got != m.changes {
			t.Fatalf("%s reported %d openings, want %d", m.name, got, m.changes)
		}
		if whole.Wall == 0 {
			whole = c
		}
		figures.row("%s | %d | %d | %.0f | %d | %d | %.2fx", m.name, c.Wall.Milliseconds(), c.CPU.Milliseconds(), c.mib(), c.Bytes/1000, c.Requests,
			float64(c.Wall)/float64(whole.Wall))
	}
	show("The history of ports in 5,000 commits", figures)
}

// openings counts the mappings that a log shows as opened. git's runs leave no log.
func openings(t *testing.T, file string) (count int) {
	data, err := os.ReadFile(file)
	if os.IsNotExist(err) {
		return 0
	}
	var log history.Log
	if err := json.Unmarshal(data, &log); err != nil {
		t.Fatal(err)
	}
	for _, e := range log.Changes {
		if e.Kind == history.Opened && e.Ingress != "" {
			count++
		}
	}
	return count
}
