// Package sandbox runs untrusted work, such as a repo's templates, in child processes of this binary, with a cap on
// memory and on processor time. The children have no environment variables, and serve one input after another.
package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"
)

const (
	// MaxMemory is how many bytes a child may hold.
	MaxMemory = 192 << 20
	// MaxTime is the processor time for one input. Unlike the clock's, it does not depend on how busy the machine is.
	MaxTime = 5 * time.Second

	maxChildren = 4
	// maxIdle is how long a child waits for more work.
	maxIdle = 2 * time.Second

	exitMemory = 10
	exitTime   = 11
)

// ErrNoChild marks a failure of the machine, which says nothing about the input.
var ErrNoChild = errors.New("portctl could not run its child process")

// Job is a function that runs in children. It is safe for concurrent use.
type Job[In, Out any] struct {
	argument string
	// running has an item for each call of Run that has a child, and idle holds the children that wait.
	running chan struct{}
	idle    chan *child
}

// reply is a child's answer to one input.
type reply[Out any] struct {
	Out Out
	Err string
}

// Define makes a job of work, whose input and output must suit encoding/gob. Call it only to set a variable of a
// package: in a child that was started for this job it does not return. So any binary that links the job can be its
// child, that of a test included.
func Define[In, Out any](name string, work func(In) (Out, error)) *Job[In, Out] {
	argument := "--sandbox=" + name
	if len(os.Args) == 2 && os.Args[1] == argument {
		serve(work)
	}
	children := min(runtime.GOMAXPROCS(0), maxChildren)
	return &Job[In, Out]{argument, make(chan struct{}, children), make(chan *child, children)}
}

// Run returns the result of the job's work. Of the work's error only the text is kept.
func (j *Job[In, Out]) Run(in In) (Out, error) {
	j.running <- struct{}{}
	defer func() { <-j.running }()
	var r reply[Out]
	c, err := j.take()
	if err != nil {
		return r.Out, fmt.Errorf("%w: %w", ErrNoChild, err)
	}
	if c.send.Encode(&in) != nil || c.receive.Decode(&r) != nil {
		return r.Out, c.failure()
	}
	j.offer(c)
	if r.Err != "" {
		return r.Out, errors.New(r.Err)
	}
	return r.Out, nil
}

func (j *Job[In, Out]) take() (*child, error) {
	select {
	case c := <-j.idle:
		if c.expiry.Stop() {
			return c, nil
		}
		return j.take()
	default:
		return start(j.argument)
	}
}

// offer keeps a child for the next input. There is room, as no child is started while another waits.
func (j *Job[In, Out]) offer(c *child) {
	c.expiry = time.AfterFunc(maxIdle, c.stop)
	j.idle <- c
}

type child struct {
	cmd     *exec.Cmd
	stdin   io.Closer
	send    *gob.Encoder
	receive *gob.Decoder
	expiry  *time.Timer
}

func start(argument string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, argument)
	// One thread works and the other watches it.
	cmd.Env = []string{"GOMAXPROCS=2"}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{cmd: cmd, stdin: stdin, send: gob.NewEncoder(stdin), receive: gob.NewDecoder(stdout)}, cmd.Start()
}

func (c *child) stop() {
	_ = c.stdin.Close()
	_ = c.cmd.Wait() // ProcessState tells how it ended
}

// failure says why the child gave no answer.
func (c *child) failure() error {
	c.stop()
	switch c.cmd.ProcessState.ExitCode() {
	case exitMemory:
		return fmt.Errorf("it needs more than %d MiB of memory", MaxMemory>>20)
	case exitTime:
		return fmt.Errorf("it runs for more than %.0f seconds", MaxTime.Seconds())
	case 2: // Go's own, as for an allocation that the system refuses
		return errors.New("it needs too much memory, or crashes")
	}
	return fmt.Errorf("%w: %s", ErrNoChild, c.cmd.ProcessState)
}
