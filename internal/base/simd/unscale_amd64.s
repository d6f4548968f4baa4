//go:build !purego

#include "textflag.h"

// AVX2 cannot convert an int64 to a double. But each half of it can be placed in the mantissa of a
// large constant. Taking the constants away is exact, and so adding the halves rounds only once.
DATA magic<>+0(SB)/8, $0x4330000000000000  // 2^52, for the low half
DATA magic<>+8(SB)/8, $0x4530000080000000  // 2^84 + 2^63, for the high half, whose sign it flips
DATA magic<>+16(SB)/8, $0x4530000080100000 // their sum
GLOBL magic<>(SB), RODATA|NOPTR, $24

// func unscaleAVX2(words []uint64, power, reciprocal float64)
TEXT ·unscaleAVX2(SB), NOSPLIT, $0-40
	MOVQ         words_base+0(FP), DI
	MOVQ         words_len+8(FP), CX
	VBROADCASTSD power+24(FP), Y3
	VBROADCASTSD reciprocal+32(FP), Y4
	VPBROADCASTQ magic<>+0(SB), Y5
	VPBROADCASTQ magic<>+8(SB), Y6
	VPBROADCASTQ magic<>+16(SB), Y7

four:
	VMOVDQU      (DI), Y0
	VPBLENDD     $0x55, Y0, Y5, Y1
	VPSRLQ       $32, Y0, Y0
	VPXOR        Y6, Y0, Y0
	VSUBPD       Y7, Y0, Y0
	VADDPD       Y1, Y0, Y0        // x = float64(word)
	VMULPD       Y4, Y0, Y1        // estimate = x * reciprocal
	VFNMADD231PD Y3, Y1, Y0        // remainder = x - estimate*power
	VFMADD231PD  Y4, Y0, Y1        // estimate + remainder*reciprocal
	VMOVDQU      Y1, (DI)
	ADDQ         $32, DI
	SUBQ         $4, CX
	JNZ          four
	VZEROUPPER
	RET
