package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/live"
	"portctl/pkg/internal/transaction"
)

// asker is the flags and the course of every command that asks a cluster.
type asker struct {
	*app
	kubeconfig, context string
	waits               bool
	question            live.Question
	cluster             *live.Cluster
}

func newAsker(a *app, cmd *cobra.Command) *asker {
	s := &asker{app: a}
	f := cmd.Flags()
	f.BoolVar(&s.waits, "wait", false, "wait until the cluster has it, for up to --timeout, and else exit 7")
	f.BoolVar(&s.question.Probe, "probe", false, "also dial the port from here")
	f.Var(flagOf(&s.question.Address, parseAddress), "address", "the ingress's `HOST`, in place of the one that the cluster tells")
	f.StringVar(&s.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`; default: kubectl's")
	f.StringVar(&s.context, "context", "", "the `NAME` of its context; default: the current one")
	return s
}

func parseAddress(text string) (string, error) {
	if host := strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"); host == "" || live.ValidHost(host) {
		return host, nil
	}
	return "", fault.New(fault.Usage, "it is neither a host's name nor an IP address").WithHint("give the host alone, without a port or a scheme")
}

func (s *asker) connect(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if s.cluster, err = live.Connect(ctx, s.kubeconfig, s.context); err == nil {
		s.say(dim, "", fmt.Sprintf("asking %s", s.cluster))
	}
	return err
}

// expect keeps the ingresses of the one cluster that the context leads to. flag is the one that names it.
func (s *asker) expect(ctx context.Context, all []live.Expected, flag, name string) error {
	var clusters []*deploy.Cluster
	var names []string
	for _, e := range all {
		if c := e.In.Cluster; c.Name != "" && !slices.Contains(clusters, c) {
			clusters, names = append(clusters, c), append(names, c.Name)
		}
	}
	if name != "" {
		clusters = slices.DeleteFunc(clusters, func(c *deploy.Cluster) bool { return c.Name != name })
	}
	if clusters = s.cluster.Identify(ctx, clusters); len(clusters) > 1 || name != "" && len(clusters) == 0 {
		return fault.New(fault.Usage, "cannot tell which of the repo's clusters %s is", s.cluster).
			WithHint("give %s one of these: %s", flag, cmp.Or(strings.Join(names, ", "), "there is none, so leave it out"))
	}
	s.question.Expected = slices.DeleteFunc(all, func(e live.Expected) bool { return len(clusters) == 1 && e.In.Cluster != clusters[0] })
	return nil
}

// ask returns how the cluster stands, once or after a wait. With a report, its error is fault.NotLive.
func (s *asker) ask(ctx context.Context, commit string, made bool) (live.Report, error) {
	config, err := s.config()
	if err != nil {
		return live.Report{}, err
	}
	config.Progress = nil
	repo, err := transaction.Open(config)
	if err != nil {
		return live.Report{}, err
	}
	defer repo.Close()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	s.question.Has = (&live.Commits{Repo: repo, Where: s.where, Commit: commit, Made: made}).Has
	if !s.waits {
		report, err := s.cluster.Status(ctx, s.question)
		if err != nil {
			return report, err
		}
		return report, notLive(report, "", nil)
	}
	report, trouble := s.cluster.Wait(ctx, s.question, newProgress(s.streams).show)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return report, notLive(report, " after "+s.timeout.String(), trouble)
	case ctx.Err() != nil:
		return report, notLive(report, " at the interrupt", trouble)
	}
	return report, notLive(report, "", nil)
}

// notLive names the port that is furthest from live, its stage and the cluster's reason.
func notLive(report live.Report, when string, trouble error) error {
	if report.Live {
		return nil
	}
	blocked := slices.DeleteFunc(slices.Clone(report.Ports), func(p live.Port) bool { return p.Live })
	if trouble != nil || len(blocked) == 0 {
		return fault.New(fault.NotLive, "it is in git, and not known to be live%s: %w", when, cmp.Or(trouble, errors.New("the cluster has not answered"))).
			WithHint("ask again with `portctl status --wait`")
	}
	p := blocked[max(0, slices.IndexFunc(blocked, func(p live.Port) bool { return p.Blocker().State == ingress.Failed }))]
	stage, what := p.Blocker(), "is in git, and not live"
	if p.Status == inventory.Freed {
		what = "is gone from git, and not from the cluster"
	}
	err := fault.New(fault.NotLive, "%s %s%s: %s: %s: %s", p.MappingKey(), what, when, stage.Name, stage.State, stage.Message).
		WithHint("%s", cmp.Or(stage.Hint, "ask again with `portctl status --wait`"))
	if len(blocked) > 1 {
		err = err.WithDetails(fmt.Sprintf("%d of %d ports are not there yet", len(blocked), len(report.Ports)))
	}
	return err
}
