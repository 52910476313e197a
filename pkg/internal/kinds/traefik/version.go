package traefik

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

var (
	exactVersion = regexp.MustCompile(`^[=^~ ]*v?(\d{1,4})(\.[\w.+*-]*)?$`)
	upperBound   = regexp.MustCompile(`^[^|]*<(=?) *v?(\d{1,4})([\d.]*)$`)
)

// The major versions of the chart from which something holds.
const (
	// oldestChart is above every version of Traefik itself, which people give by mistake.
	oldestChart       = 9
	hasUpdateStrategy = 20
	// newGroup has traefik.io, and onlyNewGroup no longer has traefik.containo.us.
	newGroup, onlyNewGroup = 23, 28
	allowListRenamed       = 27
	exposeIsMap            = 27
	listenersAreMap        = 30
	// hasDefaults has Traefik 3, and so asDefault.
	hasDefaults     = 28
	rke2HasClass    = 34
	dashboardOn8080 = 33
	namesAreCut     = 35
	policyIsMap     = 37
	typeInSpec      = 40
)

// version is the major versions that the chart may have.
type version struct{ lowest, highest int }

func anyVersion() version { return version{0, math.MaxInt} }

// from and before report whether the chart is certainly on that side of a version.
func (v version) from(major int) bool   { return v.lowest >= major }
func (v version) before(major int) bool { return v.highest < major }

// knowing narrows the version by a piece of evidence, unless better evidence has settled that.
func (v version) knowing(major int, reached bool) version {
	switch {
	case v.from(major) || v.before(major):
	case reached:
		v.lowest = major
	default:
		v.highest = major - 1
	}
	return v
}

// exactMajor reads a version, or a range that stays within one major version.
func exactMajor(text string) (int, bool) {
	match := exactVersion.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	major, _ := strconv.Atoi(match[1])
	return major, true
}

// declaredVersion returns what the release asks for. Of a range, a deployer installs the highest version.
func declaredVersion(r helm.Release) version {
	text := strings.TrimSpace(r.Chart.Version)
	if major, ok := exactMajor(text); ok && major >= oldestChart {
		return version{major, major}
	}
	if bound := upperBound.FindStringSubmatch(text); bound != nil {
		major, _ := strconv.Atoi(bound[2])
		if bound[1] == "" && strings.Trim(bound[3], ".0") == "" {
			major--
		}
		return version{major, major}
	}
	bundled := r.ID.Kind == "HelmChartConfig"
	if r.Chart.Origin == helm.Named && !bundled && (text == "" || text == "*" || text[0] == '>' && !strings.Contains(text, "<")) {
		return version{typeInSpec, math.MaxInt}
	}
	return anyVersion()
}

// readVersion goes by the release, else by the recorded version, else by the forms that the values have.
func (t *traefik) readVersion() {
	t.version = declaredVersion(t.Release)
	if major, ok := exactMajor(t.Target.Settings[versionSetting]); ok && t.version.highest == math.MaxInt {
		t.version = version{major, major}
	}
	if t.isRKE2() {
		t.version = t.version.knowing(exposeIsMap, true)
	}
	for _, e := range t.values.Get("ports").Entries() {
		if kind := e.Value.Get("expose").Kind(); kind == yamledit.Map || kind == yamledit.Scalar {
			t.version = t.version.knowing(exposeIsMap, kind == yamledit.Map)
		}
	}
	for _, e := range t.values.Get("gateway", "listeners").Entries() {
		t.version = t.version.knowing(listenersAreMap, true)
		if kind := e.Value.Get("namespacePolicy").Kind(); kind == yamledit.Map || kind == yamledit.Scalar {
			t.version = t.version.knowing(policyIsMap, kind == yamledit.Map)
		}
	}
}

// requireVersion refuses to write a setting whose form changed at a version, unless the chart is known to be on one side.
func (t *traefik) requireVersion(major int, setting string) error {
	if !t.version.from(major) && !t.version.before(major) {
		return fault.New(fault.Refused, "the repo does not show the version of Traefik's chart, and the wrong form of %s fails the release", setting).
			In(t.in.Position).WithHint("record it once with `portctl init --chart-version VERSION`; `helm list -A` shows it")
	}
	differs := func(o *traefik) bool { return o.version.from(major) != t.version.from(major) }
	if t.inAnyCluster("versions differ for "+setting, differs) {
		return fault.New(fault.Refused, "the clusters that get this file run charts from before and after version %d, where %s changed its form", major, setting).
			In(t.in.Position).WithHint("choose one with --cluster")
	}
	return nil
}
