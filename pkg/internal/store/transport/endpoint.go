package transport

import (
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/credentials"
)

// endpoint is a parsed remote.
type endpoint struct {
	scheme, user, host, port, path string
	// display is the remote as typed, without credentials.
	display string
	// url is set for http and https, and keeps the credentials.
	url *url.URL
}

func parseEndpoint(raw string) (endpoint, error) {
	e, problem := splitEndpoint(raw)
	if problem == "" {
		problem = e.problem()
	}
	if problem == "" {
		return e, nil
	}
	return endpoint{}, fault.New(fault.Usage, "cannot use the repo %q: %s", credentials.HideUserinfo(raw), problem).
		WithHint("write https://host/path, ssh://user@host:port/path, user@host:path or a local path; percent-encode special characters in a password")
}

func splitEndpoint(raw string) (e endpoint, problem string) {
	if strings.HasPrefix(raw, "-") {
		return e, "it starts with a dash"
	}
	scheme, rest, isURL := strings.Cut(raw, "://")
	if !isURL {
		return splitShorthand(raw)
	}
	switch scheme = strings.ToLower(scheme); scheme {
	case "file":
		return endpoint{scheme: scheme, path: filePath(rest), display: raw}, ""
	case "git+ssh", "ssh+git":
		scheme = "ssh"
	case "ssh", "http", "https":
	default:
		return e, "portctl supports ssh, https, http and file"
	}
	u, err := url.Parse(raw)
	// An @ in the path is likely the end of a password or token whose slash was not encoded.
	authority, path, _ := strings.Cut(rest, "/")
	strayAt := strings.Contains(path, "@") && (scheme != "ssh" || strings.Contains(authority, ":") && !strings.Contains(authority, "@"))
	if err != nil || u.RawQuery != "" || u.Fragment != "" || strayAt {
		return e, "it is not a valid URL"
	}
	e = endpoint{scheme: scheme, user: u.User.Username(), host: u.Hostname(), port: u.Port(), path: u.Path}
	shown := *u
	shown.User = nil
	if scheme != "ssh" {
		e.url = u
	} else if e.user != "" {
		shown.User = url.User(e.user)
	}
	if scheme == "ssh" && strings.HasPrefix(e.path, "/~") {
		e.path = e.path[1:]
	}
	e.display = shown.String()
	return e, ""
}

func filePath(rest string) string {
	if decoded, err := url.PathUnescape(rest); err == nil {
		rest = decoded
	}
	if strings.HasPrefix(rest, "localhost/") {
		rest = strings.TrimPrefix(rest, "localhost")
	}
	if drive := strings.TrimPrefix(rest, "/"); filepath.VolumeName(drive) != "" {
		return drive
	}
	return rest
}

// splitShorthand reads [user@]host:path, where a colon comes before any slash, or else a path.
func splitShorthand(raw string) (e endpoint, problem string) {
	colon := strings.IndexByte(raw, ':')
	if colon < 0 || strings.Contains(raw[:colon], "/") || filepath.VolumeName(raw) != "" {
		if credentials.HideUserinfo(raw) != raw && strings.Contains(raw, "//") {
			return e, "it is not a valid URL"
		}
		return endpoint{scheme: "file", path: raw, display: raw}, ""
	}
	if end := strings.Index(raw, "]:"); end > 0 && strings.Contains(raw[:colon], "[") {
		colon = end + 1
	}
	e = endpoint{scheme: "ssh", host: strings.NewReplacer("[", "", "]", "").Replace(raw[:colon]), path: raw[colon+1:], display: raw}
	if at := strings.LastIndexByte(e.host, '@'); at >= 0 {
		e.user, e.host = e.host[:at], e.host[at+1:]
	} else if strings.Contains(e.path, "@") {
		return e, "it seems to hold a password, but has no https:// in front"
	}
	if host, port, err := net.SplitHostPort(e.host); err == nil {
		e.host, e.port = host, port
	}
	if strings.HasPrefix(e.path, ":") {
		return e, "portctl runs no remote helpers"
	}
	return e, ""
}

// problem refuses what a program that portctl starts could take for an option or for shell syntax.
func (e endpoint) problem() string {
	port, err := strconv.ParseUint(e.port, 10, 16)
	switch {
	case e.scheme != "file" && e.host == "":
		return "it names no host"
	case e.url == nil && e.path == "":
		return "it names no path"
	case strings.HasPrefix(e.host, "-") || e.url == nil && (strings.HasPrefix(e.user, "-") || strings.HasPrefix(e.path, "-")):
		return "its user, host or path starts with a dash"
	case strings.ContainsFunc(e.user+e.host+e.path, unicode.IsControl):
		return "it holds a control character"
	case e.scheme == "ssh" && strings.ContainsAny(e.user+e.host, " '\"`$;&|<>(){}"):
		return "its user or host holds a special character"
	case e.port != "" && (err != nil || port == 0):
		return "its port is not in 1-65535"
	}
	return ""
}

func joinHost(host, port string) string {
	return strings.TrimSuffix(net.JoinHostPort(host, port), ":")
}
