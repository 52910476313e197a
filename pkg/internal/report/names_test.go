package report_test

import (
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/workspace"
)

func TestTargetsOfManyChartsComeOnceTheirNamespaceIsTyped(t *testing.T) {
	for _, c := range []struct {
		charts       int
		prefix, want string
		offers       int
	}{
		{2, "", "team-1/app-21:80", 2},
		{12, "te", "team-1/", 1},
		{12, "team-1/", "team-1/app-21:80", 12},
	} {
		r, err := workspace.Read(t.Context(), layouts.Files(bigrepo.Charts(c.charts)), workspace.Where{}, workspace.Env{})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(report.Targets(r, ports.Protocols(), c.prefix), func(name string) bool { return !strings.HasPrefix(name, c.prefix) })
		if got = slices.Compact(got); len(got) != c.offers || !slices.Contains(got, c.want) {
			t.Errorf("%d charts, %q: got %q", c.charts, c.prefix, got)
		}
	}
}
