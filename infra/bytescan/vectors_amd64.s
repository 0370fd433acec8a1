//go:build !purego

#include "textflag.h"

// ALL(name, word) is 32 copies of a byte. Comparisons are signed, so 0x80 is the lowest and 0x7F the highest.
#define ALL(name, word) \
	DATA name+0(SB)/8, word; DATA name+8(SB)/8, word; DATA name+16(SB)/8, word; DATA name+24(SB)/8, word; \
	GLOBL name(SB), RODATA|NOPTR, $32

ALL(x02<>, $0x0202020202020202)
ALL(x0A<>, $0x0A0A0A0A0A0A0A0A)
ALL(x0D<>, $0x0D0D0D0D0D0D0D0D)
ALL(x1F<>, $0x1F1F1F1F1F1F1F1F)
ALL(x20<>, $0x2020202020202020)
ALL(x27<>, $0x2727272727272727)
ALL(x50<>, $0x5050505050505050)
ALL(x5C<>, $0x5C5C5C5C5C5C5C5C)
ALL(x7F<>, $0x7F7F7F7F7F7F7F7F)
ALL(x8A<>, $0x8A8A8A8A8A8A8A8A)
ALL(x9A<>, $0x9A9A9A9A9A9A9A9A)
ALL(x9E<>, $0x9E9E9E9E9E9E9E9E)
ALL(xA3<>, $0xA3A3A3A3A3A3A3A3)
ALL(xAF<>, $0xAFAFAFAFAFAFAFAF)
ALL(xBF<>, $0xBFBFBFBFBFBFBFBF)
ALL(xEA<>, $0xEAEAEAEAEAEAEAEA)
ALL(xEE<>, $0xEEEEEEEEEEEEEEEE)

// SYLLABLES loads 32 bytes into Y0, and marks in Y1 those that start a character from EA B0 80 to ED 9E A3.
// A true comparison is -1, so subtracting it carries from one byte of a character to the one before.
#define SYLLABLES(at) \
	VMOVDQU  at+0(SI), Y0; \
	VMOVDQU  at+1(SI), Y1; \
	VMOVDQU  at+2(SI), Y2; \
	VPCMPGTB xA3<>(SB), Y2, Y2; \
	VPSUBB   Y2, Y1, Y2; \
	VPCMPGTB x9E<>(SB), Y2, Y2; \
	VPSUBB   Y2, Y0, Y2; \
	VPCMPGTB Y2, Y15, Y2; \
	VPCMPGTB xAF<>(SB), Y1, Y1; \
	VPSUBB   Y1, Y0, Y1; \
	VPCMPGTB xEA<>(SB), Y1, Y1; \
	VPAND    Y2, Y1, Y1

// func plainAVX2(s []byte) int
TEXT ·plainAVX2(SB), NOSPLIT, $0-32
	MOVQ s_base+0(FP), SI
	MOVQ s_len+8(FP), CX
	XORQ AX, AX

loop:
	SUBQ      $32, CX
	JL        done
	VMOVDQU   (SI)(AX*1), Y0
	VPXOR     x02<>(SB), Y0, Y1 // the quote is now 0x20
	VPMINUB   x20<>(SB), Y1, Y2
	VPCMPEQB  Y1, Y2, Y1
	VPCMPEQB  x5C<>(SB), Y0, Y0
	VPOR      Y0, Y1, Y0
	VPMOVMSKB Y0, DX
	ADDQ      $32, AX
	BSFL      DX, DX
	JZ        loop
	LEAQ      -32(AX)(DX*1), AX

done:
	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET

// func commonAVX2(s []byte) int
TEXT ·commonAVX2(SB), NOSPLIT, $0-32
	MOVQ    s_base+0(FP), SI
	MOVQ    s_len+8(FP), CX
	VMOVDQU xEE<>(SB), Y15
	SUBQ    $2, CX

loop:
	SUBQ      $32, CX
	JL        done
	SYLLABLES(0)
	VPCMPGTB  xBF<>(SB), Y0, Y2
	VPAND     Y0, Y2, Y2 // the first bytes of characters that are not ASCII
	VPANDN    Y2, Y1, Y2
	VPMOVMSKB Y2, DX
	ADDQ      $32, SI
	BSFL      DX, DX
	JZ        loop
	LEAQ      -32(SI)(DX*1), SI

done:
	VZEROUPPER
	SUBQ s_base+0(FP), SI
	MOVQ SI, ret+24(FP)
	RET

// MASK puts the marks of a register in one half of a field of Classes.
#define MASK(marks, offset) \
	VPMOVMSKB marks, AX; \
	MOVL      AX, offset(DI)

// HALF classifies 32 bytes, and leaves the starts of its syllables in a register.
// A range is tested by moving its first value to 0x80.
#define HALF(at, half, syllables) \
	SYLLABLES(at); \
	VPMOVMSKB Y1, syllables; \
	VPOR      x20<>(SB), Y0, Y1; \
	VPADDB    x1F<>(SB), Y1, Y1; \
	VPCMPGTB  Y1, Y14, Y1; \
	MASK(Y1, half+0); \
	VPADDB    x50<>(SB), Y0, Y2; \
	VPCMPGTB  Y2, Y13, Y2; \
	MASK(Y2, half+8); \
	VPOR      Y2, Y1, Y1; \
	VPCMPEQB  x20<>(SB), Y0, Y2; \
	MASK(Y2, half+16); \
	VPCMPEQB  x0A<>(SB), Y0, Y2; \
	VPCMPEQB  x0D<>(SB), Y0, Y3; \
	VPOR      Y3, Y2, Y2; \
	MASK(Y2, half+24); \
	VPCMPEQB  x27<>(SB), Y0, Y2; \
	VPCMPEQB  x7F<>(SB), Y0, Y3; \
	VPOR      Y3, Y2, Y2; \
	VPOR      Y2, Y1, Y1; \
	VPCMPGTB  x20<>(SB), Y0, Y2; \
	VPANDN    Y2, Y1, Y2; \
	MASK(Y2, half+32)

// func classifyAVX2(s *[Window]byte, c *Classes)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-16
	MOVQ    s+0(FP), SI
	MOVQ    c+8(FP), DI
	VMOVDQU xEE<>(SB), Y15
	VMOVDQU x9A<>(SB), Y14
	VMOVDQU x8A<>(SB), Y13
	HALF(0, 0, BX)
	HALF(32, 4, CX)
	VZEROUPPER
	SHLQ    $32, CX
	ORQ     CX, BX
	IMUL3Q  $7, BX, BX // a syllable has three bytes
	ORQ     BX, (DI)
	RET
