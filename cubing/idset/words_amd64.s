#include "textflag.h"

// COMBINE merges four words. Y13, Y14 and Y15 are the coefficients in
// x&a ^ y&b ^ x&y&c, to which every operation reduces.
#define COMBINE(offset) \
	VMOVDQU offset(DI), Y0 \
	VMOVDQU offset(SI), Y1 \
	VPAND   Y1, Y15, Y2    \
	VPXOR   Y13, Y2, Y2    \
	VPAND   Y0, Y2, Y2     \
	VPAND   Y1, Y14, Y1    \
	VPXOR   Y1, Y2, Y2     \
	VMOVDQU Y2, offset(DI)

// func combineAVX2(dst, src []uint64, first, second, both uint64)
TEXT ·combineAVX2(SB), NOSPLIT, $0-72
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         src_base+24(FP), SI
	VPBROADCASTQ first+48(FP), Y13
	VPBROADCASTQ second+56(FP), Y14
	VPBROADCASTQ both+64(FP), Y15
	VPXOR        Y13, Y15, Y15
	VPXOR        Y14, Y15, Y15

loop:
	COMBINE(0)
	COMBINE(32)
	ADDQ $64, DI
	ADDQ $64, SI
	SUBQ $8, CX
	JNZ  loop
	VZEROUPPER
	RET

// func countCommonAVX512(a, b []uint64) int
TEXT ·countCommonAVX512(SB), NOSPLIT, $0-56
	MOVQ   a_base+0(FP), DI
	MOVQ   b_base+24(FP), SI
	MOVQ   b_len+32(FP), CX
	VPXORQ Z0, Z0, Z0

loop:
	VMOVDQU64 (DI), Z1
	VPANDQ    (SI), Z1, Z1
	VPOPCNTQ  Z1, Z1
	VPADDQ    Z1, Z0, Z0
	ADDQ      $64, DI
	ADDQ      $64, SI
	SUBQ      $8, CX
	JNZ       loop

	VEXTRACTI64X4 $1, Z0, Y1
	VPADDQ        Y1, Y0, Y0
	VEXTRACTI128  $1, Y0, X1
	VPADDQ        X1, X0, X0
	VPSRLDQ       $8, X0, X1
	VPADDQ        X1, X0, X0
	VMOVQ         X0, ret+48(FP)
	VZEROUPPER
	RET

// The bytes 0 to 63.
DATA places<>+0(SB)/8, $0x0706050403020100
DATA places<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA places<>+16(SB)/8, $0x1716151413121110
DATA places<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA places<>+32(SB)/8, $0x2726252423222120
DATA places<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA places<>+48(SB)/8, $0x3736353433323130
DATA places<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL places<>(SB), RODATA|NOPTR, $64

// Each word packs the places of its bits into bytes, which are then widened and
// stored 16 at a time, however few of those are wanted.
//
// func listBitsAVX512(dst []uint32, words []uint64)
TEXT ·listBitsAVX512(SB), NOSPLIT, $0-48
	MOVQ         dst_base+0(FP), DI
	MOVQ         words_base+24(FP), SI
	MOVQ         words_len+32(FP), CX
	VMOVDQU64    places<>(SB), Z3
	VPXORQ       Z4, Z4, Z4           // the code of the word's bit 0
	MOVL         $64, AX
	VPBROADCASTD AX, Z5
	JMP          next

word:
	KMOVQ       (SI), K1
	POPCNTQ     (SI), AX
	VMOVDQA64   Z3, Z0
	VPCOMPRESSB Z3, K1, Z0
	MOVQ        DI, DX
	LEAQ        (DI)(AX*4), DI

sixteen:
	VPMOVZXBD X0, Z1
	VPADDD    Z4, Z1, Z1
	VMOVDQU32 Z1, (DX)
	VALIGND   $4, Z0, Z0, Z0
	ADDQ      $64, DX
	CMPQ      DX, DI
	JB        sixteen

	VPADDD Z5, Z4, Z4
	ADDQ   $8, SI

next:
	DECQ CX
	JGE  word
	VZEROUPPER
	RET

// SET sets the bit of one code, as part of a 32-bit word.
#define SET(code) \
	MOVL  code, AX    \
	SHLXL AX, R11, BX \
	SHRL  $5, AX      \
	CMPQ  AX, R10     \
	JAE   beyond      \
	ORL   BX, (DI)(AX*4)

// The runs lie all over memory, so each is fetched well before its turn.
//
// func setRunsBMI2(words []uint64, runs [][]uint32) (ok bool)
TEXT ·setRunsBMI2(SB), NOSPLIT, $0-49
	MOVQ words_base+0(FP), DI
	MOVQ words_len+8(FP), R10
	ADDQ R10, R10
	MOVQ runs_base+24(FP), R8
	MOVQ runs_len+32(FP), R9
	MOVL $1, R11
	JMP  next

run:
	CMPQ       R9, $12
	JB         fetched
	MOVQ       (12*24)(R8), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)

fetched:
	MOVQ (R8), SI
	MOVQ 8(R8), CX
	ADDQ $24, R8
	CMPQ CX, $4
	JB   few

four:
	PREFETCHT0 256(SI)
	SET(0(SI))
	SET(4(SI))
	SET(8(SI))
	SET(12(SI))
	ADDQ $16, SI
	SUBQ $4, CX
	CMPQ CX, $4
	JAE  four

	// Setting a bit twice costs less than a branch on how many are left.
	SET(-12(SI)(CX*4))
	SET(-8(SI)(CX*4))
	SET(-4(SI)(CX*4))
	JMP next

few:
	TESTQ CX, CX
	JZ    next
	SET(0(SI))
	SET(-4(SI)(CX*4))
	SHRQ  $1, CX
	SET(0(SI)(CX*4))

next:
	DECQ R9
	JGE  run
	MOVB $1, ok+48(FP)
	RET

beyond:
	MOVB $0, ok+48(FP)
	RET
