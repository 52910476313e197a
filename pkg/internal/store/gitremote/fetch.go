package gitremote

import (
	"context"
	"errors"
	"io"

	"portctl/pkg/internal/fault"
)

// fetchRequest is what one fetch asks for.
type fetchRequest struct {
	what  string
	wants []ID
	// have is a commit that the server need not send again, or zero.
	have ID
	// commits is set where the wants are commits, whose blobs are better left out.
	commits bool
	// tipOnly asks for no history, and for deltas against the trees of have.
	tipOnly bool
	// depth makes tipOnly ask for that many generations of commits.
	depth int
	// noTrees leaves out the trees of the commits too.
	noTrees bool
	// recent asks for recentDepth where blobs are left out.
	recent bool
	// blobsBelow, unless 0, is the size below which blobs come along with commits.
	blobsBelow int
}

// fetch adds the objects that req asks for to into.
func (r *Remote) fetch(ctx context.Context, req fetchRequest, into *objects) error {
	if req.blobsBelow > 0 && r.filters() && !r.noSizeFilter {
		err := r.fetchOnce(ctx, req, into)
		r.noSizeFilter = err != nil // A server may allow the one filter and not the other.
		if _, transient := errors.AsType[*Transient](err); err == nil || transient {
			return err
		}
	}
	req.blobsBelow = 0
	err := r.fetchOnce(ctx, req, into)
	if err != nil && r.assumedTooMuch(ctx, err) {
		if err := r.discover(ctx); err != nil {
			return err
		}
		err = r.fetchOnce(ctx, req, into)
	}
	if declined(err) {
		err = r.fetchOnce(ctx, req, into) // A replica may have lagged, which is no reason to fetch everything.
	}
	if !declined(err) || !req.commits {
		return err
	}
	// The server objects either to a commit that its branch has just left, or to the filter.
	refs, listErr := r.listRefs(ctx, branchPrefix)
	if listErr != nil {
		return listErr
	}
	for _, id := range refs.branches {
		if id == req.wants[0] {
			if req.tipOnly {
				req.have = ID{} // Its blobs were left out.
			}
			return r.withoutFilter(err, func() error { return r.fetchOnce(ctx, req, into) })
		}
	}
	return &Transient{cause: fault.From(err)}
}

func declined(err error) bool {
	said, ok := errors.AsType[*serverError](err)
	return ok && said.declined
}

// withoutFilter gives up on filters if that makes try work, where a filter ended in cause.
func (r *Remote) withoutFilter(cause error, try func() error) error {
	if !r.filters() {
		return cause
	}
	r.noFilter, r.have = true, ID{}
	err := try()
	r.noFilter = err == nil
	return err
}

// servesAnyObject reports whether the server hands out objects that are no tip of a ref.
func (r *Remote) servesAnyObject() bool {
	offer := r.features()
	return offer.v2 || offer.caps["allow-reachable-sha1-in-want"]
}

func (r *Remote) filters() bool {
	return r.features().caps["filter"] && r.servesAnyObject() && !r.noFilter
}

func (r *Remote) fetchOnce(ctx context.Context, req fetchRequest, into *objects) error {
	if !r.upload.open() {
		if err := r.discover(ctx); err != nil {
			return err
		}
	}
	offer := r.features()
	if req.tipOnly && !offer.caps["shallow"] {
		// The server would take all the history of have for granted.
		req.tipOnly, req.have = false, ID{}
	}
	if req.recent && r.filters() {
		req.depth = recentDepth
	}
	build := r.requestV2
	if !offer.v2 {
		build = r.requestV0
		defer r.upload.close() // In v0 a session is good for one fetch.
	}
	return r.ask(ctx, "fetch "+req.what, build(req), func(in pktReader) error { return receive(in, into) })
}

func (r *Remote) requestV2(req fetchRequest) request {
	body := r.command("fetch")
	body.line("no-progress\n")
	body.line("ofs-delta\n")
	if req.tipOnly {
		body.line("thin-pack\n")
	}
	for _, id := range req.wants {
		body.line("want %s\n", id)
	}
	r.addLimits(&body, req)
	addHaveAndDone(&body, req)
	body.raw(flushPkt)
	return body
}

func (r *Remote) requestV0(req fetchRequest) request {
	caps := r.offer.caps
	// Azure DevOps insists on multi_ack. With one have and an immediate "done" it changes nothing.
	use := caps.pick("multi_ack_detailed", "multi_ack") + caps.pick("side-band-64k", "side-band") +
		caps.pick("no-progress") + caps.pick("ofs-delta")
	if req.tipOnly {
		use += caps.pick("shallow") + caps.pick("thin-pack")
	}
	if req.commits && r.filters() {
		use += " filter"
	}
	if caps["agent"] {
		use += " " + agent
	}
	var body request
	for _, id := range req.wants {
		body.line("want %s%s\n", id, use)
		use = ""
	}
	r.addLimits(&body, req)
	body.raw(flushPkt)
	addHaveAndDone(&body, req)
	return body
}

func (r *Remote) addLimits(body *request, req fetchRequest) {
	if req.tipOnly {
		if !req.have.IsZero() {
			body.line("shallow %s\n", req.have)
		}
		body.line("deepen %d\n", max(1, req.depth))
	}
	switch {
	case !req.commits || !r.filters():
	case req.noTrees:
		body.line("filter tree:0\n")
	case req.blobsBelow > 0:
		body.line("filter blob:limit=%d\n", req.blobsBelow)
	default:
		body.line("filter blob:none\n")
	}
}

func addHaveAndDone(body *request, req fetchRequest) {
	if !req.have.IsZero() {
		body.line("have %s\n", req.have)
	}
	body.line("done\n")
}

func receive(in pktReader, into *objects) error {
	banded, err := in.skipToPack()
	if err != nil {
		return err
	}
	if !banded {
		return readPack(in, into)
	}
	band := &sideband{in: in}
	err = readPack(band, into)
	if err == nil {
		_, err = io.Copy(io.Discard, band)
	}
	if err != nil && band.err != nil && !errors.Is(band.err, io.EOF) {
		return band.err // The pack's reader does not pass on what cut it short.
	}
	return err
}
