package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"github.com/ringstone/ringstone/cmd/internal/cli"
)

// restoreTerminalOnSignal makes the signals that end the process first put the terminal back
// as it is now. The function that it returns undoes that.
func restoreTerminalOnSignal() (stop func(), _ error) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return nil, fmt.Errorf("cannot read the terminal's mode: %w", err)
	}
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		for s := range signals {
			_ = term.Restore(fd, state) // after a hangup there may be no terminal
			exitWithSignal(s)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}, nil
}

// exitWithSignal ends the process as s would have, so that its parent sees the cause.
func exitWithSignal(s os.Signal) {
	signal.Reset(s)
	self, err := os.FindProcess(os.Getpid())
	if err != nil || self.Signal(s) != nil {
		os.Exit(cli.Failed)
	}
}

// interruptibleEditor aborts a prompt on an interrupt. Where a terminal is dumb or too narrow
// the editor leaves it in line mode, and so Ctrl-C comes as a signal and not as a key.
type interruptibleEditor struct {
	lineEditor
	interrupts chan os.Signal
	// reading delivers the line of a Prompt that has not been answered, or is nil. A read of
	// the terminal cannot be called off, so after an interrupt it serves the next prompt.
	reading chan typedLine
	// history waits for the editor's next Prompt, since one that is under way has its history locked.
	history []string
}

type typedLine struct {
	text string
	err  error
}

// newInterruptibleEditor catches interrupts until stop is called, so none ends the shell.
func newInterruptibleEditor(editor lineEditor) *interruptibleEditor {
	e := &interruptibleEditor{lineEditor: editor, interrupts: make(chan os.Signal, 1)}
	signal.Notify(e.interrupts, os.Interrupt)
	return e
}

func (e *interruptibleEditor) stop() { signal.Stop(e.interrupts) }

func (e *interruptibleEditor) AppendHistory(entry string) { e.history = append(e.history, entry) }

func (e *interruptibleEditor) Prompt(prompt string) (string, error) {
	if e.takeInterrupt() {
		return "", liner.ErrPromptAborted
	}
	if e.reading == nil {
		for _, entry := range e.history {
			e.lineEditor.AppendHistory(entry)
		}
		e.history = nil
		reading := make(chan typedLine, 1)
		e.reading = reading
		go func() {
			text, err := e.lineEditor.Prompt(prompt)
			reading <- typedLine{text: text, err: err}
		}()
	} else {
		fmt.Print(prompt)
	}
	select {
	case line := <-e.reading:
		if !e.takeInterrupt() {
			e.reading = nil
			return line.text, line.err
		}
		// A line that arrived just after the signal must not finish the statement that was cancelled.
		e.reading <- line
	case <-e.interrupts:
	}
	fmt.Println()
	return "", liner.ErrPromptAborted
}

// takeInterrupt reports whether the process has had an interrupt that was not yet taken.
func (e *interruptibleEditor) takeInterrupt() bool {
	// Stop waits until the signals received so far have reached their channels.
	barrier := make(chan os.Signal, 1)
	signal.Notify(barrier, os.Interrupt)
	signal.Stop(barrier)
	select {
	case <-e.interrupts:
		return true
	default:
		return false
	}
}
