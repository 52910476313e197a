package transport

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

// loggingHelper answers "get" with the password in ~/password, and logs every call.
const loggingHelper = `#!/bin/sh
echo "$1" >>"$HOME/calls"
while read -r line && [ -n "$line" ]; do echo "$line" >>"$HOME/calls"; done
read -r password <"$HOME/password"
[ "$1" != get ] || printf 'username=me\r\npassword=%s\r\n' "$password"
`

const longName = "Example-Organization-Name"

func TestEverySourceOfCredentials(t *testing.T) {
	s := serve(t, private)
	host := s.Listener.Addr().String()
	for name, setUp := range map[string]func(*testing.T, *access.Options) (userinfo string){
		"password in the URL": func(*testing.T, *access.Options) string { return "me:" + token + "@" },
		"token as the user":   func(*testing.T, *access.Options) string { return token + "@" },
		"netrc": func(t *testing.T, _ *access.Options) string {
			at.Write(t, ".netrc", at.AsOnWindows("# mine\nmachine other login a password default\nmacdef x\nmachine 127.0.0.1\n\n"+
				"machine 127.0.0.1 login you password no\nmachine 127.0.0.1\n  login me\n  password \""+token+"\"\n"))
			return "me@"
		},
		"store helper": func(t *testing.T, _ *access.Options) string {
			at.Write(t, ".gitconfig", "[credential]\nhelper = missing\nhelper = store")
			at.Write(t, ".git-credentials", "http://me:"+token+"@"+host+"\n")
			return ""
		},
		"helper without git, after a stale netrc": func(t *testing.T, _ *access.Options) string {
			at.Write(t, ".netrc", "default login me password stale")
			at.Write(t, ".gitconfig", "[credential \"http://"+host+"\"]\nhelper = mine")
			at.Write(t, "password", token+"\n")
			t.Setenv("PATH", filepath.Dir(at.Write(t, "bin/git-credential-mine", loggingHelper)))
			return ""
		},
		"askpass": func(t *testing.T, _ *access.Options) string {
			t.Setenv("GIT_ASKPASS", at.Write(t, "ask", "#!/bin/sh\ncase $1 in Username*) echo me;; *me@*) echo "+token+";; esac"))
			return ""
		},
		"extraHeader": func(t *testing.T, _ *access.Options) string {
			req := http.Request{Header: http.Header{}}
			req.SetBasicAuth("me", token)
			at.Write(t, ".git/config", "[http \"http://"+host+"/\"]\nextraheader = AUTHORIZATION: "+req.Header.Get("Authorization"))
			return ""
		},
		"extraHeader for a URL with a user": func(t *testing.T, _ *access.Options) string {
			req := http.Request{Header: http.Header{}}
			req.SetBasicAuth("me", token)
			at.Write(t, ".git/config", "[http \"http://"+longName+"@"+host+"/repo\"]\nextraheader = AUTHORIZATION: "+req.Header.Get("Authorization"))
			return longName + "@"
		},
		"token over extraHeader and URL": func(t *testing.T, o *access.Options) string {
			at.Write(t, ".gitconfig", "[http]\nextraHeader = Authorization: Bearer another")
			o.Token = token
			return "me:stale@"
		},
		"terminal": func(_ *testing.T, o *access.Options) string {
			o.Prompt = func(string) (string, error) { return token, nil }
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			gittest.Home(t)
			var o access.Options
			userinfo := setUp(t, &o)
			r := open(t, "http://"+userinfo+host+"/repo", o)
			at.Check(t, errors.Join(push(r), get(r)))
			if got, err := r.APIToken(t.Context()); got != token || err != nil {
				t.Errorf("API token %q, %v", got, err)
			}
			if got := r.Redact(token); got != "***" {
				t.Errorf("redacted to %q", got)
			}
		})
	}
}

func TestHelperHearsTheVerdictAndRenews(t *testing.T) {
	gittest.Home(t)
	var valid atomic.Value
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != valid.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	at.Write(t, ".gitconfig", "[credential]\nuseHttpPath\nhelper = "+at.Write(t, "helper", loggingHelper))
	r := open(t, s.URL+"/a/b.git", access.Options{})
	for _, password := range []string{"first", "second"} {
		valid.Store(password)
		at.Write(t, "password", password+"\n")
		at.Check(t, errors.Join(get(r), get(r)))
	}
	valid.Store("third")
	wantPermanent(t, get(r), "rejected the credentials from git's credential helper")
	calls := strings.NewReplacer("protocol=http\nhost="+s.Listener.Addr().String()+"\n", "", "path=a/b.git\n", "; ", "username=me\npassword=", "", "\n", " ").
		Replace(at.Read(t, "calls"))
	if want := "get ; store first ; erase first ; get ; store second ; erase second ; get ; "; calls != want {
		t.Errorf("got  %s\nwant %s", calls, want)
	}
}

func TestRejectedTokenIsNotReplacedByAnotherIdentity(t *testing.T) {
	gittest.Home(t)
	at.Write(t, ".netrc", "default login me password "+token)
	wantPermanent(t, get(open(t, serve(t, private).URL, access.Options{Token: "expired"})), "rejected the token", "no entry for ***")
}

func TestPromptIsSharedAndDoesNotHoldUpACancelledRequest(t *testing.T) {
	gittest.Home(t)
	ctx, cancel := context.WithCancel(t.Context())
	var prompts atomic.Int32
	typed := make(chan string)
	r := open(t, serve(t, private).URL, access.Options{Prompt: func(string) (string, error) {
		prompts.Add(1)
		cancel()
		return <-typed, nil
	}})
	if err := exchange(ctx, r, http.MethodGet, refs, ""); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	go func() { typed <- token }()
	at.Check(t, get(r))
	if prompts.Load() != 1 {
		t.Errorf("%d prompts", prompts.Load())
	}
}

func TestAPITokenForAnSSHRemote(t *testing.T) {
	gittest.Home(t)
	r := open(t, "ssh://git@git.example.com:2222/a/b", access.Options{})
	if got, err := r.APIToken(t.Context()); got != "" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	at.Write(t, ".gitconfig", "[credential]\nhelper = store")
	at.Write(t, ".git-credentials", "https://me:other@example.com\nhttps://me:"+token+"@git.example.com\n")
	if got, err := open(t, r.String(), access.Options{}).APIToken(t.Context()); got != token || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUserInTheURLIsAnAPITokenOnlyByItsShape(t *testing.T) {
	gittest.Home(t)
	hex := strings.Repeat("a1", 20)
	for userinfo, want := range map[string]string{
		longName: "", hex: hex, "ghp_" + hex: "ghp_" + hex, "glpat-" + hex: "glpat-" + hex, longName + ":x-oauth-basic": longName,
	} {
		r := open(t, "https://"+userinfo+"@other.example.com/a/b", access.Options{})
		if got, err := r.APIToken(t.Context()); got != want || err != nil {
			t.Errorf("%s: got %q, %v", userinfo, got, err)
		}
		if name, _, _ := strings.Cut(userinfo, ":"); r.Redact(name) != "***" {
			t.Errorf("%s is not hidden", name)
		}
	}
	at.Write(t, ".netrc", "machine git.example.com login "+longName+" password stored")
	if got, err := open(t, "https://"+longName+"@git.example.com/a/b", access.Options{}).APIToken(t.Context()); got != "stored" || err != nil {
		t.Errorf("got %q, %v; want the stored token", got, err)
	}
}
