package simd

import (
	"encoding/binary"
	"unsafe"
)

// Packed is a bit-packed vector. Element i is Base + Step*i + Scale*residual[i] modulo 2^64.
type Packed struct {
	// Data begins at the first residual and extends at least 8 bytes past the last.
	Data []byte
	// Width is the bits in a residual: 0 to 56, or 64. One eight-byte load therefore holds any residual.
	Width             uint
	Base, Step, Scale uint64
}

// Unpack sets dst to the elements from, from+1 and so on, which must exist.
func Unpack(dst []uint64, p *Packed, from int) {
	unpack(dst, p, from)
}

// UnpackSigned is Unpack for int64.
func UnpackSigned(dst []int64, p *Packed, from int) {
	unpack(unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst)), p, from)
}

// maxQuadWidth is the widest residual of which an eight-byte load holds four at any bit offset.
const maxQuadWidth = 14

func unpackGo(dst []uint64, p *Packed, from int) {
	line := p.Base + p.Step*uint64(from)
	if p.Width == 0 {
		fillLine(dst, line, p.Step)
		return
	}
	data, width := p.Data, p.Width
	step, scale := p.Step, p.Scale
	mask := uint64(1)<<width - 1
	bit := uint(from) * width
	for ; width <= maxQuadWidth && len(dst) >= 4; dst = dst[4:] {
		four := bitsAt(data, bit)
		dst[0] = line + scale*(four&mask)
		line, four = line+step, four>>(width&63)
		dst[1] = line + scale*(four&mask)
		line, four = line+step, four>>(width&63)
		dst[2] = line + scale*(four&mask)
		line, four = line+step, four>>(width&63)
		dst[3] = line + scale*(four&mask)
		line += step
		bit += 4 * width
	}
	for i := range dst {
		dst[i] = line + scale*(bitsAt(data, bit)&mask)
		line += step
		bit += width
	}
}

// bitsAt returns at least 57 bits of data from the given one on, and all 64 at the start of a byte.
func bitsAt(data []byte, bit uint) uint64 {
	return binary.LittleEndian.Uint64(data[bit>>3:bit>>3+8]) >> (bit & 7)
}

// fillLine sets dst to first, first+step and so on.
func fillLine(dst []uint64, first, step uint64) {
	if first == 0 && step == 0 {
		clear(dst)
		return
	}
	for ; len(dst) >= 4; dst = dst[4:] {
		dst[0] = first
		dst[1] = first + step
		dst[2] = first + 2*step
		dst[3] = first + 3*step
		first += 4 * step
	}
	for i := range dst {
		dst[i] = first
		first += step
	}
}
