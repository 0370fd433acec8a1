//go:build !amd64 || purego

package bytescan

const vectors = false

func plainAVX2([]byte) int                 { return 0 }
func commonAVX2([]byte) int                { return 0 }
func classifyAVX2(*[Window]byte, *Classes) {}
