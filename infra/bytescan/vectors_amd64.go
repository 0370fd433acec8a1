//go:build !purego

package bytescan

import "golang.org/x/sys/cpu"

var vectors = cpu.X86.HasAVX2

// These two return the offset of a find, or of the tail that is too short for them.

//go:noescape
func plainAVX2(s []byte) int

//go:noescape
func commonAVX2(s []byte) int

//go:noescape
func classifyAVX2(s *[Window]byte, c *Classes)
