package simd

import (
	"testing"
	"unsafe"
)

// fence is memory between two guard pages, on systems that have them.
type fence struct {
	memory  []byte
	atStart bool // whether a copy touches the page before it, or the one after
}

func newFence(t testing.TB) *fence {
	return &fence{memory: guardedMemory(t, fullTableSize)}
}

// copyOf returns a copy of b with no spare capacity. It is valid until the next one.
func (f *fence) copyOf(b []byte) []byte {
	start := len(f.memory) - len(b)
	if f.atStart {
		start = 0
	}
	end := start + copy(f.memory[start:], b)
	return f.memory[start:end:end]
}

func (f *fence) copyOfWords(words []uint64) []uint64 {
	if len(words) == 0 {
		return nil
	}
	b := f.copyOf(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words)))
	return unsafe.Slice((*uint64)(unsafe.Pointer(&b[0])), len(words))
}
