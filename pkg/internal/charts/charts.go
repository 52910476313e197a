// Package charts downloads packaged charts from Helm and OCI repositories, and keeps them in a cache on disk.
package charts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
)

const (
	maxArchive  = 20 << 20
	maxIndex    = 64 << 20
	maxParallel = 8
)

// Ref names a chart.
type Ref struct {
	// Repository is the URL of a Helm repository, or an oci:// one. Without a Name it is that of the chart itself.
	Repository, Name string
	// Version is a version or a range, and for OCI also a tag or a digest. None stands for the newest.
	Version string
	// PlainHTTP says that an OCI registry has no TLS.
	PlainHTTP bool
}

// Download is a packaged chart, or why there is none.
type Download struct {
	Archive []byte
	Err     error
}

// Source returns the download of each chart. Within one decision it gives one answer for each.
type Source func([]Ref) map[Ref]Download

// Options say how to download.
type Options struct {
	// Hosts, if there are any, are the only ones that are contacted. One without a port stands for all of its ports.
	Hosts []string
	// CacheDir is portctl's cache folder. Without one nothing is kept.
	CacheDir string
	// Progress hears of each chart of a batch as it is done. It may be nil.
	Progress func(done, total int)
}

// Fetcher gives one answer for each Ref for as long as it lives. It is safe for concurrent use.
type Fetcher struct {
	options Options
	web     *web

	mu        sync.Mutex
	downloads map[Ref]func() Download
	indexes   map[string]func() (*index, error)
}

// New returns a fetcher that logs in as the user's Helm and Docker do.
func New(options Options) *Fetcher {
	return &Fetcher{
		options: options, web: newWeb(options.Hosts),
		downloads: map[Ref]func() Download{}, indexes: map[string]func() (*index, error){},
	}
}

// Fetch returns the download of each chart. They are made in parallel.
func (f *Fetcher) Fetch(ctx context.Context, refs []Ref) map[Ref]Download {
	waiting, isNew := map[Ref]func() Download{}, map[Ref]bool{}
	f.mu.Lock()
	for _, ref := range refs {
		if f.downloads[ref] == nil {
			isNew[ref] = true
			f.downloads[ref] = sync.OnceValue(func() Download {
				archive, err := f.download(ctx, ref)
				return Download{archive, withoutURL(err)}
			})
		}
		waiting[ref] = f.downloads[ref]
	}
	f.mu.Unlock()

	var group sync.WaitGroup
	var mu sync.Mutex
	all, slots, done := map[Ref]Download{}, make(chan struct{}, maxParallel), 0
	if len(isNew) > 0 && f.options.Progress != nil {
		f.options.Progress(0, len(isNew))
	}
	for ref, download := range waiting {
		group.Go(func() {
			slots <- struct{}{}
			result := download()
			<-slots
			mu.Lock()
			defer mu.Unlock()
			all[ref] = result
			if isNew[ref] && f.options.Progress != nil {
				done++
				f.options.Progress(done, len(isNew))
			}
		})
	}
	group.Wait()
	return all
}

func (f *Fetcher) download(ctx context.Context, ref Ref) ([]byte, error) {
	address, err := url.Parse(ref.Repository)
	if err != nil || address.Host == "" {
		return nil, errors.New("the repo does not show the URL of its repository")
	}
	// The cache must not show a chart that a download would not.
	if err := f.web.permit(address); err != nil {
		return nil, err
	}
	switch {
	case address.Scheme == "oci":
		return f.fromRegistry(ctx, ref, address)
	case address.Scheme != "http" && address.Scheme != "https":
		return nil, fmt.Errorf("portctl downloads no charts over %s", address.Scheme)
	case ref.Name == "":
		return f.web.get(ctx, address, maxArchive)
	}
	return f.fromIndex(ctx, ref, address)
}

func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// Fits reports whether a version is the wanted one, or lies in its range.
func Fits(version, wanted string) bool {
	_, err := choose([]string{version}, wanted)
	return err == nil
}

// choose returns the one of the versions that is wanted: itself, or else the highest in its range.
func choose(versions []string, wanted string) (string, error) {
	if wanted == "" {
		wanted = "*"
	}
	var best *semver.Version
	inRange, err := semver.NewConstraint(wanted)
	for _, text := range versions {
		if text == wanted {
			return text, nil
		}
		version, notSemver := semver.NewVersion(text)
		if err == nil && notSemver == nil && inRange.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", fmt.Errorf("its repository has no version %s", wanted)
	}
	return best.Original(), nil
}

// cached returns the chart of an exact version from the cache, or else downloads it and keeps it there.
// A file starts with the hash of the rest, so that one that was cut short or damaged is downloaded again.
func (f *Fetcher) cached(ref Ref, download func() ([]byte, error)) ([]byte, error) {
	if f.options.CacheDir == "" {
		return download()
	}
	dir := filepath.Join(f.options.CacheDir, "charts")
	file := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", ref))))
	if data, _ := os.ReadFile(file); len(data) > sha256.Size && [sha256.Size]byte(data) == sha256.Sum256(data[sha256.Size:]) {
		return data[sha256.Size:], nil
	}
	archive, err := download()
	if err == nil && os.MkdirAll(dir, 0o700) == nil {
		sum := sha256.Sum256(archive)
		_ = os.WriteFile(file, append(sum[:], archive...), 0o600) // a cache that cannot be written only costs time
	}
	return archive, err
}
