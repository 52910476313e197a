package compat

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	secretPattern = regexp.MustCompile(`\b[A-Z2-7]{32}\b`)
	commitPattern = regexp.MustCompile(`(?m)^commit ([0-9a-f]{40}) `)
	timePattern   = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
	// A proposal has gained the trailers that record its request.
	recordPattern = regexp.MustCompile(`(?m)^Portctl-(?:For|Request): .*\n`)
	idPattern     = regexp.MustCompile(`("revision": ")[0-9a-f]{24}|(Portctl-(?:Id|Proposal): )[\w-]+`)
)

// masks replaces what differs from run to run with placeholders. Equal values get equal ones.
type masks struct {
	// script is the script's text. A time that is written there stays as it is.
	script           string
	secrets, commits []string
}

func newMasks(script string) *masks { return &masks{script: script} }

func (m *masks) learnSecrets(output string) {
	for _, secret := range secretPattern.FindAllString(output, -1) {
		if !slices.Contains(m.secrets, secret) {
			m.secrets = append(m.secrets, secret)
		}
	}
}

func (m *masks) learnCommits(log string) {
	for _, match := range commitPattern.FindAllStringSubmatch(log, -1) {
		m.commits = append(m.commits, match[1])
	}
}

func (m *masks) mask(text string) string {
	var pairs []string
	for i, secret := range m.secrets {
		name := fmt.Sprint("SECRET", i+1)
		pairs = append(pairs, secret, name, fmt.Sprintf("%x", sha256.Sum256([]byte(secret))), "SHA256_OF_"+name)
	}
	for i, commit := range m.commits {
		pairs = append(pairs, commit, fmt.Sprint("COMMIT", i+1))
	}
	text = recordPattern.ReplaceAllString(text, "")
	text = idPattern.ReplaceAllString(strings.NewReplacer(pairs...).Replace(text), "${1}${2}ID")
	return timePattern.ReplaceAllStringFunc(text, func(stamp string) string {
		at, err := time.Parse(time.RFC3339, stamp)
		if err != nil || strings.Contains(m.script, stamp) {
			return stamp
		}
		return "NOW+" + time.Until(at).Round(10*time.Minute).String()
	})
}

func (m *masks) unmask(line string) string {
	for i, secret := range slices.Backward(m.secrets) {
		line = strings.ReplaceAll(line, fmt.Sprint("SECRET", i+1), secret)
	}
	return line
}

// stableOutput reduces the output of commands whose text is free to change to the part that is not.
func stableOutput(command, stdout string) string {
	switch {
	case isHelp(command):
		return matches(`(?m)^  (?:([a-z]+)  |(-\w, --[\w-]+)|    (--[\w-]+))`, stdout)
	case command == "GET /metrics":
		return matches(`(?m)^(portctl_ports\{.*|portctl_ready .*)|^(portctl_\w+)`, stdout)
	case strings.HasPrefix(command, "portctl completion"):
		return matches(`(__start_portctl|#compdef portctl|complete -c portctl|Register-ArgumentCompleter)`, stdout)
	case strings.HasPrefix(command, "portctl version"), command == "portctl --version":
		return regexp.MustCompile(`(?m)(^portctl |(?:version|go|platform)"?: )[^,\n]+|^ *"?commit"?: .*\n`).
			ReplaceAllStringFunc(stdout, maskVersion)
	}
	return stdout
}

func maskVersion(match string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(match), " ")
	if strings.Contains(name, "commit") {
		return ""
	}
	return name + ` "ANY"`
}

func isHelp(command string) bool {
	return strings.HasPrefix(command, "portctl help") || strings.HasSuffix(command, " --help")
}

// stableFile puts a state file on one line, which keeps the recordings short.
func stableFile(name, content string) string {
	var line bytes.Buffer
	if !isStateFile(name) || json.Compact(&line, []byte(content)) != nil {
		return content
	}
	return line.String() + "\n"
}

// stderrOutline keeps what a script could look for: an error and its hint, and the names of rules.
func stderrOutline(stderr string) string {
	outline := matches(`(?m)^(error): |(\[[a-z]+(?:-[a-z]+)*\])`, stderr)
	if regexp.MustCompile(`(?m)^error: .+\n(  .*\n)*hint: .+\n\z`).MatchString(stderr) {
		outline += "ends with an error and a hint\n"
	}
	if regexp.MustCompile(`(?m)^warning: .*\]$`).MatchString(stderr) {
		outline += "warning\n"
	}
	return outline
}

// matches returns what the pattern's groups match, sorted, once each and one to a line.
func matches(pattern, text string) string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, strings.Join(match[1:], "")+"\n")
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), "")
}
