package forge

import (
	"net/url"
	"path"
	"strings"

	"portctl/pkg/internal/fault"
)

// kind is a family of forges with one API.
type kind string

const (
	kindGitHub kind = "GitHub"
	kindGitLab kind = "GitLab"
	kindGitea  kind = "Gitea"
)

func (k kind) dialect(repo string) dialect {
	switch k {
	case kindGitLab:
		return gitLab{repo}
	case kindGitea:
		return gitea{gitHub{repo}}
	}
	return gitHub{repo}
}

// apiPath is where a self-hosted forge has its API.
func (k kind) apiPath() string {
	return map[kind]string{kindGitHub: "/api/v3", kindGitLab: "/api/v4", kindGitea: "/api/v1"}[k]
}

func (k kind) permission() string {
	return map[kind]string{
		kindGitHub: `write permission for "Pull requests" (in Actions, also the repo's setting that lets workflows create them)`,
		kindGitLab: "the api scope and the Developer role (a CI job token is not enough)",
		kindGitea:  "the write:repository scope",
	}[k]
}

// place is a repo on an API.
type place struct {
	kind      kind
	api, repo string
}

func locate(c Config) (place, error) {
	api, err := url.Parse(strings.TrimRight(c.APIURL, "/"))
	if c.APIURL != "" && (err != nil || api.Host == "" || api.User != nil || api.RawQuery != "" || api.Fragment != "") {
		return place{}, fault.New(fault.Usage, "--api-url is not a plain URL").
			WithHint("write it like https://git.example.com/api/v1, and give the token with --token-file or PORTCTL_TOKEN")
	}
	site := webSite(c)
	k, err := findKind(c.Kind, site, api)
	if err != nil {
		return place{}, err
	}
	repo := strings.TrimSuffix(strings.Trim(c.Path, "/"), ".git")
	if !strings.Contains(repo, "/") {
		return place{}, fault.New(fault.Usage, "cannot tell the owner and name of the repo %q", c.Path).WithHint("--repo must end in OWNER/NAME")
	}
	overHTTP := c.Scheme == "http" || c.Scheme == "https"
	if k != kindGitLab {
		// What comes before owner and name is the sub-path that the forge is served under.
		prefix := path.Dir(path.Dir("/" + repo))
		if repo = strings.TrimPrefix(strings.TrimPrefix("/"+repo, prefix), "/"); overHTTP && prefix != "/" {
			site.Path = prefix
		}
	} else if prefix, _ := strings.CutSuffix(api.Path, k.apiPath()); overHTTP {
		repo = strings.TrimPrefix(strings.TrimPrefix("/"+repo, prefix+"/"), "/")
	}
	root, err := apiRoot(k, site, api)
	return place{k, root, repo}, err
}

// webSite returns the web address that follows from the remote. It has no host for a local path.
func webSite(c Config) *url.URL {
	site := &url.URL{Scheme: c.Scheme, Host: strings.ToLower(c.Host)}
	if c.Scheme != "http" && c.Scheme != "https" {
		site.Scheme, site.Host = "https", strings.TrimSuffix(site.Host, ":"+site.Port())
	}
	switch site.Hostname() {
	case "github.com", "ssh.github.com", "www.github.com":
		site.Scheme, site.Host = "https", "github.com"
	case "altssh.gitlab.com":
		site.Host = "gitlab.com"
	}
	return site
}

func findKind(named string, site, api *url.URL) (kind, error) {
	const hint = "pass --forge github, gitlab, gitea or forgejo"
	names := []struct {
		name string
		kind kind
	}{{"github", kindGitHub}, {"gitlab", kindGitLab}, {"gitea", kindGitea}, {"forgejo", kindGitea}}
	for _, n := range names {
		if strings.EqualFold(named, n.name) || named == "" && strings.HasSuffix(api.Path, n.kind.apiPath()) {
			return n.kind, nil
		}
	}
	if named != "" {
		return "", fault.New(fault.Usage, "unknown forge %q", named).WithHint(hint)
	}
	for _, host := range []string{api.Hostname(), site.Hostname()} {
		switch {
		case strings.HasSuffix(host, ".ghe.com"):
			return kindGitHub, nil
		case host == "codeberg.org":
			return kindGitea, nil
		}
		for _, n := range names {
			if strings.Contains(host, n.name) {
				return n.kind, nil
			}
		}
	}
	return "", fault.New(fault.Usage, "cannot tell from the repo's URL which forge it is on").WithHint(hint)
}

func apiRoot(k kind, site, given *url.URL) (string, error) {
	switch {
	case given.Host != "" && (k == kindGitHub || strings.Contains(given.Path+"/", "/api/")):
		return given.String(), nil
	case given.Host != "":
		return given.String() + k.apiPath(), nil
	case site.Host == "":
		return "", fault.New(fault.Usage, "a repo on this machine has no API to open a pull request on").
			WithHint("name the forge's URL in --repo, or its API in --api-url")
	case k == kindGitHub && (site.Host == "github.com" || strings.HasSuffix(site.Host, ".ghe.com")):
		return "https://api." + site.Host, nil
	}
	return site.String() + k.apiPath(), nil
}
