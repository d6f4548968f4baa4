//go:build !linux && !darwin

package memory

func obtain(bool) []byte { return make([]byte, ChunkSize) }

func surrender([]byte) {}
