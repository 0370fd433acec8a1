//go:build !purego

package bytescan

import "golang.org/x/sys/cpu"

var vectors = cpu.X86.HasAVX2

// Both functions return the offset of a match, or of the tail that is too short for a vector.

//go:noescape
func plainAVX2(s []byte) int

//go:noescape
func commonAVX2(s []byte) int

//go:noescape
func classifyAVX2(s *[Window]byte, c *Classes)
