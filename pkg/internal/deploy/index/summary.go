package index

import (
	"bytes"
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// token stands for a name, a kind or a path. Two that collide only make more folders count.
type token uint32

// tokenSize is the number of bytes that a token has.
const tokenSize = 3

func tokenOf(text string) token {
	sum := sha256.Sum256([]byte(text))
	return tokenIn(sum[:])
}

func tokenIn(data []byte) token { return token(data[0])<<16 | token(data[1])<<8 | token(data[2]) }

func kindToken(kind string) token { return tokenOf("kind:" + kind) }

// weight is how much a folder matters by itself.
type weight byte

const (
	unrelated weight = iota
	matters
	// changesBelow is that of a folder which may also patch or rename what it includes, so that this matters.
	changesBelow
	// leadsAnywhere is that of a deployer which does so, as its paths are not known before it is followed.
	leadsAnywhere
)

// summary is what a folder's own files say.
type summary struct {
	weight weight
	// includes are the folders among its resources, and uses those of its patches, components and generators.
	includes, uses []token
	// has are the names of its objects, and those of their kinds that are not judged by words.
	has []token
}

// judgedByWords reports the kinds that nearly every folder has, and of which only a few objects matter.
func judgedByWords(kind string) bool {
	return slices.Contains([]string{"Service", "Deployment", "DaemonSet", "ConfigMap", "Secret", "HelmRelease", "CustomResourceDefinition"}, kind)
}

func isDeployer(kind string) bool {
	return slices.Contains([]string{
		"Kustomization", "Application", "ApplicationSet", "FluxInstance", "ArtifactGenerator", "HelmChart", "HelmChartConfig",
		"GitRepository", "OCIRepository", "HelmRepository", "Bucket",
	}, kind)
}

// summarizer reads the files of one folder.
type summarizer struct {
	Interest
	files *repofiles.Files
	dir   string
	summary
}

// chartLine returns the name of a HelmRelease's chart, if a line gives it.
func chartLine(lower []byte) []byte {
	for line := range bytes.Lines(lower) {
		if name, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("chart: ")); ok && !bytes.HasPrefix(bytes.TrimSpace(name), []byte("#")) {
			return name
		}
	}
	return nil
}

func summarize(files *repofiles.Files, f *folder, interest Interest) summary {
	s := &summarizer{Interest: interest, files: files, dir: f.dir}
	// k3s and RKE2 are told by the name of a folder.
	s.raise(matters, hasAny([]byte("/"+f.dir+"/"), "/server/manifests/", "/k3s/manifests/", "/rke2/manifests/"))
	for _, name := range f.files {
		s.file(name)
	}
	for _, list := range []*[]token{&s.includes, &s.uses, &s.has} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return s.summary
}

func (s *summarizer) raise(w weight, yes bool) {
	if yes {
		s.weight = max(s.weight, w)
	}
}

func hasAny(lower []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(lower, []byte(word)) })
}

func (s *summarizer) file(name string) {
	text, err := s.files.Read(name)
	lower := bytes.ToLower(text)
	var heads []repofiles.Head
	if err == nil {
		heads, err = s.files.Heads(name)
	}
	// A patch can give an object a node port or another name.
	patches := hasAny(lower, "nodeport", "/metadata/name", "nameprefix:", "namesuffix:")
	s.raise(changesBelow, patches)
	s.raise(matters, hasAny(lower, "repourl:", "argoproj.io/secret-type", "helm.cattle.io/") || hasAny(lower, "  sync:") && hasAny(lower, "instance:"))
	if kustomize.IsFile(name) && (!hasAny(lower, "kustomize.toolkit.fluxcd.io/v") || hasAny(lower, "kustomize.config.k8s.io")) {
		s.kustomization(name)
		return
	}
	// What is no manifest may be a chart's values, a template, or broken.
	s.raise(matters, err != nil || len(heads) == 0 && !isList(text))
	s.raise(changesBelow, len(heads) == 0 && hasAny(lower, s.Words...))
	for _, head := range heads {
		if len(heads) > 1 {
			lower = bytes.ToLower(head.Text())
		}
		s.object(head, lower)
		s.raise(leadsAnywhere, patches && slices.Contains([]string{"Kustomization", "Application", "ApplicationSet"}, head.Kind) &&
			hasAny(lower, "patches", "components", "nameprefix", "namesuffix"))
	}
}

