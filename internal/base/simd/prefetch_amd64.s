//go:build !purego

#include "textflag.h"

// func prefetch(b []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ  b_base+0(FP), AX
	MOVQ  b_len+8(FP), BX
	TESTQ BX, BX
	JZ    done
	ADDQ  AX, BX
	ANDQ  $-64, AX // the start of the first line

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JB         line

done:
	RET

// func prefetchAt(b []byte, offsets []uint32)
TEXT ·prefetchAt(SB), NOSPLIT, $0-48
	MOVQ  b_base+0(FP), AX
	MOVQ  offsets_base+24(FP), SI
	MOVQ  offsets_len+32(FP), CX
	TESTQ CX, CX
	JZ    done

offset:
	MOVL       (SI), DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        offset

done:
	RET

// func prefetchWord(p *uint64)
TEXT ·prefetchWord(SB), NOSPLIT, $0-8
	MOVQ       p+0(FP), AX
	PREFETCHT0 (AX)
	RET
