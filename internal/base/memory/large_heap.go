//go:build !linux

package memory

func obtainLarge(n int) []byte { return make([]byte, n) }

func surrenderLarge([]byte) {}
