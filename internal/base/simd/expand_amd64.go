//go:build !purego

package simd

const (
	// maxBatch is the most codes that one call of the assembly takes. Its stack frame holds them.
	maxBatch = 1024
	// spareEntries is how many entries the assembly may copy after a batch's last.
	spareEntries = 8
)

func expand(dst, table, codes []byte, bounds []uint64) (_ []byte, ok bool) {
	if !useAVX2 || len(bounds) == 0 || len(table) < entrySize {
		return expandGo(dst, table, codes, bounds)
	}
	for len(bounds) > 1 {
		limit := min((cap(dst)-len(dst))/entrySize-spareEntries, maxBatch)
		done, size := expandAVX2(dst, table, codes, bounds, limit)
		if done < 0 {
			return dst, false
		}
		dst = dst[:len(dst)+size]
		if done == 0 {
			// The next string needs more room, is very long, is too near the end of codes, or is malformed.
			one := [2]uint64{bounds[0], bounds[1]}
			dst, ok = expandGo(dst, table, codes, one[:])
			if !ok {
				return dst, false
			}
			bounds[0] = one[0]
			done = 1
		}
		bounds = bounds[done:]
	}
	bounds[0] = uint64(len(dst))
	return dst, true
}

// expandAVX2 decodes a batch: as many strings as it can, with at most limit codes in all. It writes
// size bytes of text after the end of dst, and replaces bounds[:done]. There must be a string. done
// is -1 if a code lies beyond the table.
//
//go:noescape
func expandAVX2(dst, table, codes []byte, bounds []uint64, limit int) (done, size int)
