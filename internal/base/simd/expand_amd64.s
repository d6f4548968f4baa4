//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// A loop over one string's codes ends at a point that the processor cannot predict. So a batch of
// strings is decoded in three passes, none of which has such a loop for a short string:
//
//  1. Widen the codes of all the strings into one array of 16-bit slots, as offsets in the table.
//     Replace each string's bound by the number of its first slot.
//  2. For each slot, copy its symbol, and leave in the slot the offset at which that went.
//  3. Replace each bound by the offset in its slot.
//
// The slots are the stack frame: maxBatch of them, and 48 more for pass 1 to overrun.

// A shuffle that gives each of eight codes the two bytes that it lies in.
DATA codeBytes<>+0(SB)/8, $0x0504040302010100
DATA codeBytes<>+8(SB)/8, $0x0B0A0A0908070706
GLOBL codeBytes<>(SB), RODATA|NOPTR, $16

// An even code lies in the low 12 bits of its two bytes, and an odd one in the high 12. These
// factors move both to the high 12, and the mask leaves the code times entrySize.
DATA codeFactors<>(SB)/4, $0x00010010
GLOBL codeFactors<>(SB), RODATA|NOPTR, $4
DATA codeMasks<>(SB)/4, $0xFFF0FFF0
GLOBL codeMasks<>(SB), RODATA|NOPTR, $4

// WIDEN turns the 16 codes at from(R11) into slots at to(R12). It reads 28 bytes.
#define WIDEN(from, to) \
	VMOVDQU     from(R11), X0              \
	VINSERTI128 $1, (from+12)(R11), Y0, Y0 \
	VPSHUFB     Y1, Y0, Y0                 \
	VPMULLW     Y2, Y0, Y0                 \
	VPAND       Y3, Y0, Y0                 \
	VMOVDQU     Y0, to(R12)

// OVERREAD bounds how far past the end of a string three WIDENs read.
#define OVERREAD 76

// LOAD fetches the symbol of the slot at slot(R12), and its length. SI is the table.
#define LOAD(slot, symbol, length) \
	MOVWLZX slot(R12), length                        \
	VMOVDQU (SI)(length*1), symbol                   \
	MOVBLZX const_lengthOffset(SI)(length*1), length \
	ANDL    $15, length

// STORE appends them to the text at DI, whose size is DX.
#define STORE(slot, symbol, length) \
	MOVW    DX, slot(R12)      \
	VMOVDQU symbol, (DI)(DX*1) \
	ADDQ    length, DX

// func expandAVX2(dst, table, codes []byte, bounds []uint64, limit int) (done, size int)
TEXT ·expandAVX2(SB), 0, $2144-120
	VBROADCASTI128 codeBytes<>(SB), Y1
	VPBROADCASTD   codeFactors<>(SB), Y2
	VPBROADCASTD   codeMasks<>(SB), Y3
	MOVQ           codes_base+48(FP), SI
	MOVQ           bounds_base+72(FP), R8
	MOVQ           bounds_len+80(FP), R9
	DECQ           R9                     // strings
	XORL           BX, BX                 // strings done
	XORL           CX, CX                 // slots filled

	// R10 is the furthest that a string may end.
	MOVQ    codes_cap+64(FP), R10
	SUBQ    $OVERREAD, R10
	JL      widened
	CMPQ    R10, codes_len+56(FP)
	CMOVQGT codes_len+56(FP), R10

string:
	MOVQ (R8)(BX*8), R11
	MOVQ 8(R8)(BX*8), DX
	CMPQ DX, R10
	JA   widened
	SUBQ R11, DX                    // its bytes
	JB   widened
	CMPQ DX, $(const_maxBatch*3/2)
	JA   widened
	ADDQ SI, R11

	// It has DI = 2*bytes/3 codes. What that leaves, in AX, is 0 if they are even in number, 1 if
	// odd, and 2 if the length is malformed.
	IMUL3Q $0xAAAB, DX, DI
	SHRQ   $16, DI
	LEAQ   (DI)(DI*2), R13
	LEAQ   (DX)(DX*1), AX
	SUBQ   R13, AX
	CMPQ   AX, $2
	JE     widened

	// A last odd code must leave the high four bits of its last byte clear.
	SUBQ    AX, DX
	MOVBLZX (R11)(DX*1), DX
	IMULL   AX, DX
	CMPL    DX, $15
	JA      widened

	LEAQ (CX)(DI*1), R13
	CMPQ R13, limit+96(FP)
	JG   widened
	MOVQ CX, (R8)(BX*8)
	LEAQ (SP)(CX*2), R12
	MOVQ R13, CX

widen:
	WIDEN(0, 0)
	WIDEN(24, 32)
	WIDEN(48, 64)
	ADDQ $72, R11
	ADDQ $96, R12
	SUBQ $48, DI
	JG   widen
	INCQ BX
	CMPQ BX, R9
	JB   string

widened:
	MOVQ  BX, done+104(FP)
	XORL  DX, DX
	TESTQ BX, BX
	JZ    return

	// The loops below run past the last slot, and find code 0 there, which every table has.
	LEAQ    (SP)(CX*2), R13
	VPXOR   Y0, Y0, Y0
	VMOVDQU Y0, (R13)
	MOVQ    table_len+32(FP), R9
	CMPQ    R9, $const_fullTableSize
	JAE     checked
	MOVQ    SP, R12

greatest:
	VPMAXUW (R12), Y0, Y0
	ADDQ    $32, R12
	CMPQ    R12, R13
	JB      greatest

	// Only the minimum of a register's slots has an instruction, so take that of their complements.
	VEXTRACTI128 $1, Y0, X1
	VPMAXUW      X1, X0, X0
	VPXOR        X3, X0, X0
	VPHMINPOSUW  X0, X0
	VPXOR        X3, X0, X0
	VPEXTRW      $0, X0, AX
	ADDQ         $const_entrySize, AX
	CMPQ         AX, R9
	JBE          checked
	MOVQ         $-1, done+104(FP)
	JMP          return

checked:
	MOVQ table_base+24(FP), SI
	MOVQ dst_base+0(FP), DI
	ADDQ dst_len+8(FP), DI
	MOVQ SP, R12
	PCALIGN $32

copy:
	// A load may have to wait until the addresses of all earlier stores are known, and those depend
	// on the lengths. So eight symbols are loaded before any is stored.
	LOAD(0, X0, AX)
	LOAD(2, X1, BX)
	LOAD(4, X2, CX)
	LOAD(6, X3, R8)
	LOAD(8, X4, R9)
	LOAD(10, X5, R10)
	LOAD(12, X6, R11)
	LOAD(14, X7, R14)
	STORE(0, X0, AX)
	STORE(2, X1, BX)
	STORE(4, X2, CX)
	STORE(6, X3, R8)
	STORE(8, X4, R9)
	STORE(10, X5, R10)
	STORE(12, X6, R11)
	STORE(14, X7, R14)
	ADDQ $16, R12
	CMPQ R12, R13
	JBE  copy

	MOVWLZX (R13), DX              // the slot after the last holds the size of the text
	MOVQ    dst_len+8(FP), R10
	MOVQ    bounds_base+72(FP), R8
	MOVQ    done+104(FP), BX
	XORL    CX, CX

bound:
	MOVQ    (R8)(CX*8), AX
	MOVWLZX (SP)(AX*2), AX
	ADDQ    R10, AX
	MOVQ    AX, (R8)(CX*8)
	INCQ    CX
	CMPQ    CX, BX
	JB      bound

return:
	MOVQ DX, size+112(FP)
	VZEROUPPER
	RET
