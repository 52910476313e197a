package recipes

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/project"
)

// prose returns a page without its fenced code.
func prose(t *testing.T, page string) string {
	return regexp.MustCompile("(?ms)^```.*?^```").ReplaceAllString(project.File(t, page), "")
}

// hasHeading reports whether a page has a heading for which the forges make that anchor.
func hasHeading(t *testing.T, page, anchor string) bool {
	dropped := regexp.MustCompile(`[^a-z0-9 _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose(t, page), -1) {
		if strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksResolve(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	for _, page := range append(project.Glob(t, "*.md"), project.Glob(t, "docs/*.md")...) {
		for _, found := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor := found[1], found[2]
			if strings.Contains(file, "://") {
				continue
			}
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join(project.Root(t), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !hasHeading(t, target, anchor) {
				t.Errorf("%s links to %s#%s, which is no heading", page, target, anchor)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := project.File(t, "README.md")
	for _, page := range project.Glob(t, "docs/*.md") {
		if !strings.Contains(readme, "]("+page+") |") {
			t.Errorf("the README's tables lack %s", page)
		}
	}
}
