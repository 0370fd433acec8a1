package bpe

import "math/bits"

// The cache maps pieces to ids in two flat tables, for pieces of up to 15 and
// up to 31 bytes. An entry has its key inline and fills half or all of a cache
// line. A new piece overwrites an older one, so memory stays bounded.
const (
	shortPiece, longPiece = 15, 31
	// The short table starts small and grows once. The long one has an eighth of its entries.
	firstEntries, mostEntries = 1 << 18, 1 << 20
	spillSize                 = 1 << 22
)

type cache struct {
	short  []shortPair
	long   []longEntry
	spill  []uint32 // ids that do not fit their entry, whose second word is then an offset here
	misses int
}

// A shortPair is a cache line: the last piece of its slot, and the one before.
type shortPair [2]shortEntry

func newCache(entries int) cache {
	return cache{short: onHugePages[shortPair](entries / 2), long: onHugePages[longEntry](entries / 8)}
}

// growIfFull starts again with larger tables, once there is text enough to pay for clearing them.
func (c *cache) growIfFull() {
	if c.misses > firstEntries && 2*len(c.short) < mostEntries {
		*c = newCache(mostEntries)
	}
}

// A key is a piece padded with zeros, with its length in the last byte.
type (
	shortKey struct{ a, b uint64 }
	longKey  struct{ a, b, c, d uint64 }
)

type shortEntry struct {
	key shortKey
	ids [4]uint32 // the count shares the first id's word, above idBits
}

type longEntry struct {
	key longKey
	ids [8]uint32 // likewise
}

// shortMasks keeps the first n of sixteen bytes.
var shortMasks = func() (masks [16]shortKey) {
	for n := range masks {
		masks[n] = shortKey{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// shortKeyAt returns the key of the n bytes that s starts with.
func shortKeyAt(s string, n int) shortKey {
	if len(s) < 16 {
		var padded [16]byte
		copy(padded[:], s)
		s = string(padded[:])
	}
	mask := &shortMasks[n&15]
	return shortKey{load64(s) & mask.a, load64(s[8:])&mask.b | uint64(n)<<56}
}

func longKeyAt(s string, n int) longKey {
	tail := shortKeyAt(s[16:], n-16)
	return longKey{load64(s), load64(s[8:]), tail.a, tail.b + 16<<56}
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0x9E3779B97F4A7C15, b^0xD6E8FEB86659FD93)
	return hi ^ lo
}

func (k shortKey) hash() uint32 { return uint32(mix(k.a, k.b)) }
func (k longKey) hash() uint32  { return uint32(mix(mix(k.a, k.b)^k.c, k.d)) }

// put writes ids to an entry's array. It may empty the cache, so the caller
// sets the entry's key afterwards.
func (c *cache) put(entry, ids []uint32) {
	c.misses++
	if len(ids) <= len(entry) {
		entry[0] = 0
		copy(entry, ids)
	} else {
		if len(c.spill)+len(ids) > spillSize {
			clear(c.short)
			clear(c.long)
			c.spill = c.spill[:0]
		}
		entry[0], entry[1] = 0, uint32(len(c.spill))
		c.spill = append(c.spill, ids...)
	}
	entry[0] |= uint32(len(ids)) << idBits
}

// get appends the ids that put wrote to an entry's array.
func (c *cache) get(dst, entry []uint32) []uint32 {
	first, n := entry[0]&noID, entry[0]>>idBits
	switch {
	case n == 0:
		return dst
	case int(n) > len(entry):
		return append(dst, c.spill[entry[1]:entry[1]+n]...)
	}
	return append(append(dst, first), entry[1:n]...)
}
