package crashfs

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
)

// Kind is a method of env.FS or env.File.
type Kind uint8

// The kinds of call.
const (
	Create Kind = iota
	Open
	Remove
	Rename
	Link
	MkdirAll
	List
	SyncDir
	SyncFile
	Lock
	OpenFolder
	Edit
	Read
	Write
	Size
	Allocate
	Truncate
	Sync
	SyncForeign
	Close
	kinds
)

var kindNames = [kinds]string{
	"create", "open", "remove", "rename", "link", "mkdir", "list", "syncdir", "syncfile",
	"lock", "openfolder", "edit", "read", "write", "size", "allocate", "truncate", "sync", "syncforeign", "close",
}

func (k Kind) String() string { return kindNames[k] }

// Mutates reports whether such a call is a writer's, and so can change what a crash leaves.
// A SyncForeign only hastens what the disk might have done by itself.
func (k Kind) Mutates() bool {
	switch k {
	case Open, OpenFolder, Edit, List, Read, Size, SyncForeign, Close:
		return false
	}
	return true
}

// Op is a call that is about to be made.
type Op struct {
	Kind   Kind
	Name   string // a clean path; for an open file, the one it was opened by
	To     string // of a Rename or Link
	Offset int64  // of a Read or Write
	Bytes  int64  // the length of a Read or Write; the size of an Allocate or Truncate
}

func (o Op) String() string {
	switch o.Kind {
	case Rename, Link:
		return fmt.Sprintf("%v %s to %s", o.Kind, o.Name, o.To)
	case Read, Write:
		return fmt.Sprintf("%v %s: %d bytes at %d", o.Kind, o.Name, o.Bytes, o.Offset)
	case Allocate, Truncate:
		return fmt.Sprintf("%v %s: %d bytes", o.Kind, o.Name, o.Bytes)
	}
	return fmt.Sprintf("%v %s", o.Kind, o.Name)
}

// Hook runs before each call, on the caller's goroutine and under no lock, so it
// may block or use the FS. If it returns an error, the call fails with it and
// does nothing, except that:
//   - a Sync or SyncFile drops the file's unsynced bytes: reads still show them,
//     but no later Sync or crash puts them on the disk unless their sector is
//     written again;
//   - a Write that gets a ShortWrite writes that many bytes;
//   - a Close closes.
type Hook func(Op) error

// ErrInjected is the error of FailOnce, FailFrom and ShortWrite.
var ErrInjected = errors.New("injected I/O error")

// ShortWrite is an error that lets a Write store this many bytes before it fails.
type ShortWrite int

func (s ShortWrite) Error() string { return fmt.Sprintf("%v after %d bytes", ErrInjected, int(s)) }

// Unwrap returns ErrInjected.
func (ShortWrite) Unwrap() error { return ErrInjected }

// FailOnce returns a Hook that fails the nth call it sees, counting from 1, of
// the given kinds, or of any kind if none is given.
func FailOnce(n int, of ...Kind) Hook {
	return failWhen(of, func(call int64) bool { return call == int64(n) })
}

// FailFrom is like FailOnce, but also fails every later call of those kinds.
func FailFrom(n int, of ...Kind) Hook {
	return failWhen(of, func(call int64) bool { return call >= int64(n) })
}

func failWhen(of []Kind, due func(call int64) bool) Hook {
	var calls atomic.Int64
	return func(op Op) error {
		if op.Kind.among(of) && due(calls.Add(1)) {
			return ErrInjected
		}
		return nil
	}
}

func (k Kind) among(of []Kind) bool { return len(of) == 0 || slices.Contains(of, k) }

// SetHook replaces the hook. Nil removes it.
func (c *FS) SetHook(h Hook) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hook = h
}

// Count returns how many calls of the given kinds, or of any kind if none is
// given, have begun.
func (c *FS) Count(of ...Kind) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	total := 0
	for k := range kinds {
		if k.among(of) {
			total += c.calls[k]
		}
	}
	return total
}

// Bytes returns the sum of Op.Bytes over the calls of one kind.
func (c *FS) Bytes(of Kind) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes[of]
}

// do runs call under mu unless the hook fails it.
func (c *FS) do(op Op, call func() error) error {
	return c.doWithFault(op, func(injected error) error {
		if injected != nil {
			return injected
		}
		return call()
	})
}

// doWithFault counts op, asks the hook, runs call under mu with the hook's answer,
// and names the file in its error.
func (c *FS) doWithFault(op Op, call func(injected error) error) error {
	c.mu.Lock()
	c.calls[op.Kind]++
	c.bytes[op.Kind] += op.Bytes
	var injected error
	if hook := c.hook; hook != nil {
		c.mu.Unlock()
		injected = hook(op)
		c.mu.Lock()
	}
	defer c.mu.Unlock()
	if err := call(injected); err != nil {
		return &fs.PathError{Op: op.Kind.String(), Path: op.Name, Err: err}
	}
	return nil
}
