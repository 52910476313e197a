// Package bigrepo generates a Flux repo of any size, laid out as Flux's guides advise:
//
//	clusters/CLUSTER/              the bootstrap root, and a Flux Kustomization for each folder below
//	infrastructure/base/           ingress-nginx
//	infrastructure/CLUSTER/        its overlay
//	apps/base/TEAM/APP/            a Deployment or a HelmRelease, with a Service, an Ingress and a ConfigMap
//	apps/CLUSTER/TEAM/             the team's overlay, with a patch for each app
package bigrepo

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"text/template"

	"github.com/rogpeppe/go-internal/txtar"

	"portctl/pkg/internal/testkit/gittest"
)

const (
	// IngressFile holds the only ingress, which every cluster gets.
	IngressFile = "infrastructure/base/ingress-nginx.yaml"
	// Mappings is how many TCP ports it maps, from 20000 up.
	Mappings = 10
	// Target is a port of a Service that every cluster gets.
	Target = "team-0/app-0:80"

	appsInTeam = 20
	// These count the files that manifests.txtar makes for all three clusters.
	sharedFiles, teamFiles, appFiles = 19, 8, 8
	// MinFiles is the size of the smallest repo, which has one app.
	MinFiles = sharedFiles + teamFiles + appFiles
)

//go:embed manifests.txtar
var manifests []byte

// Clusters returns the names of the clusters.
func Clusters() []string { return []string{"dev", "prod", "staging"} }

// scope is what the templates see.
type scope struct {
	Cluster, Team string
	App           app
	Apps          []app
	Extra         []string
}

// app is an app's number.
type app int

func (a app) String() string { return fmt.Sprint("app-", int(a)) }

// IsChart tells a HelmRelease from a Deployment.
func (a app) IsChart() bool { return a%3 == 2 }

// IsPublic gives a few apps a load balancer of their own.
func (a app) IsPublic() bool { return a%50 == 49 }

// Files returns a repo of exactly count YAML files, or of MinFiles if that is more. It is the same on every call.
func Files(count int) gittest.Files {
	g := newGenerator()
	g.files[IngressFile] = gittest.Ingress(Mappings)
	left := max(count, MinFiles) - sharedFiles
	for team := 0; left >= teamFiles+appFiles; team++ {
		s := scope{Team: fmt.Sprint("team-", team)}
		for left -= teamFiles; left >= appFiles && len(s.Apps) < appsInTeam; left -= appFiles {
			s.App = app(team*appsInTeam + len(s.Apps))
			s.Apps = append(s.Apps, s.App)
			g.render("app", s)
		}
		g.render("team", s)
	}
	var shared scope
	for i := range left {
		s := scope{App: app(i)}
		shared.Extra = append(shared.Extra, s.App.String())
		g.render("extra", s)
	}
	g.render("shared", shared)
	return g.files
}

// Revise returns a file with new digests and settings, as a later commit would have it.
func Revise(content string, random *rand.Rand) string {
	return hashPattern.ReplaceAllStringFunc(content, func(string) string { return hash(random) })
}

var hashPattern = regexp.MustCompile(`[0-9a-f]{64}`)

// hash keeps a file from being a small delta of another.
func hash(random *rand.Rand) string {
	return fmt.Sprintf("%016x%016x%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
}

type generator struct {
	files gittest.Files
	// groups has the templates by the first word of their names. Each prints a path, then the content.
	groups map[string][]*template.Template
}

func newGenerator() generator {
	g := generator{files: gittest.Files{}, groups: map[string][]*template.Template{}}
	random := rand.New(rand.NewChaCha8([32]byte{}))
	functions := template.FuncMap{"hash": func() string { return hash(random) }}
	for _, file := range txtar.Parse(manifests).Files {
		group, path, _ := strings.Cut(file.Name, " ")
		g.groups[group] = append(g.groups[group], template.Must(template.New(path).Funcs(functions).Parse(path+"\n"+string(file.Data))))
	}
	return g
}

// render adds a group's files. One whose path names the cluster is made for each.
func (g generator) render(group string, s scope) {
	for _, t := range g.groups[group] {
		clusters := []string{""}
		if strings.Contains(t.Name(), ".Cluster") {
			clusters = Clusters()
		}
		for _, s.Cluster = range clusters {
			var text strings.Builder
			if err := t.Execute(&text, s); err != nil {
				panic(err) // the templates are fixed
			}
			path, content, _ := strings.Cut(text.String(), "\n")
			g.files[path] = content
		}
	}
}
