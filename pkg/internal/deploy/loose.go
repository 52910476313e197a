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
	if len(files) > 1 {
		out.Unread = d.byChart(out.Unread)
	}
	c.add(out)
	c.finish()
	return c
}

// maxChartsNamed is how many charts that nothing installs get an entry each. More are a collection, and get one.
const maxChartsNamed = 3

// byChart turns the entries for the templates of charts into one for each chart. Their values are judged elsewhere.
func (d *Deployment) byChart(unread []manifest.Unread) []manifest.Unread {
	var kept, charts []manifest.Unread
	for _, u := range unread {
		entry := manifest.Unread{File: d.chartAround(u.File)}
		entry.Reason = "nothing in the repo installs this chart, so it was not rendered; see what `helm template` makes of it"
		if entry.File == "" || u.Err == nil {
			kept = append(kept, u)
		} else if !slices.ContainsFunc(charts, func(c manifest.Unread) bool { return c.File == entry.File }) {
			charts = append(charts, entry)
		}
	}
	if len(charts) > maxChartsNamed {
		charts[0].Reason += fmt.Sprintf(", and of %d more charts", len(charts)-1)
		charts = charts[:1]
	}
	return append(kept, charts...)
}

// chartAround returns the Chart.yaml of the chart in one of whose folders a file is, or "".
func (d *Deployment) chartAround(file string) string {
	for dir := path.Dir(file); dir != "."; {
		dir = path.Dir(dir)
		if chart := path.Join(dir, "Chart.yaml"); d.reader.Files.Has(chart) {
			return chart
		}
	}
	return ""
}

// IsTestData reports whether a file is in a folder whose name says that it is input for a test.
func IsTestData(file string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return folder == "testdata" || folder == "fixtures" || strings.HasPrefix(folder, ".") && strings.Contains(folder, "test")
	})
}
