package sshconfig

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portctl/pkg/internal/store/access/userfile"
)

const maxIncludeDepth = 16

// resolver collects the settings that apply to one host. The first value of a keyword wins.
type resolver struct {
	alias  string
	values map[string][]string
	// undecided names a Match criterion that only ssh can evaluate.
	undecided string
	// "Match final" asks for a second pass over the files.
	wantsFinal, final bool
}

func (r *resolver) readAll(files []string) {
	for _, file := range files {
		r.read(file, filepath.Dir(file), nil)
	}
}

// read applies one file. Relative includes lie in dir, and parents are the files that led here.
func (r *resolver) read(file, dir string, parents []string) {
	if len(parents) > maxIncludeDepth || slices.Contains(parents, file) {
		return
	}
	data, _ := userfile.Read(file) // a missing file is an empty one
	active := true
	for line := range strings.Lines(string(data)) {
		keyword, args := split(line)
		switch {
		case len(args) == 0:
		case keyword == "host":
			active = matches(args, r.alias) || r.final && matches(args, r.hostName())
		case keyword == "match":
			active = r.match(args)
		case !active:
		case keyword == "include":
			for _, pattern := range args {
				included, _ := filepath.Glob(userfile.Resolve(dir, r.expand(pattern)))
				for _, next := range included {
					r.read(next, dir, append(parents, file))
				}
			}
		default:
			r.set(keyword, args)
		}
	}
}

func (r *resolver) set(keyword string, args []string) {
	old, isSet := r.values[keyword]
	addsUp := keyword == "identityfile" || keyword == "certificatefile"
	if !isSet || addsUp && !slices.Contains(old, args[0]) {
		r.values[keyword] = append(old, args...)
	}
}

// match evaluates a Match line. It runs no command: such a block is left to ssh.
func (r *resolver) match(args []string) bool {
	undecided := ""
	for len(args) > 0 {
		criterion, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		args = args[1:]
		var holds bool
		switch criterion {
		case "all":
			holds = true
		case "final", "canonical":
			r.wantsFinal = r.wantsFinal || criterion == "final"
			holds = r.final
		default:
			if len(args) == 0 {
				return false
			}
			patterns := strings.Split(args[0], ",")
			args = args[1:]
			subject, known := r.subject(criterion)
			if !known {
				undecided = "Match " + criterion
				continue
			}
			holds = matches(patterns, subject)
		}
		if holds == negated {
			return false
		}
	}
	if undecided != "" {
		r.undecided = undecided
	}
	return undecided == ""
}

func (r *resolver) subject(criterion string) (subject string, known bool) {
	switch criterion {
	case "host":
		return r.hostName(), true
	case "originalhost":
		return r.alias, true
	case "user":
		return r.login(), true
	case "localuser":
		return localUser(), true
	case "tagged":
		return r.get("tag"), true
	}
	return "", false
}

// matches reports whether some pattern fits name, and no negated one does.
func matches(patterns []string, name string) bool {
	found := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)); ok {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

// split returns a line's keyword, in lower case, and its arguments without their quotes.
func split(line string) (keyword string, args []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", nil
	}
	keyword, line = strings.ToLower(line[:end]), strings.TrimLeft(line[end:], " \t=")
	for line != "" && line[0] != '#' {
		var arg string
		arg, line = nextWord(line)
		args = append(args, arg)
	}
	return keyword, args
}

// nextWord differs from a shell in that a backslash mostly stands for itself, as in Windows paths.
func nextWord(text string) (word, rest string) {
	var out []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && strings.IndexByte(`"'\ `, text[i+1]) >= 0:
			i++
			out = append(out, text[i])
		case quote == 0 && (c == ' ' || c == '\t'):
			return string(out), strings.TrimLeft(text[i:], " \t")
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			out = append(out, c)
		}
	}
	return string(out), ""
}
