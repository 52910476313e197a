package manifest_test

import (
	"errors"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/testkit/layouts"
)

func read(t *testing.T, text string) *manifest.Output {
	out := &manifest.Output{}
	manifest.NewReader(layouts.Files{"a.yaml": text}.Open(t), []string{"Service"}, &manifest.Cache{}).Read("a.yaml", out)
	return out
}

func TestEachObjectFindsItsDocument(t *testing.T) {
	out := read(t, "---\n---\n# one\nkind: Service\nmetadata:\n  name: a\n---\nnote: no object\n---\napiVersion: x.io/v1\nkind: Service\nmetadata:\n  name: b\nspec: {type: NodePort}\n")
	a, b := out.Objects[0], out.Objects[1]
	if a.Doc().Line() != 4 || b.Doc().Line() != 10 || b.Group != "x.io" || b.Doc() != b.Layers()[0].Root {
		t.Errorf("got lines %d and %d of %v", a.Doc().Line(), b.Doc().Line(), b.ID)
	}
	if a.Mentions("NodePort") || !b.Mentions("NodePort") {
		t.Error("Mentions does not keep to the object's own document")
	}
}

func TestUnreadHoldsOnlyWhatMayBeWanted(t *testing.T) {
	for text, want := range map[string]string{
		"{{ if .x }}\nkind: Service\n{{ end }}\n":                            "template",
		"kind: Service\nmetadata:\n  name: {{ .x }}\n":                       "template",
		"kind: Service\n[broken\n":                                           "YAML",
		"kind: Service\nmetadata:\n  name: a\ntype: ENC[x]\nsops:\n  a: b\n": "partly encrypted",
		"kind: ENC[x]\nspec: ENC[y]\nsops: {}\n":                             "encrypted",
		"kind: ENC[x]\ndata: ENC[y]\nsops: {}\n":                             "",
		"kind: Secret\nsops: {}\n":                                           "",
		"kind: Deployment\n[broken\n":                                        "",
	} {
		unread := read(t, text).Unread
		if (want == "") != (len(unread) == 0) || want != "" && !strings.Contains(unread[0].Reason, want) {
			t.Errorf("%q: got %v, want %q", text, unread, want)
		} else if want == "template" && !errors.Is(unread[0].Err, repofiles.TemplateError{}) {
			t.Errorf("%q: %v is not marked as a template", text, unread[0].Err)
		}
	}
}

func TestData(t *testing.T) {
	secret := read(t, "kind: Secret\ndata:\n  coded: YTogMQ==\n  hidden: ENC[AES256_GCM,data:x]\nstringData:\n  clear: |\n    a: 2\n").Objects[0]
	if effective, written, err := secret.Data("coded"); err != nil || written != nil || effective.Get("a").Text() != "1" || effective.Get("a").Line() != 3 {
		t.Errorf("base64: got %v, %v, %v", effective, written, err)
	}
	if effective, written, err := secret.Data("clear"); err != nil || written != effective || written.Get("a").Line() != 7 {
		t.Errorf("a block string: got %v, %v, %v", effective, written, err)
	}
	if _, _, err := secret.Data("hidden"); !errors.Is(err, manifest.ErrEncrypted) {
		t.Errorf("an encrypted value: got %v", err)
	}
	if effective, written, err := secret.Data("none"); effective != nil || written != nil || err != nil {
		t.Errorf("no such key: got %v, %v, %v", effective, written, err)
	}
}

func TestURLsLoseTheirLogin(t *testing.T) {
	for url, want := range map[string]string{
		"https://bot:token@git.example.com/a/Fleet.git?token=x": "https://git.example.com/a/Fleet.git",
		"git@git.example.com:fleet/":                            "git.example.com:fleet/",
	} {
		if got := manifest.WithoutLogin(url); got != want || manifest.RepoName(got) != "fleet" {
			t.Errorf("got %s, named %s; want %s", got, manifest.RepoName(got), want)
		}
	}
}
