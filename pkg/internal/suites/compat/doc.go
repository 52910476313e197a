// Package compat holds each build of portctl to a recording of the released one.
//
// A script, testdata/NAME.txtar, lists one step on each line, and holds the files that the steps use.
// Those below repo/ are the first commit of a remote, which PORTCTL_REPO names, and each step runs in
// a checkout of that commit. A step is one of these:
//
//	[NAME=VALUE ...] portctl ARGS... [< FILE]   runs a command; `portctl serve` runs until `stop`
//	METHOD PATH [BODY]                          calls the server
//	stop                                        ends the server with SIGTERM
//
// SECRET1, SECRET2 and so on stand for the secrets printed so far, in steps as in recordings.
//
// testdata/NAME.recording has what each step printed, returned and wrote. To write it again, name the
// released binary:
//
//	go test ./pkg/internal/suites/compat -record /path/to/portctl
package compat
