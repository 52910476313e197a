package gitremote

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"portctl/pkg/internal/fault"
)

// entry is one line of a tree. Trees are edited as bytes, so that other entries stay exactly as they are.
type entry struct {
	mode filemode.FileMode
	name []byte
	id   ID
	// raw is the whole encoded entry.
	raw []byte
}

const kindBits = 0o170000

func (e entry) is(kind filemode.FileMode) bool { return e.mode&kindBits == kind&kindBits }

// sortKey gives git's order, in which a folder's name ends in a slash.
func (e entry) sortKey() string {
	if e.is(filemode.Dir) {
		return string(e.name) + "/"
	}
	return string(e.name)
}

func newEntry(mode filemode.FileMode, name string, id ID) entry {
	raw := append(fmt.Appendf(nil, "%o %s\x00", uint32(mode), name), id[:]...)
	return entry{mode: mode, name: []byte(name), id: id, raw: raw}
}

func damaged(kind plumbing.ObjectType, id ID) error {
	return fault.New(fault.Failed, "%s %s of the repo is damaged", kind, id).WithHint("run `git fsck` in a clone")
}

// eachEntry visits the entries of a tree until visit fails. The zero ID is an empty tree.
func (s *objects) eachEntry(tree ID, visit func(entry) error) error {
	o, ok := s.byID[tree]
	if !ok && !tree.IsZero() {
		return errIncomplete
	}
	for data := o.data; len(data) > 0; {
		space, end := bytes.IndexByte(data, ' '), bytes.IndexByte(data, 0)
		size := end + 1 + len(tree)
		if space < 1 || end < space || len(data) < size {
			return damaged(plumbing.TreeObject, tree)
		}
		e := entry{name: data[space+1 : end], id: ID(data[end+1 : size]), raw: data[:size]}
		for _, digit := range data[:space] {
			e.mode = e.mode<<3 | filemode.FileMode(digit&7)
		}
		if err := visit(e); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

// walk visits everything below a tree whose own path, with its slash, is prefix.
// The path that visit gets is valid during the call.
func (s *objects) walk(tree ID, prefix []byte, visit func(path []byte, e entry)) error {
	prefix = slices.Grow(prefix, 128)
	return s.eachEntry(tree, func(e entry) error {
		path := append(prefix, e.name...)
		visit(path, e)
		if e.is(filemode.Dir) {
			return s.walk(e.id, append(path, '/'), visit)
		}
		return nil
	})
}

// folders keeps the trees that paths were looked up in, so that each is parsed once.
type folders struct {
	objects *objects
	parsed  map[ID]map[string]entry
}

// find returns the id of the regular file at path, or zero where one could be made.
func (f folders) find(root ID, path string) (ID, error) {
	id, end := root, -1
	for name := range strings.SplitSeq(path, "/") {
		entries, err := f.open(id)
		e, ok := entries[name]
		if !ok || err != nil {
			return ID{}, err
		}
		end += 1 + len(name)
		if what := wrongKind(e, end == len(path)); what != "" {
			return ID{}, fault.New(fault.BadFile, "%s is %s", path[:end], what).
				WithHint("name a regular file by its real path in this repo")
		}
		id = e.id
	}
	return id, nil
}

func wrongKind(e entry, last bool) string {
	switch {
	case e.is(filemode.Symlink):
		return "a symlink"
	case e.is(filemode.Submodule):
		return "a submodule"
	case last && !e.is(filemode.Regular):
		return "a folder"
	case !last && !e.is(filemode.Dir):
		return "not a folder"
	}
	return ""
}

func (f folders) open(tree ID) (map[string]entry, error) {
	if entries, ok := f.parsed[tree]; ok {
		return entries, nil
	}
	entries := map[string]entry{}
	f.parsed[tree] = entries
	return entries, f.objects.eachEntry(tree, func(e entry) error {
		entries[string(e.name)] = e
		return nil
	})
}

// withBlob returns a tree like the given one with blob at path, which has passed find. A zero blob
// removes the file, and the folders that this leaves empty. The new trees are added to made.
func (s *objects) withBlob(tree ID, path string, blob ID, made map[ID]bool) (ID, error) {
	name, rest, nested := strings.Cut(path, "/")
	var entries []entry
	err := s.eachEntry(tree, func(e entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return ID{}, err
	}
	old := entry{mode: filemode.Regular, name: []byte(name)}
	if nested {
		old.mode = filemode.Dir
	}
	at := slices.IndexFunc(entries, func(e entry) bool { return string(e.name) == name })
	if at < 0 {
		at, _ = slices.BinarySearchFunc(entries, old.sortKey(), func(e entry, key string) int {
			return strings.Compare(e.sortKey(), key)
		})
		entries = slices.Insert(entries, at, old)
	}
	old, id := entries[at], blob
	if nested {
		if id, err = s.withBlob(old.id, rest, blob, made); err != nil {
			return ID{}, err
		}
	}
	entries[at] = newEntry(old.mode, name, id)
	if id.IsZero() || nested && len(s.byID[id].data) == 0 {
		entries = slices.Delete(entries, at, at+1)
	}
	var data []byte
	for _, e := range entries {
		data = append(data, e.raw...)
	}
	return s.create(plumbing.TreeObject, data, made), nil
}

// create adds an object of portctl's own making, which stays in memory to be packed.
func (s *objects) create(kind plumbing.ObjectType, data []byte, made map[ID]bool) ID {
	id, o := newObject(kind, data)
	s.set(id, o)
	made[id] = true
	return id
}
