package deploy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
)

// Loose returns the files, as they are written, as one assumed cluster with no name.
// As in any cluster, a broken object may reach Unread only once its Doc has been asked for.
func (d *Deployment) Loose(files ...string) *Cluster {
	c, out := d.newCluster("", None), &manifest.Output{}
	if err := d.reader.Files.Fetch(files...); err != nil {
		c.unread = append(c.unread, manifest.UnreadFor(files[0], err))
		return c
	}
	reader := d.reader.Fresh()
	for _, file := range files {
		reader.Read(file, out)
	}
	c.add(out)
	c.finish()
	return c
}

// maxChartsNamed is how many charts that nothing installs get an entry each. More are a collection, and get one.
const maxChartsNamed = 3

// ByChart turns the entries for the templates and default values of charts that nothing installs into one for each chart.
func (d *Deployment) ByChart(unread []manifest.Unread) []manifest.Unread {
	var kept, charts []manifest.Unread
	for _, u := range unread {
		entry := manifest.Unread{File: d.chartAround(u.File)}
		entry.Reason = "nothing in the repo installs this chart, so it was not rendered; see what `helm template` makes of it"
		isValues := path.Base(u.File) == "values.yaml" && path.Dir(u.File) == path.Dir(entry.File)
		if entry.File == "" || u.Err == nil && !isValues && !strings.Contains(u.File, "templates/") {
			kept = append(kept, u)
			continue
		}
		i := slices.IndexFunc(charts, func(c manifest.Unread) bool { return c.File == entry.File })
		if i < 0 {
			i, charts = len(charts), append(charts, entry)
		}
		charts[i].Digest += d.reader.Files.Sum(u.File)
	}
	if len(charts) > maxChartsNamed {
		charts[0].Reason += fmt.Sprintf(", and of %d more charts", len(charts)-1)
		var digest strings.Builder
		for _, chart := range charts {
			digest.WriteString(chart.Digest)
		}
		charts[0].Digest = digest.String()
		charts = charts[:1]
	}
	return append(kept, charts...)
}

// chartAround returns the Chart.yaml of the chart whose default values a file is, or in one of whose folders it is, or "".
func (d *Deployment) chartAround(file string) string {
	dir := path.Dir(file)
	if path.Base(file) == "values.yaml" {
		dir = file
	}
	for dir != "." {
		dir = path.Dir(dir)
		if chart := path.Join(dir, "Chart.yaml"); d.reader.Files.Has(chart) {
			return chart
		}
	}
	return ""
}

// IsTestData reports whether a file is in a folder whose name says that it is input for a test.
func IsTestData(file string) bool {
	if !strings.Contains(file, "test") && !strings.Contains(file, "fixtures") {
		return false
	}
	return strings.Contains("/"+file, "/tests/data/") || slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return folder == "testdata" || folder == "fixtures" || strings.HasPrefix(folder, ".") && strings.Contains(folder, "test")
	})
}
