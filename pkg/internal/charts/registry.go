package charts

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

const (
	chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	maxTags    = 100_000
)

func (f *Fetcher) fromRegistry(ctx context.Context, ref Ref, address *url.URL) ([]byte, error) {
	repo, err := remote.NewRepository(path.Join(address.Host, address.Path, ref.Name))
	if err != nil {
		return nil, errors.New("its URL is not that of an OCI repository")
	}
	client := &auth.Client{Client: f.web.client, Cache: auth.NewCache()}
	// A repo must not be able to have the user's login sent in the clear.
	if !ref.PlainHTTP {
		client.Credential = registryLogin
	}
	repo.Client, repo.PlainHTTP = client, ref.PlainHTTP
	if ref.Version == "" {
		ref.Version = repo.Reference.Reference
	}
	if _, notRange := semver.NewConstraint(ref.Version); ref.Version == "" || notRange == nil && !isExact(ref.Version) {
		if ref.Version, err = chooseTag(ctx, repo, ref.Version); err != nil {
			return nil, err
		}
	}
	download := func() ([]byte, error) { return pull(ctx, repo, strings.ReplaceAll(ref.Version, "+", "_")) }
	// A tag such as latest moves.
	if !isExact(ref.Version) && !strings.HasPrefix(ref.Version, "sha256:") {
		return download()
	}
	return f.cached(ref, download)
}

func chooseTag(ctx context.Context, repo *remote.Repository, wanted string) (string, error) {
	var versions []string
	err := repo.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
		if len(versions) > maxTags {
			return errors.New("its repository has too many tags")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return choose(versions, wanted)
}

func pull(ctx context.Context, repo *remote.Repository, reference string) ([]byte, error) {
	descriptor, body, err := repo.FetchReference(ctx, reference)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, errors.New("its repository has no version " + reference)
	} else if err != nil {
		return nil, err
	}
	defer body.Close()
	var manifest ocispec.Manifest
	if descriptor.Size <= maxArchive {
		data, err := content.ReadAll(body, descriptor)
		if err != nil {
			return nil, err
		}
		_ = json.Unmarshal(data, &manifest) // anything else has no layers
	}
	for _, layer := range manifest.Layers {
		if layer.MediaType == chartLayer && layer.Size <= maxArchive {
			return content.FetchAll(ctx, repo, layer)
		}
	}
	return nil, errors.New("the artifact is no Helm chart, or is too large")
}
