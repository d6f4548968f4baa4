package block

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// ints is a vector of 64-bit integers, in frame-of-reference bit packing. Element i is
//
//	base + step*i + scale*packed[i]
//
// modulo 2^64, where packed holds width bits for each. A constant or evenly
// spaced vector takes no bits at all.
type ints struct {
	packed            []byte
	width             uint
	mask              uint64
	base, step, scale uint64
}

const (
	// maxPackedWidth is the most bits that an eight-byte load holds at any bit offset. A vector that
	// needs more takes all 64.
	maxPackedWidth = 56

	intsExtended = 0x10 // a step and a scale follow the base
)

// read opens a vector of n elements. If it is malformed, r.bad is set and v stays safe to use.
func (v *ints) read(r *reader, n int) {
	// A point read opens about twenty vectors, so the common header, with only a base, is decoded
	// inline. The page's padding makes an eight-byte load safe at any offset.
	page, at := r.page, r.head
	width, sizes := uint(page[at]), uint(page[at+1])
	if sizes > 8 || at+2+int(sizes) > r.headEnd {
		r.head = min(at+2, r.headEnd)
		r.bad = r.bad || at+2 > r.headEnd || sizes&intsExtended == 0
		v.base = r.zigzag(byte(sizes) & 0xF)
		more := r.byte()
		v.step = r.zigzag(more & 0xF)
		v.scale = r.zigzag(more >> 4)
	} else {
		z := binary.LittleEndian.Uint64(page[at+2:at+10]) & (1<<(8*sizes) - 1)
		v.base = z>>1 ^ -(z & 1)
		v.step = 0
		v.scale = 1
		r.head = at + 2 + int(sizes)
	}
	size := int((uint(n)*width + 7) / 8)
	badWidth := width > maxPackedWidth && width != 64
	if badWidth || size > len(page)-padding-r.data {
		r.bad = true
		width = 0
		size = 0
	}
	v.packed = page[r.data:]
	v.width = width
	v.mask = 1<<width - 1
	r.data += size
}

func (v *ints) at(i int) uint64 {
	bit := uint(i) * v.width
	return v.base + v.step*uint64(i) + v.scale*(binary.LittleEndian.Uint64(v.packed[bit>>3:bit>>3+8])>>(bit&7)&v.mask)
}

func (v *ints) constant() bool { return v.width == 0 && v.step == 0 }

// nearby is how many elements around its interpolated guess a search tries.
const nearby = 8

// search returns the first index in [lo, hi) whose element is at least x, or hi.
func (v *ints) search(x uint64, lo, hi int) int {
	if lo >= hi {
		return lo
	}
	// Keys are mostly hash tokens or times, and so evenly spread. One step of interpolation search
	// usually leaves a few neighbours, which lie in one CPU cache line.
	if n := hi - lo; n > 4*nearby {
		first := v.at(lo)
		last := v.at(hi - 1)
		if x <= first {
			return lo
		}
		if x > last {
			return hi
		}
		guess := lo + int(float64(int64((x-first)>>1))/float64(int64((last-first)>>1|1))*float64(n-1))
		from := min(max(guess-nearby/2, lo), hi-1-nearby)
		switch {
		case v.at(from) >= x:
			hi = from + 1
		case v.at(from+nearby) < x:
			lo = from + nearby
		default:
			lo, hi = from+1, from+nearby+1
		}
	}
	// Branch-free binary search, since the CPU cannot predict these comparisons.
	for n := hi - lo; n > 1; {
		half := n >> 1
		_, less := bits.Sub64(v.at(lo+half-1), x, 0)
		lo += half & -int(less)
		n -= half
	}
	if v.at(lo) < x {
		lo++
	}
	return lo
}

// word is what an ints vector can be decoded into.
type word interface {
	~uint64 | ~int64 | ~uint8
}

// unpack sets dst to the elements from, from+dir, from+2*dir and so on.
func unpack[W word](dst []W, v *ints, from, dir int) {
	switch {
	case len(dst) == 1:
		dst[0] = W(v.at(from))
	case v.constant():
		fill(dst, W(v.base))
	case dir > 0:
		unpackForward(dst, v, from)
	default:
		unpackForward(dst, v, from-len(dst)+1)
		slices.Reverse(dst)
	}
}

func fill[W word](dst []W, value W) {
	if value == 0 {
		clear(dst)
		return
	}
	n := min(len(dst), 16)
	for i := range dst[:n] {
		dst[i] = value
	}
	for n < len(dst) {
		n += copy(dst[n:], dst[:n])
	}
}

func unpackForward[W word](dst []W, v *ints, from int) {
	packed := v.packed
	width := v.width
	mask := v.mask
	scale := v.scale
	bit := uint(from) * width
	base := v.base + v.step*uint64(from)
	step := v.step
	// One load holds four narrow elements.
	for ; width <= maxPackedWidth/4 && len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
		four := binary.LittleEndian.Uint64(packed[bit>>3:bit>>3+8]) >> (bit & 7)
		dst[0] = W(base + scale*(four&mask))
		base, four = base+step, four>>(width&63)
		dst[1] = W(base + scale*(four&mask))
		base, four = base+step, four>>(width&63)
		dst[2] = W(base + scale*(four&mask))
		base, four = base+step, four>>(width&63)
		dst[3] = W(base + scale*(four&mask))
		base += step
	}
	for i := range dst {
		dst[i] = W(base + scale*(binary.LittleEndian.Uint64(packed[bit>>3:bit>>3+8])>>(bit&7)&mask))
		bit, base = bit+width, base+step
	}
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
