package workdir

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// newLock locks a file outside the checkout, since Windows cannot lock a folder.
func newLock(root string) *flock.Flock {
	name := fmt.Sprintf("portctl-%x.lock", sha256.Sum256([]byte(strings.ToLower(root))))
	return flock.New(filepath.Join(os.TempDir(), name))
}

// keepOwner does nothing: a new file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) {}
