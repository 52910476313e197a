package expose

import (
	"regexp"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

var (
	// ourKey matches the annotations that sync reads, with the slips that people make in them.
	ourKey = regexp.MustCompile(`(?i)^\W*(portctl(\.[a-z.]+)?/|p[ortcl-]{5,7}\W+expose|nodeport-proxy\.k8s\.io/expose)`)
	// ourLine matches an annotation that has become a string. An image, such as portctl/server:1, is none.
	ourLine = regexp.MustCompile(`(?i)^\W*(portctl|nodeport-proxy\.k8s\.io)/expose(-namespaced)?[\s\pZ]*[:=]`)
)

// stray is something that looks meant for portctl, and counts only if a Service made use of it.
type stray struct {
	node *yamledit.Node
	err  *fault.Error
	// copyOf are the annotations of Services of which it would be a harmless copy.
	copyOf []sharedAnnotation
}

// sharedAnnotation is an annotation that a chart may put on all objects of one name or one release.
type sharedAnnotation struct{ key, value, name, release string }

func sharedAnnotations(doc *yamledit.Node, e yamledit.Entry) []sharedAnnotation {
	key, value := e.Key.Text(), e.Value.Text()
	shared := []sharedAnnotation{{key: key, value: value, name: doc.Get("metadata", "name").Text()}}
	if release := doc.Get("metadata", "labels", "app.kubernetes.io/instance").Text(); release != "" {
		shared = append(shared, sharedAnnotation{key: key, value: value, release: release})
	}
	return shared
}

// scan looks through a whole document for duplicate keys and strays.
type scan struct {
	*Input
	doc *yamledit.Node
	// strict says that a duplicate key could hide a port. Elsewhere, where charts often have one, it gets a note.
	strict bool
}

func (s scan) node(n *yamledit.Node) error {
	if text := n.Text(); strings.Contains(text, "/") && ourLine.MatchString(text) {
		s.strays = append(s.strays, stray{node: n, err: s.errorAt(n, "an annotation for portctl stands here as a string").WithHint(placeHint)})
	}
	for _, item := range n.Items() {
		if err := s.node(item); err != nil {
			return err
		}
	}
	if key := repeatedKey(n); key != nil && s.strict {
		return s.checkKeys(n)
	} else if key != nil {
		s.note(key, "the key %q is there twice", key.Text())
	}
	for _, e := range n.Entries() {
		if err := s.entry(e); err != nil {
			return err
		}
	}
	return nil
}

func (s scan) entry(e yamledit.Entry) error {
	key := e.Key.Text()
	if ourKey.MatchString(key) {
		s.addStray(e)
	}
	s.strict = s.strict && key != "labels" && key != "selector"
	return s.node(e.Value)
}

func (s scan) addStray(e yamledit.Entry) {
	key := e.Key.Text()
	if !isAnnotation(key) {
		s.strays = append(s.strays, stray{node: e.Value, err: s.errorAt(e.Key, "%q is not an annotation that portctl knows", key).WithHint(placeHint)})
	} else if e.Value.Text() != "false" {
		s.strays = append(s.strays, stray{
			node: e.Value, copyOf: sharedAnnotations(s.doc, e),
			err: s.errorAt(e.Key, "%s has no effect here", key).WithHint(placeHint),
		})
	}
}

// checkStrays refuses the first stray, once all Services are known.
func (in *Input) checkStrays() error {
	for _, s := range in.strays {
		harmless := in.understood[s.node]
		for _, original := range s.copyOf {
			harmless = harmless || in.shared[original]
		}
		if !harmless {
			return s.err
		}
	}
	return nil
}
