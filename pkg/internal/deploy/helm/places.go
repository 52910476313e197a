package helm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm/render"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// places finds where a person would edit what a release's chart makes. Helm does not tell which value went where,
// so a port is looked up by its number.
type places struct {
	reader *manifest.Reader
	values *yamledit.Node
	// last is where the values are that apply last.
	last fault.Position
	// numbers has the keys and values that are a number, by its text.
	numbers map[string][]number
}

type number struct {
	node *yamledit.Node
	// path has the keys that lead to it, in lower case.
	path []string
}

func newPlaces(reader *manifest.Reader, release *Release) *places {
	p := &places{reader: reader, values: release.Values, last: release.Home().At}
	for _, l := range release.Layers {
		if written := l.Written(); written.Kind() == yamledit.Map && written.Len() > 0 {
			p.last = written.Position()
		}
	}
	return p
}

// home returns the place of an object as a whole: the values that apply last. A deployer's own objects are mostly
// written out in their template.
func (p *places) home(made *render.Object, template string) fault.Position {
	if template != "" && strings.Contains("|"+shapingKinds+"|", "|"+made.Kind+"|") {
		return fault.Position{File: template, Line: 1}
	}
	return p.last
}

// place returns a document in which each port, and each map that has one, is where its number is written.
// The rest is where its first port is.
func (p *places) place(doc *yamledit.Node, made *render.Object, template string) *yamledit.Node {
	type placedOf struct {
		doc, values *yamledit.Node
		last        fault.Position
		template    string
	}
	return manifest.Keep(p.reader, placedOf{doc, p.values, p.last, template}, func() *yamledit.Node { return p.placeAnew(doc, made, template) })
}

func (p *places) placeAnew(doc *yamledit.Node, made *render.Object, template string) *yamledit.Node {
	found, rest := map[*yamledit.Node]fault.Position{}, p.home(made, template)
	for _, port := range portsIn(doc) {
		at := p.inValues(port, made)
		if at.File == "" {
			at = p.inTemplate(template, port.Text())
		}
		if at.File == "" {
			continue
		}
		if len(found) == 0 && !isShaping("kind: "+made.Kind) {
			rest = at
		}
		found[port] = at
		if _, known := found[port.Parent()]; !known || slices.Contains([]string{"port", "hostPort"}, port.Key().Text()) {
			found[port.Parent()] = at
		}
	}
	return yamledit.Placed(doc, func(n *yamledit.Node) fault.Position { return cmp.Or(found[n], rest) })
}

func portsIn(n *yamledit.Node) (ports []*yamledit.Node) {
	if isNumber(n) {
		if key := strings.ToLower(n.Key().Text()); strings.HasSuffix(key, "port") || key == "number" {
			return []*yamledit.Node{n}
		}
	}
	for _, item := range n.Items() {
		ports = append(ports, portsIn(item)...)
	}
	for _, value := range n.All() {
		ports = append(ports, portsIn(value)...)
	}
	return ports
}

func isNumber(n *yamledit.Node) bool {
	return n.Text() != "" && strings.Trim(n.Text(), "0123456789") == ""
}

// inValues returns the place of the value that a port most likely comes from, or zero.
func (p *places) inValues(port *yamledit.Node, made *render.Object) (at fault.Position) {
	if p.numbers == nil {
		p.numbers = map[string][]number{}
		p.index(p.values, nil)
	}
	// The template's folders have the keys of the dependency that it belongs to.
	hints := strings.FieldsFunc(strings.ToLower(made.Template+" "+made.Kind+" "+port.Parent().Get("name").Text()),
		func(r rune) bool { return strings.ContainsRune("/. ", r) })
	best := 0
	for _, n := range p.numbers[port.Text()] {
		if len(n.path) == 0 || notPort.MatchString(n.path[len(n.path)-1]) {
			continue
		}
		score := 1
		if strings.Contains(strings.Join(n.path, " "), "port") {
			score += 2
		}
		if strings.EqualFold(n.path[len(n.path)-1], port.Key().Text()) {
			score++
		}
		for _, key := range n.path {
			if slices.Contains(hints, key) {
				score += 2
			}
		}
		if score > best {
			best, at = score, n.node.Position()
		}
	}
	return at
}

// notPort matches keys whose number is another thing.
var notPort = regexp.MustCompile(`replicas|count|seconds|timeout|percent|threshold|size|weight|user|group|cpu|memory`)

func (p *places) index(n *yamledit.Node, path []string) {
	if isNumber(n) {
		lower := make([]string, len(path))
		for i, key := range path {
			lower[i] = strings.ToLower(key)
		}
		p.numbers[n.Text()] = append(p.numbers[n.Text()], number{n, lower})
	}
	for _, item := range n.Items() {
		p.index(item, path)
	}
	for key, value := range n.All() {
		p.index(key, path)
		if value.Len() > 0 || isNumber(value) {
			p.index(value, append(path, key.Text()))
		}
	}
}

// inTemplate returns where a template in the repo has a number written out as a port, or zero.
func (p *places) inTemplate(template, number string) fault.Position {
	if template == "" {
		return fault.Position{}
	}
	text, _ := p.reader.Files.Read(template) // it was rendered
	at := fault.Position{File: template}
	for line := range strings.Lines(string(text)) {
		if at.Line++; !strings.Contains(line, number) {
			continue
		}
		if key := portKey.FindStringIndex(line); key != nil && slices.Contains(digits.FindAllString(line[key[1]:], -1), number) {
			return at
		}
	}
	return fault.Position{}
}

var (
	portKey = regexp.MustCompile(`(?i)(port|number)"?:`)
	digits  = regexp.MustCompile(`\b\d+\b`)
)
