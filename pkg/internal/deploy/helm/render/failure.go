package render

import (
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

const (
	maxWords = 24
	// engineWords are those of the errors of Go's templates.
	engineWords = `a args associated bad basic calling can can't cannot character command comparison deep defined EOF
	error evaluate evaluating expected field find for found function give got iterate in incompatible index interface
	invalid is item map missing name nested nil no non not number of operand out over pointer quoted range reference
	rendering string bool float64 int template to type types unable unclosed undefined unexpected unterminated untyped
	value variable want with wrong execute argument action end`
)

var (
	templatePlace = regexp.MustCompile(`[^\s/(]+/((?:charts/[^\s/]+/)*templates/[^\s:]+:\d+)(?::\d+)?\)?:?`)
	wordPattern   = regexp.MustCompile(`[\pL\pN_']+`)
	loadedFile    = regexp.MustCompile(`cannot load (\S+):|Chart.yaml file is missing|validation: chart\.metadata\S* is \w+`)
)

// loadFailure words an error of Helm's loader, which may quote a file.
func loadFailure(err error) string {
	switch found := loadedFile.FindStringSubmatch(err.Error()); {
	case found == nil:
		return "Helm cannot load it"
	case found[1] != "":
		return "Helm cannot load its " + found[1]
	default:
		return "Helm cannot load it: " + found[0]
	}
}

// templateFailure says where a template failed, and why. A template can put any value into its error, in any
// encoding, so only those words are kept that the engine or the templates themselves have.
func templateFailure(err error, c *chart.Chart, values string) string {
	text, where := strings.TrimSpace(err.Error()), "a template"
	if places := templatePlace.FindAllStringSubmatchIndex(text, -1); places != nil {
		first := text[places[0][2]:places[0][3]]
		text = text[places[len(places)-1][1]:]
		if file, _, _ := strings.Cut(first, ":"); hasTemplate(c, file) {
			where = first
		}
	}
	if _, cause, found := strings.Cut(text, ">:"); found {
		text = cause
	}
	known := map[string]bool{}
	addWords(known, c)
	for _, value := range stringValue.FindAllStringSubmatch(values, -1) {
		if value[2] == "" && !strings.Contains(value[1], " ") {
			delete(known, value[1])
		}
	}
	for word := range strings.FieldsSeq(engineWords) {
		known[word] = true
	}
	words := strings.Fields(text)
	for i, word := range words {
		parts := wordPattern.FindAllString(word, -1)
		if slices.ContainsFunc(parts, func(part string) bool { return !known[strings.Trim(part, "'")] }) ||
			parts == nil && word != "{}" {
			words[i] = "..."
		}
	}
	words = slices.Compact(words)
	return where + " fails: " + strings.Join(words[:min(len(words), maxWords)], " ")
}

// stringValue matches a quoted string, and the colon that makes it a key.
var stringValue = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"(:?)`)

func addWords(words map[string]bool, c *chart.Chart) {
	for _, t := range c.Templates {
		for _, word := range wordPattern.FindAll(t.Data, -1) {
			words[strings.Trim(string(word), "'")] = true
		}
	}
	for _, sub := range c.Dependencies() {
		addWords(words, sub)
	}
}

func hasTemplate(c *chart.Chart, template string) bool {
	owner, name := ownerOf(c, template)
	return slices.ContainsFunc(owner.Templates, func(t *common.File) bool { return t.Name == name })
}
