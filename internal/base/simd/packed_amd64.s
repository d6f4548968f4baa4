//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Elements are decoded in groups of eight, four to a register. A group takes exactly Width bytes,
// so every group has its residuals at the same bit offsets, and one set of shifts serves them all.
//
// A narrow residual, of up to maxQuadWidth bits, comes from an 8-byte load that holds four. A wide
// one comes from a 16-byte load that holds two, and a shuffle moves its bytes to its lane.

#define PACKED BX
#define LEFT   CX // elements not yet decoded
#define WIDTH  DX
#define GROUP  SI // the address of the group
#define PAIR1  R8 // the byte offsets of its elements 2, 4 and 6
#define PAIR2  R9
#define PAIR3  R10
#define SCALE1 R11 // Scale-1
#define LONG   R12 // not zero if Scale or a residual may exceed 32 bits

// Y0 and Y1 hold the group. Y2, Y3, AX and R13 are scratch.
#define SHIFTS0  Y4
#define SHIFTS1  Y5
#define SHUFFLE0 Y6
#define SHUFFLE1 Y7
#define MASK     Y8
#define LINE     Y9  // Base + Step*i for the next four elements
#define STEP4    Y10 // 4*Step
#define SCALE    Y11

DATA lanes<>+0(SB)/8, $0
DATA lanes<>+8(SB)/8, $1
DATA lanes<>+16(SB)/8, $2
DATA lanes<>+24(SB)/8, $3
DATA lanes<>+32(SB)/8, $4
DATA lanes<>+40(SB)/8, $5
DATA lanes<>+48(SB)/8, $6
DATA lanes<>+56(SB)/8, $7
GLOBL lanes<>(SB), RODATA|NOPTR, $64

// A shuffle that fills each word with its lowest byte.
DATA lowByte<>+0(SB)/8, $0
DATA lowByte<>+8(SB)/8, $0x0808080808080808
DATA lowByte<>+16(SB)/8, $0
DATA lowByte<>+24(SB)/8, $0x0808080808080808
GLOBL lowByte<>(SB), RODATA|NOPTR, $32

DATA byteNumbers<>(SB)/8, $0x0706050403020100
GLOBL byteNumbers<>(SB), RODATA|NOPTR, $8

// SPREAD copies a general register to every lane of Y2.
#define SPREAD(r) \
	VMOVQ        r, X2 \
	VPBROADCASTQ X2, Y2

// START_LINE takes the first value in every lane of LINE and the step in every lane of STEP4, and
// gives both their meanings above.
#define START_LINE \
	VPXOR    Y2, Y2, Y2           \
	VPBLENDD $0xCC, STEP4, Y2, Y3 \ // 0, 1, 0 and 1 steps
	VPADDQ   Y3, LINE, LINE       \
	VPADDQ   STEP4, STEP4, STEP4  \
	VPBLENDD $0xF0, STEP4, Y2, Y3 \ // 0, 0, 2 and 2 steps
	VPADDQ   Y3, LINE, LINE       \
	VPADDQ   STEP4, STEP4, STEP4

// SPLIT turns four bit offsets, given in shifts, into a shuffle of bytes and the shifts that
// remain. Y3 holds 7 in every lane.
#define SPLIT(shifts, shuffle) \
	VPSRLQ       $3, shifts, shuffle             \
	VPAND        Y3, shifts, shifts              \
	VPUNPCKLQDQ  shuffle, shuffle, Y2            \ // where each pair's load begins
	VPSUBQ       Y2, shuffle, shuffle            \
	VPSHUFB      lowByte<>(SB), shuffle, shuffle \
	VPBROADCASTQ byteNumbers<>(SB), Y2           \
	VPADDB       Y2, shuffle, shuffle

