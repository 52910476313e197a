// Package bigrepo generates a Flux repo of any size, laid out as Flux's guides advise:
//
//	clusters/CLUSTER/              the bootstrap root, and a Flux Kustomization for each folder below
//	infrastructure/base/           ingress-nginx
//	infrastructure/CLUSTER/        its overlay
//	apps/base/TEAM/APP/            a Deployment or a HelmRelease, with a Service, an Ingress and a ConfigMap
//	apps/CLUSTER/TEAM/             the team's overlay, with a patch for each app
//
// Three teams in four are laid out as most public repos are: a Flux Kustomization for each app, which its parent
// patches, with a component and a release of app-template. One such app in ten has a chart of its own in charts/.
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
	OwnChart      bool
}

// app is an app's number.
type app int

func (a app) String() string { return fmt.Sprint("app-", int(a)) }

// IsChart tells a HelmRelease from a Deployment.
func (a app) IsChart() bool { return a%3 == 2 }

// IsPublic gives a few apps a load balancer of their own.
func (a app) IsPublic() bool { return a%50 == 49 }

// Files returns a repo of exactly count files, or of MinFiles if that is more. It is the same on every call.
func Files(count int) gittest.Files {
	g := newGenerator()
	left := max(count, MinFiles) - sharedFiles
	for team := 0; left >= teamFiles+appFiles; team++ {
		apps := min((left-teamFiles)/appFiles, appsInTeam)
		left -= teamFiles + apps*appFiles
		g.addTeam(team, apps, func(a app) bool { return a%10 == 9 })
	}
	g.addShared(left)
	return g.files
}

// Charts returns a repo of one cluster, prod, in which each of count apps is a release of a chart of its own.
// Every fiftieth has a load balancer.
func Charts(count int) gittest.Files {
	g := newGenerator()
	g.clusters = []string{"prod"}
	g.addTeam(1, count, func(app) bool { return true })
	g.addShared(0)
	return g.files
}

func (g generator) addTeam(team, apps int, ownChart func(app) bool) {
	s := scope{Team: fmt.Sprint("team-", team)}
	overlays := team%4 == 0
	for i := range apps {
		s.App = app(team*appsInTeam + i)
		s.Apps = append(s.Apps, s.App)
		s.OwnChart = ownChart(s.App)
		switch {
		case overlays:
			g.render(s, "app")
		case s.OwnChart:
			g.render(s, "flux-app", "own-chart")
		default:
			g.render(s, "flux-app", "app-template")
		}
	}
	if overlays {
		g.render(s, "team")
	} else {
		g.render(s, "flux-team")
	}
}

// addShared adds the clusters and their ingress, and extra files to make up a count.
func (g generator) addShared(extra int) {
	g.files[IngressFile] = gittest.Ingress(Mappings)
	var shared scope
	for i := range extra {
		s := scope{App: app(i)}
		shared.Extra = append(shared.Extra, s.App.String())
		g.render(s, "extra")
	}
	g.render(shared, "shared")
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
	files    gittest.Files
	clusters []string
	// groups has the templates by the first word of their names. Each prints a path, then the content.
	groups map[string][]*template.Template
}

func newGenerator() generator {
	g := generator{files: gittest.Files{}, clusters: Clusters(), groups: map[string][]*template.Template{}}
	random := rand.New(rand.NewChaCha8([32]byte{}))
	functions := template.FuncMap{"hash": func() string { return hash(random) }}
	for _, file := range txtar.Parse(manifests).Files {
		group, path, _ := strings.Cut(file.Name, " ")
		g.groups[group] = append(g.groups[group], template.Must(template.New(path).Funcs(functions).Parse(path+"\n"+string(file.Data))))
	}
	return g
}

// render adds the files of groups. One whose path names the cluster is made for each.
func (g generator) render(s scope, groups ...string) {
	for _, group := range groups {
		for _, t := range g.groups[group] {
			g.renderFile(s, t)
		}
	}
}

func (g generator) renderFile(s scope, t *template.Template) {
	clusters := []string{""}
	if strings.Contains(t.Name(), ".Cluster") {
		clusters = g.clusters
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
