package manifest

// Use says how much of an object has been looked at so far.
type Use struct {
	// Files hold its definition and its patches.
	Files []string
	// Content says that its Doc was asked for, and Words are those that Mentions was asked about.
	Content bool
	Words   []string
	// Copies says that a replacement puts a part of another object into it.
	Copies bool
}

// Use returns how much of the object has been looked at. It parses nothing.
func (o *Object) Use() Use {
	use := Use{Files: []string{o.file}, Words: o.sought}
	for s := o.last; s != nil; s = s.before {
		if s.Layer.Root != nil {
			use.Files = append(use.Files, s.Layer.Root.Position().File)
		}
		use.Content, use.Copies = use.Content || s.done, use.Copies || s.Layer.Role == Replacement
	}
	return use
}
