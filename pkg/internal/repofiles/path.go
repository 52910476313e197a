package repofiles

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
)

// CleanPath turns a path that a user gave into one from the repo's root.
func CleanPath(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	parts := strings.Split(strings.ToLower(clean), "/")
	if clean == "." || parts[0] == ".." || slices.Contains(parts, ".git") || strings.ContainsFunc(clean, func(r rune) bool { return r < ' ' }) {
		return "", fault.New(fault.Usage, "%q is not a file within the repo", name).
			WithHint("give the path from the repo's root, as in infra/ingress/release.yaml")
	}
	return clean, nil
}

// IsYAML reports whether a file is named as YAML.
func IsYAML(name string) bool {
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}

// CleanYAMLPath is CleanPath for a file that portctl may have to create.
func CleanYAMLPath(text string) (string, error) {
	if !IsYAML(text) {
		return "", fault.New(fault.Usage, "it is not the name of a YAML file").WithHint("give a path such as routes/l4.yaml")
	}
	return CleanPath(text)
}
