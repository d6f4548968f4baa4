package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ringstone/ringstone/bench/maintenance/internal/trial"
)

// taskVariable holds a task, as JSON, in the environment of a child process.
const taskVariable = "RINGSTONE_MAINTENANCE_TASK"

type task struct {
	Line, Dir string
	Engine    int
	Scale     float64
	Kill      bool
}

// A job is one engine on one line, and its outcome.
type job struct {
	line    *line
	engine  int
	figures []float64
	err     error
}

// findPrograms finds this program, and builds it without the peers, in dir, if a line needs that.
func (o *options) findPrograms(ctx context.Context, dir string) (err error) {
	o.self, err = os.Executable()
	o.lean = o.self
	if err != nil || len(engines) == 1 || !slices.ContainsFunc(o.lines, func(l line) bool { return l.lean }) {
		return err
	}
	o.lean = filepath.Join(dir, "lean")
	const self = "github.com/ringstone/ringstone/bench/maintenance"
	if out, err := exec.CommandContext(ctx, "go", "build", "-tags", "lean", "-o", o.lean, self).CombinedOutput(); err != nil {
		return fmt.Errorf("build %s without the peers (run it from its module): %w: %s", self, err, out)
	}
	return nil
}

// runAll runs the jobs that can share the machine, and then the others.
func runAll(ctx context.Context, o *options, progress io.Writer) (jobs []*job) {
	for i := range o.lines {
		for e := 0; e < min(o.lines[i].engines, len(engines)) && (e == 0 || o.peers); e++ {
			jobs = append(jobs, &job{line: &o.lines[i], engine: e})
		}
	}
	var printing sync.Mutex
	do := func(j *job) {
		start := time.Now()
		j.figures, j.err = j.run(ctx, o)
		outcome := fmt.Sprintf("%.4g", j.figures)
		if j.err != nil {
			outcome = j.err.Error()
		}
		printing.Lock()
		defer printing.Unlock()
		fmt.Fprintf(progress, "%s, %s, in %.0f s: %s\n", j.line.name, engines[j.engine].Name, time.Since(start).Seconds(), outcome)
	}
	var running sync.WaitGroup
	cores := make(chan struct{}, min(runtime.NumCPU(), 4))
	for _, j := range jobs {
		switch j.line.sharing {
		case mostlyIdle:
			running.Go(func() { do(j) })
		case onePerCore:
			running.Go(func() {
				cores <- struct{}{}
				do(j)
				<-cores
			})
		}
	}
	running.Wait()
	for _, j := range jobs {
		if j.line.sharing == exclusive {
			syscall.Sync() // earlier jobs' pages must not be written on this one's time
			do(j)
		}
	}
	return jobs
}

func (j *job) run(ctx context.Context, o *options) (figures []float64, err error) {
	dir, err := os.MkdirTemp(o.dir, j.line.name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	t := task{Line: j.line.name, Dir: dir, Engine: j.engine, Scale: o.scale, Kill: j.line.kill != nil}
	program := o.self
	if j.line.lean && j.engine == 0 {
		program = o.lean
	}
	if t.Kill {
		var exit *exec.ExitError
		if _, err := t.spawn(ctx, program); !errors.As(err, &exit) || exit.Exited() {
			return nil, errors.Join(errors.New("the process was not killed"), err)
		}
		t.Kill = false
	}
	out, err := t.spawn(ctx, program)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(out, &figures)
	return figures, err
}

func (t task) spawn(ctx context.Context, program string) ([]byte, error) {
	text, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, program)
	child.Env = append(os.Environ(), taskVariable+"="+string(text))
	out, err := child.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

// serve is the child's side of spawn.
func serve(text string) error {
	var t task
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return fmt.Errorf("%s: %w", taskVariable, err)
	}
	i := slices.IndexFunc(lines, func(l line) bool { return l.name == t.Line })
	knownEngine := t.Engine >= 0 && t.Engine < len(engines)
	cannotKill := i >= 0 && t.Kill && lines[i].kill == nil
	if i < 0 || !knownEngine || cannotKill {
		return fmt.Errorf("%s: no such task: %s", taskVariable, text)
	}
	one := &trial.Trial{Engine: engines[t.Engine], Dir: t.Dir, Scale: t.Scale, PeerRuns: peerRuns}
	if t.Kill {
		return lines[i].kill(one)
	}
	figures, err := lines[i].measure(one)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(figures)
}
