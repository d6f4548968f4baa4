package keycodec

import "unsafe"

// A Value keeps its bytes in a string header, which is a word smaller than a
// slice's. That makes it four words, the most that the compiler holds in
// registers; at five, a scan takes about twice as long. The string is never
// handed out as one, so its bytes may be lent and may change.
//
// This is the module's only use of package unsafe.

// hold returns a string of b's own memory.
func hold(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// release returns the bytes that hold was given, with no room to append.
func release(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
