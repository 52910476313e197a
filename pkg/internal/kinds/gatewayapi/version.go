package gatewayapi

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// version is major, minor and patch. The zero value is unknown.
type version [3]int

// newestPatch stands for a patch release that is left open, as in 1.8.x.
const newestPatch = 999

var versionPattern = regexp.MustCompile(`^[~=]?v?(\d+)\.(\d+)(?:\.(\d+))?(?:$|[-+@.])`)

// parseVersion returns zero for a range that spans minor releases.
func parseVersion(text string) version {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return version{}
	}
	v := version{2: newestPatch}
	for i, number := range match[1:] {
		if n, err := strconv.Atoi(number); err == nil && (i < 2 || text[0] != '~') {
			v[i] = n
		}
	}
	if v[0] == 0 && v[1] == 0 { // a build of the main branch
		return version{}
	}
	return v
}

func (v version) known() bool { return v != version{} }

// before is false where v is unknown.
func (v version) before(o version) bool { return v.known() && slices.Compare(v[:], o[:]) < 0 }

func (v version) String() string {
	if v[2] == 0 || v[2] == newestPatch {
		return fmt.Sprintf("%d.%d", v[0], v[1])
	}
	return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2])
}

// imageVersion returns the version in the tag of an image such as docker.io/envoyproxy/gateway:v1.8.0.
func imageVersion(image, repository string) (version, bool) {
	_, tag, found := strings.Cut("/"+image, "/"+repository+":")
	return parseVersion(tag), found
}
