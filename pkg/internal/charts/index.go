package charts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// index is the index.yaml of a Helm repository.
type index struct {
	Entries map[string][]indexEntry
}

type indexEntry struct {
	Version, Digest string
	URLs            []string
}

func (f *Fetcher) fromIndex(ctx context.Context, ref Ref, repository *url.URL) ([]byte, error) {
	if !isExact(ref.Version) {
		entry, err := f.entryOf(ctx, ref, repository)
		if err != nil {
			return nil, err
		}
		ref.Version = entry.Version
	}
	return f.cached(ref, func() ([]byte, error) {
		entry, err := f.entryOf(ctx, ref, repository)
		if err != nil {
			return nil, err
		}
		address, err := repository.JoinPath("/").Parse(entry.URLs[0])
		if err != nil {
			return nil, errors.New("its repository's index gives a malformed URL")
		}
		if !strings.Contains(entry.URLs[0], "://") && address.RawQuery == "" {
			address.RawQuery = repository.RawQuery
		}
		archive, err := f.web.get(ctx, address, maxArchive)
		digest := strings.TrimPrefix(entry.Digest, "sha256:")
		if err == nil && digest != "" && digest != fmt.Sprintf("%x", sha256.Sum256(archive)) {
			return nil, errors.New("the download does not have the digest that the index gives")
		}
		return archive, err
	})
}

func (f *Fetcher) entryOf(ctx context.Context, ref Ref, repository *url.URL) (indexEntry, error) {
	all, err := f.indexAt(ctx, repository.JoinPath("index.yaml"))
	if err != nil {
		return indexEntry{}, err
	}
	var entries []indexEntry
	var versions []string
	for _, entry := range all.Entries[ref.Name] {
		if len(entry.URLs) > 0 {
			entries, versions = append(entries, entry), append(versions, entry.Version)
		}
	}
	if entries == nil {
		return indexEntry{}, errors.New("its repository has no such chart")
	}
	version, err := choose(versions, ref.Version)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, version)], nil
}

func (f *Fetcher) indexAt(ctx context.Context, address *url.URL) (*index, error) {
	f.mu.Lock()
	read := f.indexes[address.String()]
	if read == nil {
		read = sync.OnceValues(func() (*index, error) {
			data, err := f.web.get(ctx, address, maxIndex)
			if err != nil {
				return nil, err
			}
			var all index
			if yaml.Unmarshal(data, &all) != nil || all.Entries == nil {
				return nil, fmt.Errorf("%s sent no index of a Helm repository", address.Host)
			}
			return &all, nil
		})
		f.indexes[address.String()] = read
	}
	f.mu.Unlock()
	return read()
}
