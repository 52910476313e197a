package expose

import (
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const rangesAnnotation = "portctl/source-ranges"

// limits reads two settings, each a list or a comma list. One that is left out keeps what the port has.
func (in *Input) limits(sources, trusts *yamledit.Node) (l ports.Limits, err error) {
	if l.Sources, err = in.sources(sources); err == nil {
		l.Trusts, err = in.sources(trusts)
	}
	return l, err
}

func (in *Input) sources(n *yamledit.Node) (*ports.Sources, error) {
	if n == nil {
		return nil, nil
	}
	texts := []string{n.Text()}
	for _, item := range n.Items() {
		if item.Text() == "" {
			return nil, in.errorAt(item, "this is not a range of addresses").WithHint("write one such as 203.0.113.0/24")
		}
		texts = append(texts, item.Text())
	}
	s, err := ports.ParseSources(texts...)
	if err != nil {
		return nil, in.locate(n, err)
	}
	return &s, nil
}
