package deploy_test

import (
	"fmt"
	"testing"

	"portctl/pkg/internal/deploy/deployers"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/layouts"
)

// BenchmarkResolve times a first reading, and a second one that shares its parses as a write's does.
func BenchmarkResolve(b *testing.B) {
	for _, count := range []int{2000, 20000} {
		repo := layouts.Files(bigrepo.Files(count))
		b.Run(fmt.Sprint(count, "/first"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if d, err := deployers.Resolve(repo.Open(b), nil, &manifest.Cache{}, helm.Options{}); err != nil || len(d.Clusters) != len(bigrepo.Clusters()) || len(d.Unread()) > 0 {
					b.Fatal(err, d.Unread())
				}
			}
		})
		b.Run(fmt.Sprint(count, "/again"), func(b *testing.B) {
			files := repo.Open(b)
			_, _ = deployers.Resolve(files, nil, &manifest.Cache{}, helm.Options{})
			b.ReportAllocs()
			for b.Loop() {
				_, _ = deployers.Resolve(files.With(), nil, &manifest.Cache{}, helm.Options{})
			}
		})
	}
}
