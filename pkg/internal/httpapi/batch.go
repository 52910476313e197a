package httpapi

import (
	"context"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
)

// decision is a batch as decided, with the numbers that it leaves, where they could be counted.
type decision struct {
	operation.Decision
	census *report.Census
}

func (w *worker) decide(ctx context.Context, snap store.Snapshot, verbs []operation.Verb) (d decision, err error) {
	if len(verbs) == 0 {
		return d, nil
	}
	requests := make([]operation.Request, len(verbs))
	for i, verb := range verbs {
		requests[i] = operation.Request{Verb: verb, Guards: w.Guards}
	}
	if d.Decision, err = w.client.Decide(ctx, snap, requests...); err != nil {
		return d, err
	}
	// Without a census the next check comes sooner, and reports the cause.
	if d.Parts != nil {
		return d, nil
	}
	if census, err := report.CensusOf(d.Workspace, d.After); err == nil {
		d.census = &census
	}
	return d, nil
}

// write makes one commit of the jobs, and returns their answers. A decision counts only once it has
// landed or its tip is confirmed: even a refusal may rest on a request before it that was lost.
func (w *worker) write(ctx context.Context, jobs []*job) map[*job]answer {
	answers := map[*job]answer{}
	var d decision
	out, err := w.client.Write(ctx, client.Options{}, func(ctx context.Context, snap store.Snapshot) (_ operation.Decision, err error) {
		var kept []*job
		var verbs []operation.Verb
		for _, j := range jobs {
			// Nothing of an earlier attempt can land any more, so a job can still be dropped.
			if j.abandoned() {
				answers[j] = answer{err: hungUp()}
			} else {
				kept, verbs = append(kept, j), append(verbs, j.verb)
			}
		}
		jobs = kept
		d, err = w.decide(ctx, snap, verbs)
		return d.Decision, err
	})
	if err == nil {
		w.landed(d, out.Outcome)
	}
	w.learn(err)
	for i, j := range jobs {
		switch {
		case err == nil && d.Results[i].Err == nil:
			answers[j] = answer{ports: d.Results[i].Ports, commit: out.Commit}
		case err == nil:
			answers[j] = answer{err: ofRequest(d.Results[i].Err)}
		case fault.From(err).Kind == fault.Unknown && d.Results[i].Err == nil:
			answers[j] = answer{err: inDoubt(err)}
		default:
			answers[j] = answer{err: ofRepo(err)}
		}
	}
	return answers
}

// landed reports a decision that now holds.
func (w *worker) landed(d decision, out client.Outcome) {
	if d.census != nil {
		w.publish(*d.census)
	}
	if !out.Changed {
		return
	}
	w.Log.Info("committed", "commit", out.Commit, "subject", d.Subject, "attempts", out.Attempts)
	logged := map[string]bool{}
	for _, r := range d.Results {
		for _, f := range r.Warnings {
			if !logged[f.Message] {
				logged[f.Message] = true
				w.Log.Warn("warning", "rule", f.Rule, "text", f.Message, "place", fault.Place(f.File, f.Line), "hint", f.Hint)
			}
		}
	}
}

// list answers all the jobs from one look at the tip.
func (w *worker) list(ctx context.Context, jobs []*job) {
	var listing report.Listing
	out, err := w.client.Read(ctx, func(ctx context.Context, snap store.Snapshot) (err error) {
		listing, err = report.List(ctx, snap, w.client.Where, w.Env())
		return err
	})
	a := answer{ports: listing.Ports, commit: out.Commit}
	if w.learn(err); err != nil {
		a.err = ofRepo(err)
	}
	answerAll(jobs, a)
}
