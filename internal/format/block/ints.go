package block

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/ringstone/ringstone/internal/base/simd"
)

// ints is the header of a vector of 64-bit integers, in frame-of-reference bit packing. Element i is
//
//	base + step*i + scale*packed[i]
//
// modulo 2^64, where packed holds width bits for each. A constant or evenly
// spaced vector takes no bits at all.
type ints struct {
	base, step, scale uint64
	offset            uint32 // of packed, in the page
	width             uint8
}

const (
	// maxPackedWidth is the most bits that an eight-byte load holds at any bit offset. A vector that
	// needs more takes all 64.
	maxPackedWidth = 56

	intsExtended = 0x10 // a step and a scale follow the base
)

// lowBits[n] has the low n bits set. It has an entry for every uint8, so indexing needs no check.
var lowBits = func() (masks [256]uint64) {
	for n := range masks {
		masks[n] = 1<<n - 1
	}
	return masks
}()

// read parses the header of a vector of n elements. If it is malformed, r.bad is set and v stays
// safe to use.
func (v *ints) read(r *reader, n int) {
	// A block has about twenty vectors, so the common header, with only a base, is decoded inline.
	// The page's padding makes an eight-byte load safe at any offset.
	page, at := r.page, r.head
	width, sizes := page[at], page[at+1]
	if sizes > 8 || at+2+int(sizes) > r.headEnd {
		r.head = min(at+2, r.headEnd)
		r.bad = r.bad || at+2 > r.headEnd || sizes&intsExtended == 0
		v.base = r.zigzag(sizes & 0xF)
		more := r.byte()
		v.step = r.zigzag(more & 0xF)
		v.scale = r.zigzag(more >> 4)
	} else {
		z := binary.LittleEndian.Uint64(page[at+2:at+10]) & lowBits[8*sizes]
		v.base = z>>1 ^ -(z & 1)
		v.step = 0
		v.scale = 1
		r.head = at + 2 + int(sizes)
	}
	size := (n*int(width) + 7) / 8
	badWidth := width > maxPackedWidth && width != 64
	if badWidth || size > len(page)-padding-r.data {
		r.bad = true
		width = 0
		size = 0
	}
	v.width = width
	v.offset = uint32(r.data)
	if width == 0 {
		v.offset = 0 // at loads from here in vain, so let it be a CPU cache line that is loaded anyway
	}
	r.data += size
}

// at returns element i.
func (v *ints) at(page []byte, i int) uint64 {
	bit := uint(i) * uint(v.width)
	start := uint(v.offset) + bit>>3
	return v.base + v.step*uint64(i) + v.scale*(binary.LittleEndian.Uint64(page[start:start+8:start+8])>>(bit&7)&lowBits[v.width])
}

// place returns the offset in the page of element i.
func (v *ints) place(i int) uint32 { return v.offset + uint32(i)*uint32(v.width)>>3 }

func (v *ints) constant() bool { return v.width == 0 && v.step == 0 }

func (v *ints) allZero() bool { return v.constant() && v.base == 0 }

func (v *ints) packed(page []byte) simd.Packed {
	return simd.Packed{Data: page[v.offset:], Width: uint(v.width), Base: v.base, Step: v.step, Scale: v.scale}
}

// unpack sets dst to the elements from, from+dir, from+2*dir and so on.
func (v *ints) unpack(dst []uint64, page []byte, from, dir int) {
	packed := v.packed(page)
	if dir > 0 {
		simd.Unpack(dst, &packed, from)
		return
	}
	simd.Unpack(dst, &packed, from-len(dst)+1)
	slices.Reverse(dst)
}

// unpackSigned is unpack for signed elements.
func (v *ints) unpackSigned(dst []int64, page []byte, from, dir int) {
	if v.allZero() {
		clear(dst)
		return
	}
	packed := v.packed(page)
	if dir > 0 {
		simd.UnpackSigned(dst, &packed, from)
		return
	}
	simd.UnpackSigned(dst, &packed, from-len(dst)+1)
	slices.Reverse(dst)
}