// START sets the named registers, given PACKED, the first index in AX, and the first value of the
// line in every lane of LINE. It goes on at the label next.
#define START \
	VPBROADCASTQ Packed_Step(PACKED), STEP4   \
	START_LINE                                \
	MOVQ         Packed_Width(PACKED), WIDTH  \
	MOVQ         $-1, R13                     \
	BZHIQ        WIDTH, R13, LONG             \
	SPREAD(LONG)                              \
	VMOVDQA      Y2, MASK                     \
	VPBROADCASTQ Packed_Scale(PACKED), SCALE  \
	MOVQ         Packed_Scale(PACKED), SCALE1 \
	ORQ          SCALE1, LONG                 \
	SHRQ         $32, LONG                    \
	DECQ         SCALE1                       \
	IMULQ        WIDTH, AX                    \
	MOVQ         AX, GROUP                    \
	SHRQ         $3, GROUP                    \
	ADDQ         Packed_Data(PACKED), GROUP   \
	ANDQ         $7, AX                       \ // the bit offset of element 0
	LEAQ         (AX)(WIDTH*4), R13           \ // and of element 4
	MOVQ         R13, PAIR2                   \
	SHRQ         $3, PAIR2                    \
	VPBROADCASTQ Packed_Width(PACKED), Y0     \
	VPMULUDQ     lanes<>(SB), Y0, Y0          \
	SPREAD(AX)                                \
	VPADDQ       Y2, Y0, SHIFTS0              \
	ANDQ         $7, R13                      \
	SPREAD(R13)                               \
	VPADDQ       Y2, Y0, SHIFTS1              \
	CMPQ         WIDTH, $const_maxQuadWidth   \
	JBE          next                         \
	LEAQ         (AX)(WIDTH*2), PAIR1         \
	LEAQ         (PAIR1)(WIDTH*4), PAIR3      \
	SHRQ         $3, PAIR1                    \
	SHRQ         $3, PAIR3                    \
	VPBROADCASTQ lanes<>+56(SB), Y3           \
	SPLIT(SHIFTS0, SHUFFLE0)                  \
	SPLIT(SHIFTS1, SHUFFLE1)                  \
	JMP          next

// MULTIPLY multiplies y by Scale modulo 2^64, from three products of 32-bit halves.
#define MULTIPLY(y) \
	VPBROADCASTD Packed_Scale+4(PACKED), Y2 \
	VPMULUDQ     y, Y2, Y2                  \
	VPSRLQ       $32, y, Y3                 \
	VPMULUDQ     SCALE, Y3, Y3              \
	VPADDQ       Y3, Y2, Y2                 \
	VPSLLQ       $32, Y2, Y2                \
	VPMULUDQ     SCALE, y, y                \
	VPADDQ       Y2, y, y

// DECODE, entered at the label next, decodes a group into Y0 and Y1. Its branches go the same way
// for a whole vector. The detours come first, so that the commonest case takes none of them.
#define DECODE \
wide:                                            \
	VMOVDQU      (GROUP), X0                     \
	VINSERTI128  $1, (GROUP)(PAIR1*1), Y0, Y0    \
	VMOVDQU      (GROUP)(PAIR2*1), X1            \
	VINSERTI128  $1, (GROUP)(PAIR3*1), Y1, Y1    \
	VPSHUFB      SHUFFLE0, Y0, Y0                \
	VPSHUFB      SHUFFLE1, Y1, Y1                \
	JMP          loaded                          \
multiplyLong:                                    \
	MULTIPLY(Y0)                                 \
	MULTIPLY(Y1)                                 \
	JMP          scaled                          \
multiply:                                        \
	TESTQ        LONG, LONG                      \
	JNZ          multiplyLong                    \
	VPMULUDQ     SCALE, Y0, Y0                   \
	VPMULUDQ     SCALE, Y1, Y1                   \
	JMP          scaled                          \
	PCALIGN      $32                             \
next:                                            \
	CMPQ         WIDTH, $const_maxQuadWidth      \
	JA           wide                            \
	VPBROADCASTQ (GROUP), Y0                     \
	VPBROADCASTQ (GROUP)(PAIR2*1), Y1            \
loaded:                                          \
	ADDQ         WIDTH, GROUP                    \
	VPSRLVQ      SHIFTS0, Y0, Y0                 \
	VPSRLVQ      SHIFTS1, Y1, Y1                 \
	VPAND        MASK, Y0, Y0                    \
	VPAND        MASK, Y1, Y1                    \
	TESTQ        SCALE1, SCALE1                  \
	JNZ          multiply                        \
scaled:                                          \
	VPADDQ       LINE, Y0, Y0                    \
	VPADDQ       STEP4, LINE, LINE               \
	VPADDQ       LINE, Y1, Y1                    \
	VPADDQ       STEP4, LINE, LINE

// func fillLineAVX2(dst []uint64, first, step uint64)
TEXT ·fillLineAVX2(SB), NOSPLIT, $0-40
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	VPBROADCASTQ first+24(FP), LINE
	VPBROADCASTQ step+32(FP), STEP4
	START_LINE

	// The last four words are stored first. The loop may overlap them, and so needs no tail.
	SUBQ    $4, CX
	LEAQ    (DI)(CX*8), SI
	IMULQ   step+32(FP), CX
	SPREAD(CX)
	VPADDQ  LINE, Y2, Y2
	VMOVDQU Y2, (SI)

four:
	VMOVDQU LINE, (DI)
	VPADDQ  STEP4, LINE, LINE
	ADDQ    $32, DI
	CMPQ    DI, SI
	JB      four
	VZEROUPPER
	RET

