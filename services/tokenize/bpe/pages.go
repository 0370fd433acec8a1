package bpe

import (
	"syscall"
	"unsafe"
)

const hugePage = 2 << 20

// onHugePages is make for a table that is read at random, and holds no pointers. On
// pages of 4 KB nearly every read would miss the TLB, which is dear on a virtual machine.
func onHugePages[T any](n int) []T {
	size := (n*int(unsafe.Sizeof(*new(T))) + hugePage - 1) &^ (hugePage - 1)
	memory := make([]byte, size+hugePage)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:][:size]
	// Both are only advice. The second gives back any small pages that the memory has had.
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE)
	_ = syscall.Madvise(memory, syscall.MADV_DONTNEED)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}
