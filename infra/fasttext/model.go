package fasttext

import (
	"math"
	"slices"
)

// A Model is a classifier. It is safe for concurrent use.
type Model struct {
	header
	entries map[string]int32 // the words, and then the labels
	labels  []string
	kept    map[uint32]int32 // a pruned model's rows, by bucket

	input, output matrix
	tree          []node
}

// LabelNames returns the labels as the file has them.
func (m *Model) LabelNames() []string { return slices.Clone(m.labels) }

// floor is what the library adds to a probability before it takes the logarithm, and never takes off again.
const floor = 1e-5

// Probability returns what the library reports for a label, given by its index, when a text's line breaks are spaces.
func (m *Model) Probability(text string, label int) float32 {
	hidden, rows := make([]float32, m.Dim), 0
	m.eachRow(text, func(row int) {
		m.input.addRow(hidden, row)
		rows++
	})
	if rows == 0 {
		return 0
	}
	for i := range hidden {
		hidden[i] *= float32(1 / float64(rows))
	}
	switch m.Loss {
	case softmax:
		return float32(m.softmax(hidden, label) + floor)
	case hierarchicalSoftmax:
		return float32(m.alongTree(hidden, label))
	default:
		return float32(tabledSigmoid(m.output.dotRow(hidden, label)) + floor)
	}
}

func (m *Model) softmax(hidden []float32, label int) float64 {
	own := m.output.dotRow(hidden, label)
	var sum float64
	for other := range m.labels {
		sum += math.Exp(float64(m.output.dotRow(hidden, other) - own))
	}
	return 1 / sum
}

func sigmoid(x float32) float64 { return 1 / (1 + math.Exp(-float64(x))) }

// tabledSigmoid has the steps of the library's table.
func tabledSigmoid(x float32) float64 {
	const limit, stepsPerUnit = 8, 32
	switch {
	case x < -limit:
		return 0
	case x > limit:
		return 1
	}
	step := float32(math.Floor(float64((x + limit) * stepsPerUnit)))
	return sigmoid(step/stepsPerUnit - limit)
}

// A node is one of a Huffman tree. The labels come first, and the root last.
type node struct {
	parent  int
	count   int64
	isRight bool
}

// unbuilt is the count of an inner node that has no children yet.
const unbuilt = 1e15

// huffman builds the library's tree from the labels' counts, which fall from the first to the last.
func huffman(counts []int64) []node {
	tree := slices.Repeat([]node{{count: unbuilt}}, 2*len(counts)-1)
	for i, count := range counts {
		tree[i].count = count
	}
	leaf, inner := len(counts)-1, len(counts)
	for parent := len(counts); parent < len(tree); parent++ {
		var count int64
		for _, isRight := range []bool{false, true} {
			child := inner
			if leaf >= 0 && tree[leaf].count < tree[inner].count {
				child, leaf = leaf, leaf-1
			} else {
				inner++
			}
			tree[child].parent, tree[child].isRight = parent, isRight
			count += tree[child].count
		}
		tree[parent].count = count
	}
	return tree
}

func (m *Model) alongTree(hidden []float32, label int) float64 {
	probability := 1.0
	for at := label; at < len(m.tree)-1; at = m.tree[at].parent {
		turn := sigmoid(m.output.dotRow(hidden, m.tree[at].parent-len(m.labels)))
		if !m.tree[at].isRight {
			turn = 1 - turn
		}
		probability *= turn + floor
	}
	return probability
}
