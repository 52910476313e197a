//go:build bench && unix

package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"portctl/pkg/internal/testkit/gittest"
)

const (
	roundTrip = 50 * time.Millisecond
	token     = "bench-token"
	runs      = 5
	// launchFlag makes the test binary run one program and print what it cost.
	launchFlag = "-launch"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == launchFlag {
		os.Exit(launch(os.Args[2:]))
	}
	gittest.Main(m)
}

// cost is what one run took.
type cost struct {
	Wall, CPU time.Duration
	// Memory is the peak resident size of its largest process, in bytes.
	Memory int64
	gittest.Traffic
}

// launch is a process of its own because a child's peak memory starts at that of its parent.
func launch(argv []string) int {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	state := cmd.ProcessState
	c := cost{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), Memory: state.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" {
		c.Memory <<= 10
	}
	_ = json.NewEncoder(os.Stdout).Encode(c)
	return 0
}

// servedRepo is a repo that is served with a delay.
type servedRepo struct {
	*gittest.Repo
	*gittest.Server
	// binary is the portctl that is measured on it.
	binary string
}

func serve(t *testing.T, repo *gittest.Repo) servedRepo {
	return servedRepo{repo, gittest.Serve(t, repo, gittest.ServerOptions{RoundTrip: roundTrip, Token: token}), gittest.Binary(t)}
}

// portctl returns the command line of a run against the repo.
func (s servedRepo) portctl(t *testing.T, format string, args ...any) []string {
	t.Setenv("PORTCTL_TOKEN", token)
	return append([]string{s.binary, "--repo", s.URL}, strings.Fields(fmt.Sprintf(format, args...))...)
}

// run runs a program in a folder, and returns what it cost.
func run(t *testing.T, dir, input string, argv []string) (c cost) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	out := gittest.Run(t, dir, input, append([]string{self, launchFlag}, argv...)...)
	if err := json.Unmarshal([]byte(out), &c); err != nil {
		t.FailNow()
	}
	return c
}

// measure runs a program in an empty folder. It must add one commit to main.
func (s servedRepo) measure(t *testing.T, input string, argv []string) cost {
	t.Helper()
	dir, before := t.TempDir(), s.Tip("main")
	defer os.RemoveAll(dir)
	s.Traffic()
	c := run(t, dir, input, argv)
	c.Traffic = s.Traffic()
	if made := s.Commits(before + "..main"); len(made) != 1 {
		t.Fatalf("%q made %d commits", argv, len(made))
	}
	return c
}

// median takes each figure's own median.
func median(costs []cost) cost {
	return cost{
		Wall:   medianOf(costs, func(c cost) time.Duration { return c.Wall }),
		CPU:    medianOf(costs, func(c cost) time.Duration { return c.CPU }),
		Memory: medianOf(costs, func(c cost) int64 { return c.Memory }),
		Traffic: gittest.Traffic{
			Requests: medianOf(costs, func(c cost) int64 { return c.Requests }),
			Bytes:    medianOf(costs, func(c cost) int64 { return c.Bytes }),
		},
	}
}

func medianOf[T cmp.Ordered](costs []cost, figure func(cost) T) T {
	var values []T
	for _, c := range costs {
		values = append(values, figure(c))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (c cost) mib() float64 { return float64(c.Memory) / (1 << 20) }

// table is a Markdown table.
type table struct {
	bytes.Buffer
	// test fails where a target is missed.
	test *testing.T
}

func newTable(columns ...string) *table {
	t := &table{}
	t.row("%s", strings.Join(columns, " | "))
	t.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
	return t
}

func newTargets(t *testing.T) *table {
	targets := newTable("target", "measured", "result")
	targets.test = t
	return targets
}

func (t *table) row(format string, args ...any) {
	fmt.Fprintf(t, "| "+format+" |\n", args...)
}

func (t *table) target(what string, met bool, format string, args ...any) {
	result := "met"
	if !met {
		result = "missed"
		t.test.Errorf("missed: %s", what)
	}
	t.row("%s | %s | %s", what, fmt.Sprintf(format, args...), result)
}

// show prints past the test's log, whose indentation would spoil the Markdown.
func show(title string, tables ...*table) {
	fmt.Printf("\n### %s\n\n", title)
	for _, t := range tables {
		fmt.Println(t)
	}
}
