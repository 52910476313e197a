package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"gopkg.in/yaml.v3"
)

// compareStep returns how a step breaks with the recorded one, files apart.
func compareStep(want, got step) []string {
	differences := slices.Concat(
		compareText("status", want.status, got.status),
		compareStdout(want.command, want.stdout, got.stdout),
		missingLines("stderr", want.stderr, got.stderr),
		compareText("commits", want.commits, got.commits))
	if isError := func(s step) bool { return strings.Contains(s.stderr, "error\n") }; isError(got) && !isError(want) {
		differences = append(differences, "stderr has a new error")
	}
	return differences
}

func compareStdout(command, want, got string) []string {
	switch {
	case isHelp(command), command == "GET /metrics":
		return missingLines("stdout", want, got)
	case json.Valid([]byte(want)) && want[0] == '{':
		if !json.Valid([]byte(got)) {
			return []string{"stdout is not JSON:\n" + got}
		}
	case !strings.Contains(command, "-o yaml"):
		return compareText("stdout", withoutWording(want), withoutWording(got))
	}
	var wantValue, gotValue any
	if err := errors.Join(yaml.Unmarshal([]byte(want), &wantValue), yaml.Unmarshal([]byte(got), &gotValue)); err != nil {
		return []string{"stdout: " + err.Error()}
	}
	return compareValue("stdout", wantValue, gotValue)
}

// compareValue allows added fields, added warnings and notes, and other words where people read them.
func compareValue(path string, want, got any) []string {
	field := path[strings.LastIndex(path, ".")+1:]
	var differences []string
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				differences = append(differences, compareValue(path+"."+key, want[key], got[key])...)
			}
			return differences
		}
	case []any:
		got, ok := got.([]any)
		mayGrow := slices.Contains([]string{"warnings", "notes"}, field)
		if ok && (len(got) == len(want) || mayGrow) {
			for i, item := range want {
				itemPath := fmt.Sprintf("%s[%d]", path, i)
				if !mayGrow {
					differences = append(differences, compareValue(itemPath, item, got[i])...)
				} else if !slices.ContainsFunc(got, func(other any) bool { return compareValue(path+".message", item, other) == nil }) {
					differences = append(differences, fmt.Sprintf("%s is gone: %v", itemPath, item))
				}
			}
			return differences
		}
	case string:
		got, ok := got.(string)
		if ok && got != "" && slices.Contains([]string{"message", "hint", "description", "summary"}, field) {
			return nil
		}
		if ok && field == "diff" {
			return compareText(path, withoutWording(want), withoutWording(got))
		}
	}
	if !reflect.DeepEqual(want, got) {
		return []string{fmt.Sprintf("%s is %#v, was %#v", path, got, want)}
	}
	return nil
}

// withoutWording takes the sentences out of findings and notes. Of a diff to a file that is compared by
// meaning, it leaves the file's name.
func withoutWording(stdout string) string {
	const sentences = `(?m)^(\S+: (?:error|warning): ).+( \[[a-z-]+\])$|^(  hint: |Note: +|::\w+ [^:]+::).+$`
	stdout = regexp.MustCompile(sentences).ReplaceAllString(stdout, "${1}${3}TEXT${2}")
	return regexp.MustCompile(`(?m)^\+\+\+ .*\n(?:(?:@@|[ +\\]|-[^-]|---$).*\n)*`).ReplaceAllStringFunc(stdout, func(diff string) string {
		if header, _, _ := strings.Cut(diff, "\n"); isStateFile(header) || routePattern.MatchString(diff) {
			return header + "\n"
		}
		return diff
	})
}

func compareText(name, want, got string) []string {
	if want == got {
		return nil
	}
	return []string{udiff.Unified(name+", released", name+", this build", want, got)}
}

func missingLines(name, want, got string) []string {
	var differences []string
	for line := range strings.Lines(want) {
		if !slices.Contains(slices.Collect(strings.Lines(got)), line) {
			differences = append(differences, fmt.Sprintf("%s lacks %q", name, strings.TrimSpace(line)))
		}
	}
	return differences
}
