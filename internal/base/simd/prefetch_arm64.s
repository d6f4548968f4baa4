//go:build !purego

#include "textflag.h"

// func prefetch(b []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVD b_base+0(FP), R0
	MOVD b_len+8(FP), R1
	CBZ  R1, done
	ADD  R0, R1
	AND  $-64, R0 // the start of the first line

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line

done:
	RET

// func prefetchAt(b []byte, offsets []uint32)
TEXT ·prefetchAt(SB), NOSPLIT, $0-48
	MOVD b_base+0(FP), R0
	MOVD offsets_base+24(FP), R1
	MOVD offsets_len+32(FP), R2
	CBZ  R2, done

offset:
	MOVWU.P 4(R1), R3
	ADD     R0, R3
	PRFM    (R3), PLDL1KEEP
	SUB     $1, R2
	CBNZ    R2, offset

done:
	RET

// func prefetchWord(p *uint64)
TEXT ·prefetchWord(SB), NOSPLIT, $0-8
	MOVD p+0(FP), R0
	PRFM (R0), PLDL1KEEP
	RET
