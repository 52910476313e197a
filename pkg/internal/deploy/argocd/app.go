// Package argocd works out what Argo CD's Applications and ApplicationSets deploy.
package argocd

import (
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// App is an Application with its sources worked out.
type App struct {
	// Object is the Application. A generated one has the rendered template as its Doc, and the
	// ApplicationSet's document as its definition.
	Object *manifest.Object
	// Namespace is the destination's.
	Namespace string
	Sources   []Source
}

// Source is one source of an Application.
type Source struct {
	Node *yamledit.Node
	// Local says that repoURL is this repo. Dir is then its path from the repo's root, and IsChart says that Helm builds it.
	Local, IsChart bool
	Dir            string
}
