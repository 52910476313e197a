package expose

import (
	"portctl/pkg/internal/address"
	"portctl/pkg/internal/yamledit"
)

const (
	viaAnnotation = "portctl/via"
	ipAnnotation  = "portctl/ip"
	viaService    = "service"
)

// way reads whether a port is to have a Service of its own, and on which address. Either setting may be nil.
func (in *Input) way(via, ip *yamledit.Node) (own bool, asked string, err error) {
	own = via.Text() == viaService
	switch {
	case via != nil && !own && via.Text() != "ingress":
		return false, "", in.errorAt(via, "%q is no way in that portctl writes", via.Text()).WithHint("write service or ingress")
	case ip == nil:
		return own, "", nil
	case !own:
		return false, "", in.errorAt(ip, "only a Service of its own can ask for an address").WithHint("set via to service")
	}
	if asked, err = address.ParseIP(ip.Text()); err != nil {
		return false, "", in.locate(ip, err)
	}
	return true, asked, nil
}
