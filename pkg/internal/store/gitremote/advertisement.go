package gitremote

import (
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
)

const branchPrefix = "refs/heads/"

// capabilities is what a service offers. The features of protocol v2's commands count as
// capabilities, under the names that they have in v0.
type capabilities map[string]bool

// pick returns the first of names that is offered, after a space, or "".
func (c capabilities) pick(names ...string) string {
	for _, name := range names {
		if c[name] {
			return " " + name
		}
	}
	return ""
}

// refList is some of a remote's branches and tags.
type refList struct {
	branches map[string]ID
	tags     map[string]ID
	// head is the branch that HEAD names, where the server says so.
	head   string
	headID ID
}

// add takes a line of an advertisement or of ls-refs: an id, a name, and attributes.
func (l *refList) add(line string) error {
	fields := strings.Split(line, " ")
	if len(fields) < 2 {
		return errNotGit
	}
	id, ok := parseID(fields[0])
	if !ok && fields[0] != "unborn" && fields[0] != "shallow" {
		return errNotGit
	}
	if fields[1] == "HEAD" {
		l.headID = id
		l.findHead(fields[2:], "symref-target:")
	}
	if tag, ok := strings.CutPrefix(fields[1], "refs/tags/"); ok {
		if l.tags == nil {
			l.tags = map[string]ID{}
		}
		l.tags[tag] = id
	}
	name, isBranch := strings.CutPrefix(fields[1], branchPrefix)
	if fields[1] == "HEAD" && l.head != "" {
		name, isBranch = l.head, true
	}
	if isBranch && !id.IsZero() {
		if l.branches == nil {
			l.branches = map[string]ID{}
		}
		l.branches[name] = id
	}
	return nil
}

func (l *refList) findHead(attributes []string, prefix string) {
	for _, attribute := range attributes {
		if name, ok := strings.CutPrefix(attribute, prefix+branchPrefix); ok && ValidBranch(name) {
			l.head = name
		}
	}
}

// ValidBranch reports whether git accepts name for a branch.
func ValidBranch(name string) bool {
	return name != "HEAD" && len(name) < 1<<10 && plumbing.NewBranchReferenceName(name).Validate() == nil
}

func parseID(text string) (id ID, ok bool) {
	if len(text) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(text))
	return id, err == nil
}

// advertisement is a service's greeting.
type advertisement struct {
	v2   bool
	caps capabilities
	// refs is empty in protocol v2, which lists refs on request.
	refs refList
}

// readFirstLine reads the first line that matters, which in v0 holds the capabilities.
// It reports whether more lines follow.
func (a *advertisement) readFirstLine(in pktReader) (more bool, err error) {
	a.caps = capabilities{}
	for announced := false; ; {
		payload, err := in.packet()
		switch line := strings.TrimSuffix(string(payload), "\n"); {
		case errors.Is(err, io.EOF) && announced:
			announced = false
		case errors.Is(err, io.EOF):
			return false, nil // Old servers say nothing at all for an empty repo.
		case err != nil:
			return false, err
		case strings.HasPrefix(line, "# service="):
			announced = true
		case line == "version 1":
		case line == "version 2":
			a.v2 = true
			return true, nil
		default:
			ref, offered, _ := strings.Cut(line, "\x00")
			a.refs.findHead(strings.Fields(offered), "symref=HEAD:")
			if err := a.setCapabilities(offered); err != nil {
				return false, err
			}
			return true, a.refs.add(ref)
		}
	}
}

func (a *advertisement) setCapabilities(list string) error {
	for name := range strings.FieldsSeq(list) {
		if format, ok := strings.CutPrefix(name, "object-format="); ok && format != "sha1" {
			return fault.New(fault.Failed, "the repo names its objects by %s, and portctl knows only SHA-1", access.Printable(format)).
				WithHint("edit a checkout with --local, and push it with git")
		}
		if strings.HasPrefix(name, "agent=") {
			name = "agent"
		}
		a.caps[name] = true
	}
	return nil
}

// read reads a whole advertisement of either protocol version.
func (a *advertisement) read(in pktReader) error {
	if more, err := a.readFirstLine(in); !more || err != nil {
		return err
	}
	if !a.v2 {
		return in.lines(a.refs.add)
	}
	return in.lines(func(line string) error {
		if command, features, _ := strings.Cut(line, "="); command == "fetch" || command == "ls-refs" {
			line = features
		}
		return a.setCapabilities(line)
	})
}
