//go:build unix

package workdir

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
)

// newLock locks the folder itself, which leaves no file behind and needs no right to write.
func newLock(root string) *flock.Flock {
	return flock.New(root, flock.SetFlag(os.O_RDONLY))
}

// keepOwner keeps a run as root, say in a container, from taking a user's file away.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}
