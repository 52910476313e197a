package repofiles

// Branch names the branch whose tip the files are. It is "" for a checkout, whose edits may go to any.
func (f *Files) Branch() string {
	if tip, ok := f.snap.(interface{ Branch() string }); ok {
		return tip.Branch()
	}
	return ""
}
