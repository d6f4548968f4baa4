//go:build !linux && !darwin

package memory

// On these systems chunks come from the Go heap.

func allocChunk(bool) []byte { return make([]byte, ChunkSize) }

func freeChunk([]byte) {}
