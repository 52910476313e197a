package live_test

import (
	"testing"

	"portctl/pkg/internal/testkit/fakecluster"
)

func TestRevertWaitsAlsoWhenRunAgain(t *testing.T) {
	t.Parallel()
	s := runningSite(t)
	s.run("unmap tcp 5432", 0)
	revert := "revert " + s.tip() + " --wait --timeout 3s"
	s.cluster.Set(fakecluster.Nginx("ingress"))
	s.afterPush(func(commit string) { s.cluster.Set(applied(commit)) })
	s.run(revert, 7, "pushed ", "not live")
	s.run(revert, 7, "nothing to change", "not live")
	s.cluster.Set(fakecluster.Nginx("ingress", postgres))
	s.run(revert, 0, "live: tcp 5432")
}
