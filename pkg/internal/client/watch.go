package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/live"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/transaction"
)

// Watch asks a cluster how far the repo's ports have come.
type Watch struct {
	Kubeconfig, Context string
	// ClusterName is the repo's name for the cluster that the context leads to, where a write reaches several.
	ClusterName string
	Question    live.Question
	// Waits says to ask until the ports are live, and not just once.
	Waits bool
	// Say tells the user what is being asked, and Show how a wait stands.
	Say  func(text string)
	Show func(report live.Report, trouble error)

	config  Config
	cluster *live.Cluster
}

// Connect finds the cluster, to ask it about the repo of c.
func (w *Watch) Connect(ctx context.Context, c Config) (err error) {
	w.config = c
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	if w.cluster, err = live.Connect(ctx, w.Kubeconfig, w.Context); err == nil {
		w.Say(fmt.Sprintf("asking %s", w.cluster))
	}
	return err
}

// follow runs before the push. It returns decide, extended to note which ports the change is about.
func (w *Watch) follow(ctx context.Context, c Config, decide Decide) (Decide, error) {
	if err := w.Connect(ctx, c); err != nil {
		return nil, err
	}
	return func(ctx context.Context, snap store.Snapshot) (operation.Decision, error) {
		d, err := decide(ctx, snap)
		if err != nil {
			return d, err
		}
		expected, err := live.ExpectAfter(ctx, snap, c.Where, c.Env(), d)
		if err == nil && len(expected) == 0 && d.Source.File != "" {
			err = fault.New(fault.Usage, "no cluster is known to get %s, so there is nothing to wait for", d.Source.Object).
				WithHint("name it with %s, or leave out --wait", d.Source.Flags)
		}
		if err != nil {
			return d, err
		}
		return d, w.Expect(ctx, expected, "--wait-cluster", w.ClusterName)
	}, nil
}

// Expect keeps the ingresses of the one cluster that the context leads to. flag is the one that names it.
func (w *Watch) Expect(ctx context.Context, all []live.Expected, flag, name string) error {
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
	if clusters = w.cluster.Identify(ctx, clusters); len(clusters) > 1 || name != "" && len(clusters) == 0 {
		return fault.New(fault.Usage, "cannot tell which of the repo's clusters %s is", w.cluster).
			WithHint("give %s one of these: %s", flag, cmp.Or(strings.Join(names, ", "), "there is none, so leave it out"))
	}
	w.Question.Expected = slices.DeleteFunc(all, func(e live.Expected) bool { return len(clusters) == 1 && e.In.Cluster != clusters[0] })
	return nil
}

// Ask returns how the cluster stands, once or after a wait. With a report, its error is fault.NotLive.
func (w *Watch) Ask(ctx context.Context, commit string, made bool) (live.Report, error) {
	config := w.config.Repo
	config.Progress = nil
	repo, err := transaction.Open(config)
	if err != nil {
		return live.Report{}, err
	}
	defer repo.Close()
	ctx, cancel := context.WithTimeout(ctx, w.config.Timeout)
	defer cancel()
	w.Question.Has = (&live.Commits{Repo: repo, Where: w.config.Where, Commit: commit, Made: made}).Has
	if !w.Waits {
		report, err := w.cluster.Status(ctx, w.Question)
		if err != nil {
			return report, err
		}
		return report, notLive(report, "", nil)
	}
	report, trouble := w.cluster.Wait(ctx, w.Question, w.Show)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return report, notLive(report, " after "+w.config.Timeout.String(), trouble)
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
