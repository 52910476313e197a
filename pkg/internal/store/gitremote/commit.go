package gitremote

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"portctl/pkg/internal/store"
)

// Commit is the parts of a commit that say what it does.
type Commit struct {
	Tree    ID
	Parents []ID
	Message string
	// Author is as the commit has it: a name, an address and a time. In a Draft, "" means the committer.
	Author string
	// Committer is set only in a commit that was read.
	Committer string
}

// Author is who makes a commit, and when. Name and Email hold no angle bracket or control character.
type Author struct {
	Name, Email string
	When        time.Time
}

// Draft is a commit that lacks only its message and author.
type Draft struct {
	Commit
	// Changed is false where the files were already as asked.
	Changed bool

	objects *objects
	made    map[ID]bool
}

// Draft builds the trees of a commit that changes files on top of the snapshot.
func (s *Snapshot) Draft(files []store.File) (*Draft, error) {
	d := &Draft{Commit: Commit{Tree: s.root}, objects: &s.remote.objects, made: map[ID]bool{}}
	if !s.commit.IsZero() {
		d.Parents = []ID{s.commit}
	}
	for _, file := range files {
		old, err := s.folders().find(d.Tree, file.Path)
		switch {
		case err != nil:
		case !file.Deleted:
			d.Tree, err = d.objects.withBlob(d.Tree, file.Path, d.objects.create(plumbing.BlobObject, file.Data, d.made), d.made)
		case !old.IsZero():
			d.Tree, err = d.objects.withBlob(d.Tree, file.Path, ID{}, d.made)
		}
		if err != nil {
			return nil, err
		}
	}
	d.Changed = d.Tree != s.root
	return d, nil
}

// Finish makes the commit, signed if sign is not nil, and returns the update that moves a branch to it.
func (d *Draft) Finish(from Tip, author Author, sign func(payload []byte) (string, error)) (Update, error) {
	head := fmt.Sprintf("tree %s\n", d.Tree)
	for _, parent := range d.Parents {
		head += fmt.Sprintf("parent %s\n", parent)
	}
	who := fmt.Sprintf("%s <%s> %d %s", author.Name, author.Email, author.When.Unix(), author.When.Format("-0700"))
	head += fmt.Sprintf("author %s\ncommitter %s\n", cmp.Or(d.Author, who), who)
	if sign != nil {
		signature, err := sign([]byte(head + "\n" + d.Message))
		if err != nil {
			return Update{}, err
		}
		head += "gpgsig " + strings.ReplaceAll(strings.TrimRight(signature, "\n"), "\n", "\n ") + "\n"
	}
	id := d.objects.create(plumbing.CommitObject, []byte(head+"\n"+d.Message), d.made)
	list, err := d.collect([]object{d.objects.byID[id]}, d.Tree)
	return Update{Branch: from.Branch, Old: from.ID, New: id, objects: list}, err
}

// collect adds the new objects below id to list, without the trees that a later file replaced.
func (d *Draft) collect(list []object, id ID) ([]object, error) {
	if !d.made[id] {
		return list, nil
	}
	delete(d.made, id)
	o := d.objects.byID[id]
	list = append(list, o)
	if o.kind != plumbing.TreeObject {
		return list, nil
	}
	err := d.objects.eachEntry(id, func(e entry) (err error) {
		list, err = d.collect(list, e.id)
		return err
	})
	return list, err
}

// Adopt notes that a commit from Finish is now on the server, so that it need not be fetched.
func (r *Remote) Adopt(commit ID) { r.have = commit }

func (s *objects) commit(id ID) (Commit, error) {
	o, ok := s.byID[id]
	if !ok {
		return Commit{}, errIncomplete
	}
	head, message, _ := strings.Cut(string(o.data), "\n\n")
	c := Commit{Message: message}
	for line := range strings.SplitSeq(head, "\n") {
		key, value, _ := strings.Cut(line, " ")
		switch other, ok := parseID(value); {
		case ok && key == "tree" && c.Tree.IsZero():
			c.Tree = other
		case ok && key == "parent":
			c.Parents = append(c.Parents, other)
		case key == "author":
			c.Author = value
		case key == "committer":
			c.Committer = value
		}
	}
	if o.kind != plumbing.CommitObject || c.Tree.IsZero() {
		return Commit{}, damaged(plumbing.CommitObject, id)
	}
	return c, nil
}

func (s *objects) rootOf(commit ID) (ID, error) {
	c, err := s.commit(commit)
	return c.Tree, err
}
