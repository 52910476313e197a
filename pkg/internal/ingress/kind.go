package ingress

import (
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Kind is one sort of ingress.
type Kind interface {
	// Name is what users call it.
	Name() string
	// Find returns all in a file that is, or might be taken for, an ingress of the kind.
	Find(name string, file *yamledit.File, valuesPath string) []Candidate
	// Rules names the kind's own rules.
	Rules() []string
}

// Creator is a Kind that can write a new ingress.
type Creator interface {
	// Create returns the manifests of a working ingress. The namespace is a valid name, or empty for the usual one.
	Create(namespace string, replicas int) []byte
}

// Files gives drivers the repo's files.
type Files = *repofiles.Files
