package cli

import (
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/live"
)

// newWatch adds the flags of every command that asks a cluster.
func newWatch(a *app, cmd *cobra.Command) *client.Watch {
	s := &client.Watch{Say: func(text string) { a.say(dim, "", text) }}
	progress := sync.OnceValue(func() *progress { return newProgress(a.streams) })
	s.Show = func(report live.Report, trouble error) { progress().show(report, trouble) }
	f := cmd.Flags()
	f.BoolVar(&s.Waits, "wait", false, "wait until the cluster has it, for up to --timeout, and else exit 7")
	f.BoolVar(&s.Question.Probe, "probe", false, "also dial the port from here")
	f.Var(flagOf(&s.Question.Address, parseAddress), "address", "the ingress's `HOST`, in place of the one that the cluster tells")
	f.StringVar(&s.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`; default: kubectl's")
	f.StringVar(&s.Context, "context", "", "the `NAME` of its context; default: the current one")
	return s
}

func parseAddress(text string) (string, error) {
	if host := strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"); host == "" || live.ValidHost(host) {
		return host, nil
	}
	return "", fault.New(fault.Usage, "it is neither a host's name nor an IP address").WithHint("give the host alone, without a port or a scheme")
}
