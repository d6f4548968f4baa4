//go:build !linux

package memory

func allocLarge(n int) []byte { return make([]byte, n) }

func freeLarge([]byte) {}
