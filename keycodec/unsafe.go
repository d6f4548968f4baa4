package keycodec

import "unsafe"

// A Value keeps its bytes in a string header, which is a word smaller than a
// slice's. That makes it four words, the most that the compiler holds in
// registers; at five, a scan takes about twice as long. The string is never
// handed out as one, so it is safe for its bytes to be a buffer that is later reused.
//
// This is the module's only use of package unsafe.

// bytesToString returns a string that shares b's memory.
func bytesToString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// stringToBytes returns the bytes that bytesToString was given, with no room to append.
func stringToBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
