package bpe

import "math/bits"

const (
	idBits   = 21
	rankBits = 64 - 2*idBits

	noRank = 1<<rankBits - 1 // the rank of a pair that does not merge
	noID   = 1<<idBits - 1   // the id of a byte that the vocabulary lacks
)

// A merge joins two adjacent tokens. Its rank is its place in the file.
type merge struct{ left, right, joined uint32 }

// A mergeTable finds the rank of a pair of tokens.
type mergeTable struct {
	slots  []uint64 // open addressing: left, right and rank in one word; all ones is empty
	shift  uint
	filter []uint64 // two bits per merge, so that most absent pairs never touch slots
	joined []uint32 // by rank

	byteIDs   [256]uint32
	bytePairs *[1 << 16]uint32 // the rank of two single bytes
}

func newMergeTable(merges []merge, byteIDs [256]uint32) *mergeTable {
	size := bits.Len(uint(len(merges)*3/2 + 64))
	words, ranks := onHugePages[uint64](1<<size+1<<(size-3)), onHugePages[uint32](1<<16+len(merges))
	t := &mergeTable{
		slots:     words[:1<<size],
		shift:     uint(64 - size),
		filter:    words[1<<size:],
		joined:    ranks[1<<16:],
		bytePairs: (*[1 << 16]uint32)(ranks),
		byteIDs:   byteIDs,
	}
	for i := range t.slots {
		t.slots[i] = ^uint64(0)
	}
	for rank, m := range merges {
		key, hash := pairKey(m.left, m.right)
		t.filter[hash>>t.shift>>3] |= filterBits(hash)
		t.slots[t.find(key, hash)] = key<<rankBits | uint64(rank)
		t.joined[rank] = m.joined
	}
	for i := range t.bytePairs {
		t.bytePairs[i] = t.rank(byteIDs[i>>8], byteIDs[i&0xFF])
	}
	return t
}

func pairKey(left, right uint32) (key, hash uint64) {
	key = uint64(left)<<idBits | uint64(right)
	return key, key * 0x9E3779B97F4A7C15
}

func filterBits(hash uint64) uint64 { return 1<<(hash>>24&63) | 1<<(hash>>30&63) }

// find returns the slot that holds key, or the empty one where it would go.
func (t *mergeTable) find(key, hash uint64) int {
	i := int(hash >> (t.shift & 63))
	for t.slots[i]>>rankBits != key && t.slots[i] != ^uint64(0) {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

func (t *mergeTable) rank(left, right uint32) uint32 {
	key, hash := pairKey(left, right)
	if want := filterBits(hash); t.filter[hash>>(t.shift&63)>>3]&want != want {
		return noRank
	}
	return uint32(t.slots[t.find(key, hash)] & noRank)
}

// mergeAll applies the merges to ids in place. ranks[i] is the rank of ids[i] and ids[i+1].
func (t *mergeTable) mergeAll(ids, ranks []uint32) []uint32 {
	switch {
	case len(ids) < 2:
		return ids
	case len(ids) <= 64:
		return t.mergeShort(ids, ranks)
	}
	return t.mergeLong(ids, ranks)
}

// mergeShort applies the merges to ids in place, by scanning for the lowest
// rank each time. ranks[i] is the rank of ids[i] and ids[i+1].
func (t *mergeTable) mergeShort(ids, ranks []uint32) []uint32 {
	ranks = ranks[:len(ids)]
	for n := len(ids); ; n-- {
		best := uint32(noRank << 8)
		for i, rank := range ranks[:n-1] {
			best = min(best, rank<<8|uint32(i))
		}
		if best>>8 == noRank {
			return ids[:n]
		}
		at, id := int(best&0xFF), t.joined[best>>8]
		ids[at] = id
		for i := at + 1; i < n-1; i++ {
			ids[i], ranks[i] = ids[i+1], ranks[i+1]
		}
		if at > 0 {
			ranks[at-1] = t.rank(ids[at-1], id)
		}
		if at < n-2 {
			ranks[at] = t.rank(id, ids[at+1])
		}
	}
}

// mergeLong is mergeShort with a heap, for pieces where scanning is quadratic.
func (t *mergeTable) mergeLong(ids, ranks []uint32) []uint32 {
	end := int32(len(ids))
	prev, next := make([]int32, end), make([]int32, end)
	var queue rankHeap
	ranks[end-1] = noRank
	for i := range end {
		prev[i], next[i] = i-1, i+1
		queue.push(ranks[i], i)
	}
	rerank := func(i int32) {
		ranks[i] = noRank
		if next[i] < end {
			ranks[i] = t.rank(ids[i], ids[next[i]])
			queue.push(ranks[i], i)
		}
	}
	for len(queue) > 0 {
		rank, i := queue.pop()
		if ranks[i] != rank {
			continue // a neighbour merged first
		}
		gone := next[i]
		ids[i], ranks[gone], next[i] = t.joined[rank], noRank, next[gone]
		if next[i] < end {
			prev[next[i]] = i
		}
		rerank(i)
		if prev[i] >= 0 {
			rerank(prev[i])
		}
	}
	out := ids[:0]
	for i := int32(0); i < end; i = next[i] {
		out = append(out, ids[i])
	}
	return out
}

// A rankHeap yields the lowest rank first, and the leftmost among equals.
type rankHeap []uint64

func (h *rankHeap) push(rank uint32, at int32) {
	if rank == noRank {
		return
	}
	q := append(*h, uint64(rank)<<32|uint64(at))
	for i := len(q) - 1; i > 0 && q[i] < q[(i-1)/2]; i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
	*h = q
}

func (h *rankHeap) pop() (rank uint32, at int32) {
	q := *h
	top := q[0]
	q[0] = q[len(q)-1]
	q = q[:len(q)-1]
	for i, child := 0, 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1] < q[child] {
			child++
		}
		if q[i] <= q[child] {
			break
		}
		q[i], q[child] = q[child], q[i]
	}
	*h = q
	return uint32(top >> 32), int32(uint32(top))
}
