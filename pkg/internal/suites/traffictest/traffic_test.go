package traffictest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	_ "portctl/pkg/cli" // Makes Go's test cache notice a change to the binary.
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// Each repo has had a write of portctl's, and then commits of others.
func TestColdMap(t *testing.T) {
	for files, most := range map[int]gittest.Traffic{
		50:   {Requests: 5, Bytes: 50e3},
		2000: {Requests: 6, Bytes: 1e6},
	} {
		t.Run(fmt.Sprint(files), func(t *testing.T) {
			t.Parallel()
			content := bigrepo.Files(files)
			repo := gittest.NewRepo(t, content)
			gittest.Run(t, "", "", gittest.Binary(t), "map", "tcp", "7000", bigrepo.Target, "--repo", repo.Dir)
			paths, random := slices.Sorted(maps.Keys(content)), rand.New(rand.NewPCG(1, 0))
			for commits := 0; commits < 12; {
				path := paths[random.IntN(len(paths))]
				if revised := bigrepo.Revise(content[path], random); revised != content[path] {
					repo.Commit("main", gittest.Files{path: revised})
					commits++
				}
			}
			repo.Git("repack", "-adq") // as a host does

			server, base := gittest.Serve(t, repo, gittest.ServerOptions{}), repo.Tip("main")
			gittest.Run(t, "", "", gittest.Binary(t), "map", "tcp", "7001", bigrepo.Target, "--repo", server.URL)
			got, commits := server.Traffic(), len(repo.Commits(base+"..main"))
			t.Logf("%+v", got)
			if commits != 1 || got.Requests > most.Requests || got.Bytes > most.Bytes {
				t.Errorf("%d commits took %+v, want one within %+v", commits, got, most)
			}
		})
	}
}

func TestSymlinksCostNoRequest(t *testing.T) {
	repo := gittest.NewRepo(t, bigrepo.Files(50))
	repo.Import("commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 5\nLink\nfrom refs/heads/main^0\n" +
		"M 120000 inline link\ndata 4\napps\n")
	server := gittest.Serve(t, repo, gittest.ServerOptions{})
	gittest.Run(t, "", "", gittest.Binary(t), "map", "tcp", "7001", bigrepo.Target, "--repo", server.URL)
	if got := server.Traffic(); got.Requests > 5 {
		t.Errorf("got %+v", got)
	}
}
