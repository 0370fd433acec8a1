package lineage

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"math/bits"

	"golang.org/x/crypto/blake2b"

	"nuruk/schemas/run"
)

// Step returns what the torch trainer reads at a step, from 1. It follows the trainer's data.py.
func (t *Tracer) Step(ctx context.Context, step int) (spans []Span, err error) {
	spec, blend := t.Results.Spec, t.Results.Blend
	switch {
	case spec.Train == nil:
		return nil, fmt.Errorf("%w step: run %s does not train", ErrNoSuch, spec.ID)
	case spec.Train.Training.NeMo:
		return nil, errors.New("NeMo orders its samples itself, so only the torch trainer's steps can be traced")
	case step < 1 || step > spec.Train.Training.Steps:
		return nil, fmt.Errorf("%w step: those of run %s are from 1 to %d", ErrNoSuch, spec.ID, spec.Train.Training.Steps)
	case blend == nil:
		return nil, fmt.Errorf("run %s has no dataset yet", spec.ID)
	}
	training, takes := spec.Train.Training, takesOf(blend)
	for row := range training.GlobalBatch {
		part, nth := takes.locate(int64(step-1)*int64(training.GlobalBatch) + int64(row))
		l, err := t.layout(ctx, blend[part].Corpus)
		if err != nil {
			return nil, err
		}
		total, length := l.sides[false].tokens(), int64(training.SeqLen)
		windows := (total + length - 1) / length
		start := length * permute(nth%windows, windows, fmt.Sprintf("%d/%d/%d", training.Seed, part, nth/windows))
		for left := length + 1; left > 0; start = 0 {
			tokens := min(left, total-start)
			spans, left = append(spans, Span{Place: l.place(false, start, tokens), Sample: &row}), left-tokens
		}
	}
	return spans, t.fill(ctx, spans)
}

// takes holds, for each corpus, its fraction of the samples that the corpora before it leave.
type takes []*big.Rat

func takesOf(blend []run.Part) takes {
	all, rest := make(takes, len(blend)), new(big.Rat)
	for i := len(blend) - 1; i >= 0; i-- {
		share := new(big.Rat).SetFloat64(float64(float32(blend[i].Share)))
		all[i] = share.Quo(share, rest.Add(rest, share))
	}
	return all
}

// locate returns a sample's corpus, and how many of that corpus's samples come before it.
func (t takes) locate(sample int64) (part int, nth int64) {
	for part, take := range t[:len(t)-1] {
		among := func(samples int64) int64 {
			n := big.NewInt(samples)
			return n.Div(n.Mul(n, take.Num()), take.Denom()).Int64()
		}
		before := among(sample)
		if among(sample+1) > before {
			return part, before
		}
		sample -= before
	}
	return len(t) - 1, sample
}

// permute returns where a shuffle of so many things puts the ith: a Feistel network.
func permute(i, size int64, key string) int64 {
	half := (bits.Len64(uint64(max(size-1, 1))) + 1) / 2
	mask := int64(1)<<half - 1
	for {
		left, right := i>>half, i&mask
		for turn := range 4 {
			noise, _ := blake2b.New(8, nil) // the size is valid
			fmt.Fprintf(noise, "%s/%d/%d", key, turn, right)
			left, right = right, left^int64(binary.BigEndian.Uint64(noise.Sum(nil)))&mask
		}
		i = left<<half | right
		if i < size {
			return i
		}
	}
}
