package block

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// word is what an ints vector can be made from.
type word interface {
	~uint64 | ~int64 | ~uint8
}

// frame is the parameters of an ints vector: its frame of reference and bit width.
type frame struct {
	base, step, scale uint64
	width             int
}

// fit returns the frame with the given step and a scale of one.
func fit[W word](values []W, step uint64) frame {
	// Distances from the first value are signed, so values that straddle the
	// sign bit or zero are close either way.
	var lo, hi int64
	line := uint64(values[0])
	for _, v := range values {
		d := int64(uint64(v) - line)
		lo = min(lo, d)
		hi = max(hi, d)
		line += step
	}
	return frame{base: uint64(values[0]) + uint64(lo), step: step, scale: 1, width: bits.Len64(uint64(hi - lo))}
}

// divisor returns the greatest common divisor of the values' distances from base.
func divisor[W word](values []W, base uint64) uint64 {
	var g uint64
	for _, v := range values {
		for d := uint64(v) - base; d != 0; {
			if g != 0 {
				d %= g
			}
			if d != 0 {
				g, d = d, g
			}
		}
		if g == 1 {
			break
		}
	}
	return g
}

// allEqual reports whether there is only one value, as there is in most of a block's vectors.
func allEqual[W word](values []W) bool {
	first := values[0]
	for ; len(values) >= 8; values = values[8:] {
		v := (*[8]W)(values)
		if v[0]^first|(v[1]^first)|(v[2]^first)|(v[3]^first)|(v[4]^first)|(v[5]^first)|(v[6]^first)|(v[7]^first) != 0 {
			return false
		}
	}
	return !slices.ContainsFunc(values, func(v W) bool { return v != first })
}

// chooseFrame returns the narrowest frame that it finds. It tries the minimum as base, then a
// line from the first value to the last, and then dividing by the common divisor.
func chooseFrame[W word](values []W) frame {
	if len(values) == 0 {
		return frame{scale: 1}
	}
	if allEqual(values) {
		return frame{base: uint64(values[0]), scale: 1}
	}
	f := fit(values, 0)
	n := int64(len(values))
	scale := divisor(values, f.base)
	rise := int64(uint64(values[n-1]) - uint64(values[0]))
	// A line can help only if the rise spans most of the values' range.
	trending := bits.Len64(uint64(max(rise, -rise))) >= f.width-1
	if n > 2 && f.width < 63 && trending {
		units := rise / int64(scale)
		if units < 0 {
			units -= n - 1
		}
		// The mean step, rounded to a multiple of scale.
		step := (units + (n-1)/2) / (n - 1) * int64(scale)
		if sloped := fit(values, uint64(step)); sloped.width < f.width {
			f = sloped
		}
	}
	if scale > 1 && f.width > 0 {
		var top uint64
		for i, v := range values {
			top = max(top, uint64(v)-f.base-f.step*uint64(i))
		}
		f.scale = scale
		f.width = bits.Len64(top / scale)
	}
	if f.width > maxPackedWidth {
		f.width = 64
	}
	return f
}

// putInts writes values as an ints vector.
func putInts[W word](w *writer, values []W) {
	f := chooseFrame(values)
	at := len(w.head)
	w.head = append(w.head, byte(f.width), 0)
	size := w.zigzag(f.base)
	w.head[at+1] = size
	if f.step != 0 || f.scale != 1 {
		w.head[at+1] |= intsExtended
		at = len(w.head)
		w.head = append(w.head, 0)
		size = w.zigzag(f.step)
		size |= w.zigzag(f.scale) << 4
		w.head[at] = size
	}
	if f.width > 0 {
		w.data = pack(w.data, values, f)
	}
}

// pack appends the bit-packed residuals of values in frame f.
func pack[W word](dst []byte, values []W, f frame) []byte {
	// Every residual is a multiple of the scale, so it can be divided without a division: shift out
	// the power of two, and multiply by the odd part's inverse modulo 2^64. Five steps of Newton's
	// iteration find that inverse.
	shift := uint(bits.TrailingZeros64(f.scale)) & 63
	odd := f.scale >> shift
	inverse := odd
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	end := len(dst) + (len(values)*f.width+7)/8
	// The residuals are found apart from their packing, so that each loop fits in the CPU's registers.
	var room [64]uint64 // whose bits fill whole words at any width
	line := f.base
	for chunk := range slices.Chunk(values, len(room)) {
		residuals := room[:len(chunk)]
		for i, v := range chunk {
			residuals[i] = (uint64(v) - line) >> shift * inverse
			line += f.step
		}
		dst = appendBits(dst, residuals, uint(f.width))
	}
	return dst[:end]
}

// appendBits appends numbers of a width from 1 to 64 bits, and pads them with zeros to whole words.
func appendBits(dst []byte, numbers []uint64, width uint) []byte {
	var pending uint64
	var filled uint // bits of pending, fewer than 64
	for _, n := range numbers {
		pending |= n << (filled & 63)
		filled += width
		if filled >= 64 {
			dst = binary.LittleEndian.AppendUint64(dst, pending)
			filled -= 64
			pending = n >> (width - filled)
		}
	}
	if filled > 0 {
		dst = binary.LittleEndian.AppendUint64(dst, pending)
	}
	return dst
}
