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

// chooseFrame returns the narrowest frame that it finds. It tries the minimum as base, then a
// line from the first value to the last, and then dividing by the common divisor.
func chooseFrame[W word](values []W) frame {
	if len(values) == 0 {
		return frame{scale: 1}
	}
	f := fit(values, 0)
	if f.width == 0 {
		return f
	}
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
	start, size := len(dst), (len(values)*f.width+7)/8
	dst = slices.Grow(dst, size+8)
	out := dst[start : start+size+8]
	var pending uint64
	var filled, at uint
	line, width := f.base, uint(f.width)
	for _, v := range values {
		pending |= ((uint64(v) - line) >> shift * inverse) << (filled & 7)
		binary.LittleEndian.PutUint64(out[at:at+8], pending)
		filled += width
		at += filled >> 3
		pending >>= filled &^ 7
		filled &= 7
		line += f.step
	}
	return dst[:start+size]
}
