// Package gitconfig reads git's configuration as git would in the current directory, without running git.
package gitconfig

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/userfile"
)

const maxIncludeDepth = 10

type entry struct{ section, subsection, key, value string }

// Config is every setting, from the weakest source to the strongest. Names are in lower case.
type Config struct {
	entries  []entry
	checkout checkout
	// remotes are the URLs that a "hasconfig:remote.*.url:" condition looks at.
	remotes []string
}

// Load reads the system's, the user's and the checkout's files, then the environment.
// Beside an error it returns what it had read until then.
func Load() (*Config, error) {
	c := &Config{checkout: findCheckout()}
	c.remotes = c.checkout.remoteURLs()
	for _, file := range userFiles() {
		if err := c.readFile(file, 0); err != nil {
			return c, err
		}
	}
	fromEnv := environmentEntries()
	if c.checkout.trusted(append(c.entries, fromEnv...)) {
		for _, file := range c.checkout.files() {
			if err := c.readFile(file, 0); err != nil {
				return c, err
			}
		}
	}
	return c, c.add(fromEnv, "", 0)
}

func userFiles() []string {
	var files []string
	if !IsTrue(os.Getenv("GIT_CONFIG_NOSYSTEM")) {
		files = append(files, cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), systemFile()))
	}
	if file, ok := os.LookupEnv("GIT_CONFIG_GLOBAL"); ok {
		return append(files, file)
	}
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), userfile.Expand("~/.config"))
	return append(files, filepath.Join(xdg, "git", "config"), userfile.Expand("~/.gitconfig"))
}

// systemFile follows the prefix of the git on PATH, since the installers for macOS and
// Windows set the credential helper there.
func systemFile() string {
	git, err := exec.LookPath("git")
	if err != nil {
		return "/etc/gitconfig"
	}
	candidates := []string{filepath.Join(git, "..", "..", "etc", "gitconfig")}
	if runtime.GOOS == "darwin" && git == "/usr/bin/git" {
		candidates = append(candidates, "/Library/Developer/CommandLineTools/usr/share/git-core/gitconfig")
	}
	for _, file := range candidates {
		if _, err := os.Stat(file); err == nil {
			return file
		}
	}
	return "/etc/gitconfig"
}

// environmentEntries reads GIT_CONFIG_COUNT's pairs, and those that `git -c` hands to its children.
func environmentEntries() []entry {
	var entries []entry
	add := func(name, value string) {
		section, rest, _ := strings.Cut(name, ".")
		dot := strings.LastIndexByte(rest, '.')
		entries = append(entries, entry{strings.ToLower(section), rest[:max(dot, 0)], strings.ToLower(rest[dot+1:]), value})
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for i := range count {
		name := os.Getenv("GIT_CONFIG_KEY_" + strconv.Itoa(i))
		if name == "" {
			break
		}
		add(name, os.Getenv("GIT_CONFIG_VALUE_"+strconv.Itoa(i)))
	}
	pairs, _ := shellquote.Split(os.Getenv("GIT_CONFIG_PARAMETERS"))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		add(name, value)
	}
	return entries
}

func (c *Config) readFile(file string, depth int) error {
	data, _ := userfile.Read(file) // as for git, a file that cannot be read is empty
	entries, line, err := parse(string(data))
	if err != nil {
		return fault.New(fault.Usage, "cannot read git's configuration: %w", err).At(file, line).
			WithHint("correct that line; `git config --list` fails on it too")
	}
	if depth > maxIncludeDepth {
		return fault.New(fault.Usage, "git's configuration includes itself").At(file, 0).WithHint("remove the circular include")
	}
	return c.add(entries, filepath.Dir(file), depth)
}

func (c *Config) add(entries []entry, dir string, depth int) error {
	for _, e := range entries {
		c.entries = append(c.entries, e)
		if e.key == "path" && (e.section == "include" || e.section == "includeif" && c.conditionMet(e.subsection, dir)) {
			if err := c.readFile(userfile.Resolve(dir, e.value), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// Get returns the last value of section.key, or "".
func (c *Config) Get(section, key string) string {
	value := ""
	for _, e := range c.entries {
		if e.section == section && e.subsection == "" && e.key == key {
			value = e.value
		}
	}
	return value
}

// IsTrue reads a boolean as git spells it.
func IsTrue(value string) bool {
	switch strings.ToLower(value) {
	case "", "0", "false", "no", "off":
		return false
	}
	return true
}
