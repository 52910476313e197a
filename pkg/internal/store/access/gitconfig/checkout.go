package gitconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/store/access/userfile"
)

// checkout is the repo around the current directory. Outside of one it is the zero value.
type checkout struct{ root, gitDir string }

func findCheckout() checkout {
	dir, err := os.Getwd()
	if err != nil {
		return checkout{}
	}
	if gitDir := os.Getenv("GIT_DIR"); gitDir != "" {
		gitDir = userfile.Resolve(dir, gitDir)
		return checkout{root: gitDir, gitDir: gitDir}
	}
	ceilings := filepath.SplitList(os.Getenv("GIT_CEILING_DIRECTORIES"))
	for {
		dotGit := filepath.Join(dir, ".git")
		if _, err := os.Stat(dotGit); err == nil {
			return checkout{root: dir, gitDir: follow(dotGit, "gitdir:", dotGit)}
		}
		parent := filepath.Dir(dir)
		if parent == dir || slices.Contains(ceilings, parent) {
			return checkout{}
		}
		dir = parent
	}
}

// follow returns the path that a file holds after prefix, as work trees and submodules have them.
func follow(file, prefix, otherwise string) string {
	data, err := userfile.Read(file)
	if err != nil {
		return otherwise
	}
	return userfile.Resolve(filepath.Dir(file), strings.TrimSpace(strings.TrimPrefix(string(data), prefix)))
}

func (k checkout) files() []string {
	if k.gitDir == "" {
		return nil
	}
	common := follow(filepath.Join(k.gitDir, "commondir"), "", k.gitDir)
	return []string{filepath.Join(common, "config"), filepath.Join(k.gitDir, "config.worktree")}
}

// trusted applies git's safe.directory rule, since a config file can name programs to run.
func (k checkout) trusted(entries []entry) bool {
	safe := false
	for _, e := range entries {
		if e.section != "safe" || e.key != "directory" {
			continue
		}
		root, value := filepath.ToSlash(k.root), userfile.Expand(e.value)
		prefix, isWildcard := strings.CutSuffix(value, "*")
		safe = value != "" && (safe || value == root || isWildcard && strings.HasPrefix(root, prefix))
	}
	return safe || isOwn(k.root) && isOwn(k.gitDir)
}

// RemoteURLs returns those of the checkout whose top is root.
func RemoteURLs(root string) []string {
	dotGit := filepath.Join(root, ".git")
	return checkout{root: root, gitDir: follow(dotGit, "gitdir:", dotGit)}.remoteURLs()
}

func (k checkout) remoteURLs() []string {
	var urls []string
	for _, file := range k.files() {
		data, _ := userfile.Read(file)
		entries, _, _ := parse(string(data)) // Load reports the errors
		for _, e := range entries {
			if e.section == "remote" && e.key == "url" {
				urls = append(urls, e.value)
			}
		}
	}
	return urls
}

// conditionMet evaluates the condition of an includeIf in a file in dir.
func (c *Config) conditionMet(condition, dir string) bool {
	if c.checkout.gitDir == "" {
		return false
	}
	kind, pattern, _ := strings.Cut(condition, ":")
	switch kind {
	case "gitdir", "gitdir/i":
		resolved, _ := filepath.EvalSymlinks(c.checkout.gitDir)
		return matchAny(gitDirPattern(pattern, dir), kind == "gitdir/i", filepath.ToSlash(c.checkout.gitDir), filepath.ToSlash(resolved))
	case "onbranch":
		head, _ := userfile.Read(filepath.Join(c.checkout.gitDir, "HEAD"))
		branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
		return ok && matchAny(pattern, false, branch)
	case "hasconfig":
		pattern, ok := strings.CutPrefix(pattern, "remote.*.url:")
		return ok && matchAny(pattern, false, c.remotes...)
	}
	return false
}

func gitDirPattern(pattern, dir string) string {
	pattern = userfile.Expand(pattern)
	if strings.HasPrefix(pattern, "./") {
		return filepath.ToSlash(dir) + pattern[1:]
	}
	if !filepath.IsAbs(pattern) {
		return "**/" + pattern
	}
	return pattern
}

// matchAny matches a glob in which "**" spans folders and a final "/" stands for all below it.
func matchAny(glob string, foldCase bool, names ...string) bool {
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	wildcards := strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`, `\[!`, `[^`, `\[`, `[`, `\]`, `]`)
	expr := "^" + wildcards.Replace(regexp.QuoteMeta(glob)) + "$"
	if foldCase {
		expr = "(?i)" + expr
	}
	re, err := regexp.Compile(expr)
	return err == nil && slices.ContainsFunc(names, re.MatchString)
}
