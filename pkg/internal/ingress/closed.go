package ingress

import "portctl/pkg/internal/deploy/manifest"

// ClosedAnnotation marks an object that portctl has detached and left in git, because nothing would prune it.
const ClosedAnnotation = "portctl/closed"

// IsClosed reports whether an object has that mark.
func IsClosed(o *manifest.Object) bool {
	return o.Mentions(ClosedAnnotation) && o.Doc().Get("metadata", "annotations", ClosedAnnotation) != nil
}
