// Package tail keeps the end of what a program prints.
package tail

import "strings"

// A Buffer keeps the last few kilobytes that are written to it. Its zero value is empty.
type Buffer []byte

func (b *Buffer) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	*b = (*b)[max(0, len(*b)-4096):]
	return len(p), nil
}

// String returns the text, without the white space around it.
func (b *Buffer) String() string { return strings.TrimSpace(strings.ToValidUTF8(string(*b), "")) }
