package operation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

// Decider decides requests on one ingress, as DecideOn does.
type Decider func(w *workspace.Workspace, requests ...Request) (Decision, error)

// step is the part of a request that one ingress takes.
type step struct {
	open func(*workspace.Repo) (*workspace.Workspace, error)
	verb Verb
}

// plan is how a request is spread over ingresses. result is what it answers beside its steps.
type plan struct {
	steps  []step
	result Result
	// tolerates, unless it is empty, is the rule under which a refused step is a warning, so long as another step passes.
	tolerates string
}

// planner is a verb that may write to other ingresses than the one that the flags mean, or to several.
type planner interface {
	// plan returns nil where it is a write on that one ingress.
	plan(r *workspace.Repo, request Request) (*plan, error)
}

func planFor(r *workspace.Repo, request Request) (*plan, error) {
	if verb, ok := request.Verb.(planner); ok {
		return verb.plan(r, request)
	}
	return nil, nil
}

// onIngress returns the step that does a verb on the ingress that the flags mean.
func onIngress(verb Verb) step {
	return step{func(r *workspace.Repo) (*workspace.Workspace, error) {
		where := r.Where
		where.Via = ""
		return open(r.At(where), Request{Verb: verb})
	}, verb}
}

// DecideIn decides requests as one commit. A request that is refused fails alone; the error is for what stops them all.
func DecideIn(r *workspace.Repo, decide Decider, requests ...Request) (Decision, error) {
	spread := slices.ContainsFunc(requests, func(request Request) bool {
		p, err := planFor(r, request)
		return p != nil || err != nil
	})
	d, err := Decision{}, error(nil)
	if spread {
		d = decideInTurn(r, decide, requests)
	} else {
		d, err = decideTogether(r, decide, requests)
	}
	d.Where = r.Where
	for i := range d.Results {
		d.Results[i].Err = explain(r, decide, requests[i], d.Results[i].Err)
	}
	if len(requests) == 1 {
		err = explain(r, decide, requests[0], err)
	}
	return d, err
}

func decideTogether(r *workspace.Repo, decide Decider, requests []Request) (Decision, error) {
	w, err := open(r, requests...)
	if err != nil {
		return Decision{}, err
	}
	return decideIfWritable(w, decide, requests...)
}

func decideIfWritable(w *workspace.Workspace, decide Decider, requests ...Request) (Decision, error) {
	if err := w.Writable(); err != nil {
		return Decision{Source: w.Source()}, cannotCarry{err}
	}
	return decide(w, requests...)
}

// decideInTurn decides each step of each request on the files that the one before leaves.
func decideInTurn(r *workspace.Repo, decide Decider, requests []Request) Decision {
	all := &sequence{stored: r.Files, now: r, Decision: Decision{Request: requests[0]}}
	changed := 0
	for _, request := range requests {
		tried := *all
		result, err := tried.run(decide, request)
		if err != nil {
			all.Results = append(all.Results, Result{Err: err})
			continue
		}
		*all = tried
		all.Results = append(all.Results, result)
		if result.Changed {
			changed++
		}
	}
	if changed > 1 {
		prefix := all.Subject[:len(all.Subject)-len(all.Summary)]
		all.Summary = fmt.Sprintf("apply %d requests", changed)
		all.Subject = prefix + all.Summary
	}
	all.Source.Again = workspace.Where{Cluster: r.Where.Cluster}
	return all.Decision
}

// sequence is a decision that grows by steps.
type sequence struct {
	Decision
	stored *repofiles.Files
	// now is the repo with the edits so far, unless it is outdated.
	now      *workspace.Repo
	outdated bool
}

func (s *sequence) repo() (_ *workspace.Repo, err error) {
	if s.outdated {
		s.now, err = workspace.OpenRepo(s.stored.With(s.Edits...), s.now.Where, s.now.Env)
		s.outdated = false
	}
	return s.now, err
}

func (s *sequence) run(decide Decider, request Request) (Result, error) {
	r, err := s.repo()
	if err != nil {
		return Result{}, err
	}
	p, err := planFor(r, request)
	if err != nil {
		return Result{}, err
	}
	if p == nil {
		p = &plan{steps: []step{onIngress(request.Verb)}}
	}
	all := p.result
	var refusal error
	for _, step := range p.steps {
		part, err := s.take(step, decide, request)
		if err != nil {
			cause := fault.From(err)
			if p.tolerates == "" || request.Strict || cause.Kind == fault.Failed {
				return Result{}, err
			}
			refusal = cmp.Or(refusal, err)
			part.Warnings = []rules.Finding{{Rule: p.tolerates, Severity: rules.Warning, Message: "left as it is: " + err.Error(), Hint: cause.Hint}}
		}
		all.Changed, all.Ports = all.Changed || part.Changed, append(all.Ports, part.Ports...)
		all.Warnings, all.Notes = append(all.Warnings, part.Warnings...), append(all.Notes, part.Notes...)
	}
	if refusal != nil && !all.Changed {
		return Result{}, refusal
	}
	all.Ports = append([]inventory.Port{}, all.Ports...)
	return all, nil
}

func (s *sequence) take(step step, decide Decider, request Request) (Result, error) {
	r, err := s.repo()
	if err != nil {
		return Result{}, err
	}
	w, err := step.open(r)
	if err != nil {
		return Result{}, err
	}
	request.Verb = step.verb
	part, err := Alone(decideIfWritable(w, decide, request))
	if err != nil {
		return Result{}, err
	}
	if len(part.Edits) > 0 || len(s.Edits) == 0 {
		clusters := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Source.Clusters, part.Source.Clusters))))
		s.Source, s.Summary, s.Subject, s.verifiers = part.Source, part.Summary, part.Subject, part.verifiers
		s.Source.Clusters, s.Workspace, s.After = clusters, part.Workspace, part.After
	}
	s.Parts = append(slices.Clip(s.Parts), part)
	if len(part.Edits) > 0 {
		if s.Body != "" {
			s.Body += "\n\n"
		}
		s.Body += part.Body
		s.Edits, s.outdated = s.stored.Combine(part.Edits, s.Edits), true
		s.addGiven(part)
	}
	return part.Results[0], nil
}

func (s *sequence) addGiven(part Decision) {
	all, more := &s.Given, part.Given
	all.Numbers, all.NodePorts = merged(all.Numbers, more.Numbers), merged(all.NodePorts, more.NodePorts)
	all.Drawn = slices.Concat(all.Drawn, more.Drawn)
	all.NewNumbers = slices.Concat(all.NewNumbers, more.NewNumbers)
	all.NewNodePorts = slices.Concat(all.NewNodePorts, more.NewNodePorts)
}

func merged[K comparable](a, b map[K]ports.Port) map[K]ports.Port {
	all := map[K]ports.Port{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}