// search returns the first index in [lo, hi) whose element is at least x, or hi. It gallops from
// guess, which must be in that range, so it takes time logarithmic in the error of the guess.
func (v *ints) search(page []byte, x uint64, lo, hi, guess int) int {
	for stride := 1; lo < hi; stride *= 2 {
		if v.at(page, guess) < x {
			lo = guess + 1
			guess += stride
		} else {
			hi = guess
			guess -= stride
		}
		if guess < lo || guess >= hi {
			break
		}
	}
	for lo < hi {
		middle := int(uint(lo+hi) >> 1)
		if v.at(page, middle) < x {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	return lo
}

// find returns an index in [lo, hi) whose element is x, if there is one. The elements must be sorted.
// It is search for a guess that is nearly right.
func (v *ints) find(page []byte, x uint64, lo, hi, guess int) (int, bool) {
	const maxSteps = 6
	for range maxSteps {
		switch element := v.at(page, guess); {
		case element == x:
			return guess, true
		case element < x:
			guess++
			lo = guess
		default:
			hi = guess
			guess--
		}
		if lo >= hi {
			return 0, false
		}
	}
	i := v.search(page, x, lo, hi, guess)
	return i, i < hi && v.at(page, i) == x
}

// floor returns a number that none of n elements is below as an int64, or the least int64 if the
// frame is too wide to tell.
func (v *ints) floor(n int) int64 {
	base, step := int64(v.base), int64(v.step)
	const limit = 1 << 60
	narrow := int(v.width)+bits.Len64(v.scale) <= 60 && -limit/MaxRows < step && step < limit/MaxRows
	if !narrow || base < -limit || base > limit {
		return math.MinInt64
	}
	return base + min(step*int64(n-1), 0)
}

// interpolate guesses the index of x among n sorted numbers that run from first to last. Keys are
// mostly hash tokens or times, and so evenly spread, which makes the guess right within a few.
func interpolate(x, first, last uint64, n int) int {
	if x <= first {
		return 0
	}
	if x >= last {
		return n - 1
	}
	// Halved, the distances are positive as signed numbers, which convert in one instruction.
	fraction := float64(int64((x-first)>>1)) / float64(int64((last-first)>>1|1))
	return int(fraction*float64(n-1) + 0.5)
}

// smallInts is ints for elements that fit a byte, such as flags. Its arithmetic is modulo 2^8,
// which makes the header a quarter of the size.
type smallInts struct {
	offset                   uint32
	base, step, scale, width uint8
}

func (v *smallInts) read(r *reader, n int) {
	var wide ints
	wide.read(r, n)
	*v = smallInts{offset: wide.offset, base: uint8(wide.base), step: uint8(wide.step), scale: uint8(wide.scale), width: wide.width}
}

func (v *smallInts) at(page []byte, i int) uint8 {
	if v.constant() {
		return v.base
	}
	return v.decode(page, i)
}

func (v *smallInts) decode(page []byte, i int) uint8 {
	bit := uint(i) * uint(v.width)
	start := uint(v.offset) + bit>>3
	return v.base + v.step*uint8(i) + v.scale*uint8(binary.LittleEndian.Uint64(page[start:start+8:start+8])>>(bit&7)&lowBits[v.width])
}

// bounds returns bits that are set in every element, and bits outside which none has any. They are
// judged from the frame alone.
func (v *smallInts) bounds() (all, some uint8) {
	const maxWidth = 3
	if v.step != 0 || v.width > maxWidth {
		return 0, math.MaxUint8
	}
	all = math.MaxUint8
	for residual := range uint8(1) << v.width {
		all &= v.base + v.scale*residual
		some |= v.base + v.scale*residual
	}
	return all, some
}

func (v *smallInts) constant() bool { return v.width == 0 && v.step == 0 }

// always reports whether every element is x.
func (v *smallInts) always(x uint8) bool { return v.constant() && v.base == x }

// widened returns a vector whose elements equal those of v in their low byte.
func (v *smallInts) widened() ints {
	return ints{base: uint64(v.base), step: uint64(v.step), scale: uint64(v.scale), offset: v.offset, width: v.width}
}

// unpackSmall is ints.unpack for a vector of small integers.
func unpackSmall[B ~uint8](dst []B, v *smallInts, p *page, from, dir int) {
	if v.constant() {
		fill(dst, B(v.base))
		return
	}
	wide := v.widened()
	numbers := p.numbers[:len(dst)]
	wide.unpack(numbers, p.data, from, dir)
	for i, n := range numbers {
		dst[i] = B(n)
	}
}

func fill[B ~uint8](dst []B, value B) {
	eight := [8]B{value, value, value, value, value, value, value, value}
	for ; len(dst) >= len(eight); dst = dst[len(eight):] {
		*(*[8]B)(dst) = eight
	}
	for i := range dst {
		dst[i] = value
	}
}
