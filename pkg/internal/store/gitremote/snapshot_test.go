package gitremote

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/gittest"
)

func oddRepo(t *testing.T) *gittest.Repo {
	t.Helper()
	t.Parallel()
	repo := gittest.NewRepo(t, gittest.Files{"a.b": "", "a0": "", "dir/file": "old", "dir/é x": ""})
	repo.Import(`commit refs/heads/main
committer Test <test@example.com> now
data 0
from refs/heads/main^0
M 100755 inline dir/run
data 0
M 120000 inline dir/link
data 4
file
M 160000 0123456789012345678901234567890123456789 dir/sub
`)
	return repo
}

func TestCommitLeavesEverythingElseAlone(t *testing.T) {
	repo := oddRepo(t)
	// The folder a sorts between a.b and a0, and the file dir/sub.x after the submodule.
	land(t, latest(t, connect(t, repo.Dir)), gittest.Files{"dir/run": "new", "a/deep/x": "same", "a/y": "same", "dir/sub.x": ""})
	var got []string
	for line := range strings.Lines(repo.Git("diff-tree", "-r", "main^", "main")) {
		fields := strings.Fields(line)
		got = append(got, strings.Join([]string{fields[1], fields[4], fields[5]}, " "))
	}
	if want := []string{"100644 A a/deep/x", "100644 A a/y", "100644 A dir/sub.x", "100755 M dir/run"}; !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("the commit changes %q", got)
	}
	if stray := repo.Git("fsck", "--dangling"); stray != "" {
		t.Errorf("the pack held more than the commit needs: %s", stray)
	}
}

func TestPathsThatAreNoFiles(t *testing.T) {
	s := latest(t, connect(t, oddRepo(t).Dir))
	for path, want := range map[string]string{
		"dir": "dir is a folder", "dir/link": "dir/link is a symlink", "dir/link/x": "dir/link is a symlink",
		"dir/sub": "dir/sub is a submodule", "dir/sub/x": "dir/sub is a submodule", "a0/x": "a0 is not a folder",
	} {
		blobs := must(s.Read(t.Context(), path, "dir/none", "no/such/dir", "dir/file"))(t)
		wantFinal(t, blobs[0].Err, want)
		if !blobs[0].Exists || blobs[1].Exists || blobs[2].Exists || string(blobs[3].Data) != "old" {
			t.Errorf("%s: got %+v", path, blobs)
		}
		_, err := s.Draft([]store.File{{Path: path}})
		wantFinal(t, err, want)
	}
	listed := must(s.List(t.Context()))(t).Paths
	if want := []string{"a.b", "a0", "dir/file", "dir/run", "dir/é x"}; !slices.Equal(listed, want) {
		t.Errorf("listed %q", listed)
	}
}

// The repo is packed so that the other files are deltas against the largest.
func TestFilesAroundTheSizeLimit(t *testing.T) {
	t.Parallel()
	text := strings.Repeat(noise(1, 1<<10), 9<<10)
	files := gittest.Files{"fits": text[:store.MaxFileSize]}
	repo := gittest.NewRepo(t, gittest.Files{"large": text, "over": text[:store.MaxFileSize+1], "fits": files["fits"]})
	repo.Git("repack", "-adfq")
	for _, filters := range []string{"true", "false"} {
		repo.Git("config", "uploadpack.allowFilter", filters)
		s := latest(t, connect(t, gittest.Serve(t, repo, gittest.ServerOptions{}).URL))
		blobs := must(s.Read(t.Context(), "large", "over", "fits"))(t)
		wantFinal(t, blobs[0].Err, "large: the file is over 8 MiB")
		wantFinal(t, blobs[1].Err, "over: the file is over 8 MiB")
		wantFiles(t, s, files)
	}
}

func TestUnfilteredFetchSpools(t *testing.T) {
	t.Parallel()
	files := gittest.Files{}
	for i := range byte(6) {
		files[fmt.Sprint("blob", i)] = noise(i, blobBudget/4)
		files[fmt.Sprint("delta", i)] = noise(i, blobBudget/4-1)
	}
	repo := gittest.NewRepo(t, files)
	repo.Git("config", "uploadpack.allowFilter", "false")
	server := gittest.Serve(t, repo, gittest.ServerOptions{V0: true})
	r := connect(t, server.URL)
	s := latest(t, r)
	r.Idle()
	server.Traffic()
	wantFiles(t, s, files)
	if requests := server.Traffic().Requests; r.objects.blobBytes > blobBudget || requests != 0 {
		t.Errorf("%d bytes in memory, %d more requests", r.objects.blobBytes, requests)
	}
}

func TestOldObjectsAreDropped(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t, gittest.Files{"dir/kept": "kept"})
	r := connect(t, repo.Dir)
	const size = pruneAfter / 4
	for i := range 16 {
		change := gittest.Files{"state": strings.Repeat(fmt.Sprintf("%4d", i), size/4)}
		r.Adopt(land(t, latest(t, r), change))
		r.Idle()
		if r.objects.blobBytes > pruneAfter+2*size {
			t.Fatalf("%d bytes are held after %d commits", r.objects.blobBytes, i+1)
		}
		change["dir/kept"] = "kept"
		wantFiles(t, latest(t, r), change)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte("000eversion 2\n0012fetch=shallow\n0000"))
	f.Add([]byte("0008NAK\n0011\x01PACK\x00\x00\x00\x02\x00\x00\x00\x010000"))
	f.Add(writePack([]object{{kind: 2, size: 5, data: []byte("1 a\x00b")}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var offer advertisement
		if offer.read(newPktReader(strings.NewReader(string(data)))) == nil && offer.refs.head != "" && !ValidBranch(offer.refs.head) {
			t.Errorf("HEAD names %q", offer.refs.head)
		}
		var s objects
		defer s.clear()
		_ = receive(newPktReader(strings.NewReader(string(data))), &s)
		for id := range s.byID {
			_, _ = s.commit(id)
			_ = s.walk(id, nil, func([]byte, entry) {})
		}
	})
}
