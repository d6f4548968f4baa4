//go:build !unix

package simd

import "testing"

// guardedMemory has no guard pages here, so the tests check only results.
func guardedMemory(_ testing.TB, size int) []byte {
	return make([]byte, size)
}
