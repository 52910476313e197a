// Package expose reads the input of `sync`: which ports an owner wants.
package expose

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/yamledit"
)

// Want is one mapping that the input asks for.
type Want struct {
	Protocol ports.Protocol
	// Port is zero to have one drawn. Wants with one target share their drawn number.
	Port ports.Port
	// Host is the server name, where the port is shared.
	Host     string
	Target   ports.Target
	NodePort ports.Port
	Limits   ports.Limits
	// ServiceNodePort is the Service's own node port, where that should be the public number.
	ServiceNodePort ports.Port
	// ViaService asks for a Service of its own, which gets the address IP unless that is empty.
	ViaService bool
	IP         string
	// Owner is set where the entry names one.
	Owner string
	File  string
	Line  int
}

// Input is all that the documents ask for.
type Input struct {
	Wants []Want
	// NodePorts are those of the Services themselves, which the ingress cannot have too.
	NodePorts []ports.Port
	Notes     []string
	Documents int

	namespace string
	file      string
	// empty are the files without a document.
	empty  []string
	strays []stray
	// cutOff is the first file's that ends too soon. A stray says more, so it comes first.
	cutOff error
	// understood holds the values of the annotations that Services have in the right place.
	understood map[*yamledit.Node]bool
	shared     map[sharedAnnotation]bool
}

// Read reads files, folders and, for "-", stdin. namespace is for Services that name none.
func Read(sources []string, stdin io.Reader, namespace string) (*Input, error) {
	in := &Input{namespace: namespace, understood: map[*yamledit.Node]bool{}, shared: map[sharedAnnotation]bool{}}
	for _, source := range sources {
		var err error
		if source == "-" {
			err = in.read("stdin", stdin)
		} else {
			err = in.readTree(source)
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fault.New(fault.Usage, "cannot read %s: %w", pathErr.Path, pathErr.Err).
				WithHint("give -f a file, a folder, or - for standard input")
		} else if err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(in.checkStrays(), in.cutOff); err != nil {
		return nil, err
	}
	if in.Documents > 0 && len(in.empty) > 0 {
		in.Notes = append(in.Notes, "there is no document in "+strings.Join(in.empty, ", "))
	}
	return in, nil
}

func (in *Input) readTree(root string) error {
	if !isFolder(root) {
		return in.readFile(root)
	}
	// The separator makes WalkDir follow a root that is a symlink.
	root += string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && !strings.HasPrefix(entry.Name(), ".") && isFolder(name):
			return fault.New(fault.Usage, "%s is a link to a folder, which sync does not follow", name).
				WithHint("give -f the folders one by one")
		case entry.IsDir() || !isManifest(entry.Name()):
			return nil
		}
		return in.readFile(name)
	})
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func isManifest(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return slices.Contains([]string{".yaml", ".yml", ".json"}, ext) && !strings.HasPrefix(name, ".") &&
		!strings.HasPrefix(name, "kustomization.") && !strings.HasSuffix(name, ledger.Suffix)
}

func (in *Input) readFile(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return in.read(name, f)
}

func (in *Input) read(name string, r io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(r, store.MaxFileSize+1))
	if err != nil {
		return err
	}
	if len(data) > store.MaxFileSize {
		return fault.New(fault.Usage, "the input is larger than %d MiB", store.MaxFileSize>>20).At(name, 0).
			WithHint("give sync only the Services, or split the input into several files")
	}
	file, err := yamledit.Parse(name, data)
	if err != nil {
		return err
	}
	in.file = name
	var last *yamledit.Node
	for _, doc := range file.Docs() {
		if doc.Kind() == yamledit.Null {
			continue
		}
		in.Documents++
		last = doc
		if err := in.document(doc, ""); err != nil {
			return err
		}
	}
	if last == nil {
		in.empty = append(in.empty, name)
		return nil
	}
	in.cutOff = cmp.Or(in.cutOff, in.checkEnd(last))
	return nil
}

func (in *Input) note(at *yamledit.Node, format string, args ...any) {
	in.Notes = append(in.Notes, fault.Place(in.file, at.Line())+": "+fmt.Sprintf(format, args...))
}

func (in *Input) errorAt(at *yamledit.Node, format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, format, args...).At(in.file, at.Line())
}

// locate gives an error of the ports package its place in the input.
func (in *Input) locate(at *yamledit.Node, err error) error {
	return fault.From(err).At(in.file, at.Line())
}
