package gitremote

import "context"

// History returns the commits that tip has and base has not. With a zero base that is all of them.
func (r *Remote) History(ctx context.Context, tip, base ID) (map[ID]Commit, error) {
	return r.history(ctx, fetchRequest{what: "new commits", wants: []ID{tip}, have: base, commits: true}, &objects{commitsOnly: true})
}

// CatchUp is History that also keeps the trees and files of the new commits, so that a Snapshot of tip
// costs no request. Behind a merge it may return some commits that base has too.
func (r *Remote) CatchUp(ctx context.Context, tip, base ID) (map[ID]Commit, error) {
	if base.IsZero() || !r.filters() {
		// Such a server leaves out any file that the history of base had, and does not hand it out later.
		return r.History(ctx, tip, base)
	}
	// The pack is not thin: a commit that came as a change to one that is not here would be missed.
	req := fetchRequest{what: "new commits", wants: []ID{tip}, have: base, commits: true, blobsBelow: maxChangedBlob}
	history, err := r.history(ctx, req, &r.objects)
	if err == nil && r.filters() && r.objects.checkTrees(tip) == nil {
		r.have = tip
	}
	return history, err
}

func (r *Remote) history(ctx context.Context, req fetchRequest, into *objects) (map[ID]Commit, error) {
	history := map[ID]Commit{}
	if req.wants[0] == req.have {
		return history, nil
	}
	if err := r.fetch(ctx, req, into); err != nil {
		return nil, err
	}
	// A server may send more than was asked for, so only what can be reached from the tip counts.
	for queue := []ID{req.wants[0]}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if _, seen := history[id]; seen || id == req.have || !into.has(id) {
			continue
		}
		c, err := into.commit(id)
		if err != nil {
			return nil, err
		}
		history[id], queue = c, append(queue, c.Parents...)
	}
	return history, nil
}
