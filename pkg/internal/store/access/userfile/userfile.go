// Package userfile finds and reads the small files that configure git and ssh.
package userfile

import (
	"bytes"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// Read returns a text file without a byte order mark and with LF line ends.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return Clean(data), err
}

// Clean drops a byte order mark and turns CRLF into LF.
func Clean(data []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), []byte("\r\n"), []byte("\n"))
}

// Home is $HOME, else the system's idea of it. Without one it is a path below which nothing
// exists, so that the current directory is never taken for it.
func Home() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	if home := AccountHome(); home != "" {
		return home
	}
	return os.DevNull
}

// Expand resolves a leading "~/".
func Expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.ToSlash(Home()) + path[1:]
	}
	return path
}

// Resolve expands path and, where it is relative, looks for it in dir.
func Resolve(dir, path string) string {
	if path = Expand(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// AccountHome is the home directory in the user database, or "".
func AccountHome() string {
	if u, err := user.Current(); err == nil {
		return u.HomeDir
	}
	return ""
}

// FirstLine returns the first line of data, without its line end.
func FirstLine(data []byte) string {
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSuffix(line, "\r")
}