// isList tells a JSON patch, which matters only for what it is applied to.
func isList(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && !bytes.Equal(line, []byte("---")) {
			return line[0] == '-' || line[0] == '['
		}
	}
	return true
}

func (s *summarizer) object(head repofiles.Head, lower []byte) {
	var chart []byte
	if head.Kind == "HelmRelease" {
		chart = chartLine(lower)
	}
	switch {
	case isDeployer(head.Kind) || strings.Contains(head.Name, "${") || head.Name == "":
		s.raise(matters, true)
	case !judgedByWords(head.Kind):
		s.raise(matters, slices.Contains(s.Kinds, head.Kind))
		s.has = append(s.has, kindToken(head.Kind))
	case chart != nil && !hasAny(lower, "chartref", "gitrepository"):
		s.raise(changesBelow, hasAny(chart, s.Words...) || hasAny(chart, s.ChartWords...) || hasAny(chart, "${", "flux", "*"))
	case head.Kind == "HelmRelease":
		s.raise(matters, hasAny(lower, "chart"))
		s.raise(changesBelow, hasAny(lower, s.Words...))
	default:
		s.raise(changesBelow, hasAny(lower, s.Words...))
	}
	s.has = append(s.has, tokenOf(head.Name))
}

func (s *summarizer) kustomization(name string) {
	parsed, err := s.files.YAML(name)
	if err != nil || len(parsed.Docs()) == 0 {
		s.raise(matters, err != nil)
		return
	}
	doc := parsed.Docs()[0]
	s.raise(matters, doc.Get("kind").Text() == "Component" || doc.Get("helmCharts") != nil)
	s.raise(changesBelow, doc.Get("replacements") != nil || doc.Get("transformers") != nil || doc.Get("generators") != nil)
	for _, e := range doc.Entries() {
		switch key := e.Key.Text(); key {
		case "apiVersion", "kind", "namespace", "images", "replicas", "labels", "commonLabels", "commonAnnotations":
		case "resources", "bases":
			for _, item := range e.Value.Items() {
				s.includes = append(s.includes, s.named(item.Text())...)
				// What is in another repo can be judged only by its address.
				s.raise(matters, strings.ContainsAny(item.Text(), ":?") || strings.HasPrefix(item.Text(), "github.com"))
			}
		default:
			s.mayName(e.Value)
			for _, generator := range e.Value.Items() {
				if strings.HasSuffix(key, "Generator") {
					s.has = append(s.has, tokenOf(generator.Get("name").Text()))
				}
			}
		}
	}
	s.raise(changesBelow, s.patchesMention(doc))
}

// patchesMention reports whether anything but the list of resources has one of the words.
func (s *summarizer) patchesMention(doc *yamledit.Node) bool {
	return slices.ContainsFunc(doc.Entries(), func(e yamledit.Entry) bool {
		key := e.Key.Text()
		return key != "resources" && key != "bases" && key != "images" && slices.ContainsFunc(s.Words, func(word string) bool { return manifest.Mentions(e.Value, word) })
	})
}

// mayName takes each scalar below n for a path that the kustomization uses.
func (s *summarizer) mayName(n *yamledit.Node) {
	if text := n.Text(); text != "" && !strings.Contains(text, "\n") {
		// A generator's file may have a key before it.
		text = text[strings.Index(text, "=")+1:]
		if strings.Contains(text, "/") || n.Parent().Kind() == yamledit.List {
			s.uses = append(s.uses, s.named(text)...)
		}
	}
	for _, item := range n.Items() {
		s.mayName(item)
	}
	for _, e := range n.Entries() {
		s.mayName(e.Value)
	}
}

// named returns the other folder that a path in the kustomization may mean. It does not look at
// what exists, as a summary must depend on its own folder alone.
func (s *summarizer) named(item string) []token {
	name, _ := manifest.Join(s.dir, item)
	// Nothing is known about a manifest that is not named as YAML.
	s.raise(changesBelow, path.Ext(name) == ".json")
	if isManifest(name) {
		name = path.Dir(name)
	}
	if name == s.dir {
		return nil
	}
	return []token{tokenOf(name)}
}