// func unpackAVX2(dst *uint64, p *Packed, from, n int, line uint64)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         p+8(FP), PACKED
	MOVQ         from+16(FP), AX
	MOVQ         n+24(FP), LEFT
	VPBROADCASTQ line+32(FP), LINE
	START
	DECODE
	CMPQ         LEFT, $8
	JB           partial
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $64, DI
	SUBQ         $8, LEFT
	JNZ          next
	VZEROUPPER
	RET

partial:
	// Store only the lanes whose numbers are less than LEFT.
	SPREAD(LEFT)
	VPCMPGTQ   lanes<>+0(SB), Y2, Y3
	VPMASKMOVQ Y0, Y3, (DI)
	VPCMPGTQ   lanes<>+32(SB), Y2, Y3
	VPMASKMOVQ Y1, Y3, 32(DI)
	VZEROUPPER
	RET

#define SUM      Y12
#define DROPPED  Y13 // minus the number of lanes left out
#define LEAST    Y14
#define GREATEST Y15

// FILTER adds the lanes of y that lie in [lo, hi] to the summary. It sets all bits of the others.
// As an integer that is -1, which DROPPED makes up for in the sum. As a double it is a NaN, for
// which VMINPD and VMAXPD return the operand that is written first.
#define FILTER(y) \
	VPBROADCASTQ (DI), Y2             \
	VPBROADCASTQ 8(DI), Y3            \
	VPCMPGTQ     y, Y2, Y2            \
	VPCMPGTQ     Y3, y, Y3            \
	VPOR         Y3, Y2, Y2           \
	VPOR         Y2, y, y             \
	VPADDQ       Y2, DROPPED, DROPPED \
	VPADDQ       y, SUM, SUM          \
	VMINPD       LEAST, y, LEAST      \
	VMAXPD       GREATEST, y, GREATEST

// REDUCE combines the four lanes of y by op, into AX.
#define REDUCE(op, y) \
	VPERMQ  $0x4E, y, Y2  \
	op      y, Y2, Y2     \
	VPSHUFD $0x4E, Y2, Y3 \
	op      Y3, Y2, Y2    \
	VMOVQ   X2, AX

// func summarizeAVX2(p *Packed, from, n int, line uint64, lo, hi int64, filter bool) (count int, sum uint64, least, greatest int64)
TEXT ·summarizeAVX2(SB), NOSPLIT, $0-88
	MOVQ         p+0(FP), PACKED
	MOVQ         from+8(FP), AX
	MOVQ         n+16(FP), LEFT
	VPBROADCASTQ line+24(FP), LINE
	LEAQ         lo+32(FP), DI       // and hi after it; no vector register is free for them
	VPBROADCASTQ hi+40(FP), LEAST
	VPBROADCASTQ lo+32(FP), GREATEST
	VPXOR        SUM, SUM, SUM
	VPXOR        DROPPED, DROPPED, DROPPED

	// A group is filtered once LEFT is at most R14: always, or else only the last one.
	MOVQ    $8, R14
	CMPB    filter+48(FP), $0
	CMOVQNE LEFT, R14
	START
	DECODE
	CMPQ    LEFT, R14
	JLE     filtered
	VPADDQ  Y0, SUM, SUM
	VPADDQ  Y1, SUM, SUM
	VMINPD  Y0, Y1, Y2
	VMAXPD  Y0, Y1, Y3
	VMINPD  Y2, LEAST, LEAST
	VMAXPD  Y3, GREATEST, GREATEST
	SUBQ    $8, LEFT
	JMP     next

partial:
	// Clear the lanes past the end, which puts them below lo.
	SPREAD(LEFT)
	VPCMPGTQ lanes<>+0(SB), Y2, Y3
	VPAND    Y3, Y0, Y0
	VPCMPGTQ lanes<>+32(SB), Y2, Y3
	VPAND    Y3, Y1, Y1
	JMP      compare

filtered:
	CMPQ LEFT, $8
	JB   partial

compare:
	FILTER(Y0)
	FILTER(Y1)
	SUBQ $8, LEFT
	JG   next

	// LEFT is now minus the number of lanes past the end, and those are among the dropped.
	REDUCE(VPADDQ, DROPPED)
	SUBQ   LEFT, AX
	ADDQ   n+16(FP), AX
	MOVQ   AX, count+56(FP)
	VPSUBQ DROPPED, SUM, SUM
	REDUCE(VPADDQ, SUM)
	MOVQ   AX, sum+64(FP)
	REDUCE(VMINPD, LEAST)
	MOVQ   AX, least+72(FP)
	REDUCE(VMAXPD, GREATEST)
	MOVQ   AX, greatest+80(FP)
	VZEROUPPER
	RET
