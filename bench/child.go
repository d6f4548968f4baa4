package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/ringstone/ringstone/bench/internal/workload"
)

// jobVariable, in the environment, makes this program a child that does one job. It reads requests from its
// standard input and answers each with a number.
const jobVariable = "RINGSTONE_BENCH_JOB"

// A child is one engine's process. It is stopped except while it serves a request, so that it takes no
// processor from another engine and gets no free time for compaction.
type child struct {
	engine   string
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func startChild(ctx context.Context, job workload.Job, env []string) (*child, error) {
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.CommandContext(ctx, self)
	process.Env = append(append(os.Environ(), env...), jobVariable+"="+string(encoded))
	process.Stderr = os.Stderr
	// If this program is killed, the kernel hangs up on a stopped child that has a group of its own.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{engine: job.Engine, process: process, requests: requests, replies: json.NewDecoder(replies)}, process.Start()
}

// ask lets the child run for one request.
func (c *child) ask(r workload.Request) (value float64, err error) {
	if err := c.process.Process.Signal(syscall.SIGCONT); err != nil {
		return 0, fmt.Errorf("resume %s: %w", c.engine, err)
	}
	if err := json.NewEncoder(c.requests).Encode(r); err != nil {
		return 0, fmt.Errorf("ask %s: %w", c.engine, err)
	}
	if err := c.replies.Decode(&value); err != nil {
		return 0, fmt.Errorf("%s gave no answer: %w", c.engine, err)
	}
	return value, c.process.Process.Signal(syscall.SIGSTOP)
}

// finish lets the child close its database and exit.
func (c *child) finish() error {
	if err := errors.Join(c.requests.Close(), c.process.Process.Signal(syscall.SIGCONT), c.process.Wait()); err != nil {
		return fmt.Errorf("%s: %w", c.engine, err)
	}
	return nil
}

// serve is the child's side.
func serve(encoded string) (err error) {
	var job workload.Job
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		return err
	}
	engine, err := engineNamed(job.Engine)
	if err != nil {
		return err
	}
	worker, err := workload.Start(engine, job)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, worker.Close()) }()
	requests := json.NewDecoder(os.Stdin)
	replies := json.NewEncoder(os.Stdout)
	for requests.More() {
		var r workload.Request
		if err := requests.Decode(&r); err != nil {
			return err
		}
		value, err := worker.Do(r)
		if err != nil {
			return fmt.Errorf("%s on %s/%s: %w", job.Engine, job.Set, r.Metric, err)
		}
		if err := replies.Encode(value); err != nil {
			return err
		}
	}
	return nil
}
