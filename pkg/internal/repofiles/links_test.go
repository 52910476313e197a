package repofiles_test

import (
	"context"
	"testing"

	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/layouts"
)

type linked struct {
	layouts.Files
	links map[string]string
}

func (s linked) List(ctx context.Context) (store.Listing, error) {
	l, err := s.Files.List(ctx)
	l.Links = s.links
	return l, err
}

func TestResolve(t *testing.T) {
	files, err := repofiles.Open(t.Context(), linked{layouts.Files{"lib/app/a.yaml": ""}, map[string]string{
		"env/app": "../lib/app/", "env/again": "app/../app", "a.yaml": "env/again/a.yaml",
		"out": "../lib", "absolute": "/lib", "loop": "loop/x",
	}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"env/app": "lib/app", "env/app/none": "lib/app/none", "a.yaml": "lib/app/a.yaml", "lib": "lib", ".": ".",
		"out/app": "out/app", "absolute/app": "absolute/app", "loop": "loop",
	} {
		if got := files.Resolve(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
