package charts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const requestTimeout = time.Minute

// web makes every request, so that a redirect or a registry's token server is held to the same hosts.
type web struct {
	hosts  []string
	logins []login
	client *http.Client
}

// login is an entry of Helm's repositories.yaml.
type login struct{ URL, Username, Password string }

func newWeb(hosts []string) *web {
	var config struct{ Repositories []login }
	data, _ := os.ReadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	_ = yaml.Unmarshal(data, &config) // without it, a server that wants a login says so
	w := &web{hosts: hosts, logins: config.Repositories}
	w.client = &http.Client{Transport: w, Timeout: requestTimeout}
	return w
}

func (w *web) permit(address *url.URL) error {
	if len(w.hosts) > 0 && !slices.ContainsFunc(w.hosts, func(host string) bool {
		return strings.EqualFold(host, address.Host) || strings.EqualFold(host, address.Hostname())
	}) {
		return fmt.Errorf("%s is not among the hosts of --chart-host", address.Host)
	}
	return nil
}

// RoundTrip adds the login of the Helm repository that the URL lies in.
func (w *web) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := w.permit(request.URL); err != nil {
		return nil, err
	}
	for _, l := range w.logins {
		home, err := url.Parse(l.URL)
		if err != nil || l.Username == "" || home.Scheme != request.URL.Scheme || home.Host != request.URL.Host {
			continue
		}
		// Of several logins for one host, that of the repository itself wins.
		within := strings.HasPrefix(request.URL.Path, strings.TrimSuffix(home.Path, "/")+"/")
		if !strings.HasPrefix(request.URL.Path, "/v2/") && (within || request.Header.Get("Authorization") == "") {
			request = request.Clone(request.Context())
			request.SetBasicAuth(l.Username, l.Password)
		}
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (w *web) get(ctx context.Context, address *url.URL, limit int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := w.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response.Request.URL, response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s sent more than %d MiB", address.Host, limit>>20)
	}
	return data, err
}

func refusal(address *url.URL, status int) error {
	return fmt.Errorf("%s answered %d %s", address.Host, status, http.StatusText(status))
}

// withoutURL drops from an error the URL, which may hold a token, and whatever text a server sent.
func withoutURL(err error) error {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return refusal(response.URL, response.StatusCode)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return errors.New("its registry wants a login; run helm registry login")
	}
	return err
}

// registryLogin returns what `helm registry login` or else `docker login` has stored for a host.
func registryLogin(ctx context.Context, host string) (auth.Credential, error) {
	file := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	var stores []credentials.Store
	if helm, err := credentials.NewStore(file, credentials.StoreOptions{}); err == nil {
		stores = append(stores, helm)
	}
	if docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		stores = append(stores, docker)
	}
	for _, store := range stores {
		// A public chart needs no login, so a store that fails is passed over.
		if found, err := credentials.Credential(store)(ctx, host); err == nil && found != auth.EmptyCredential {
			return found, nil
		}
	}
	return auth.EmptyCredential, nil
}
