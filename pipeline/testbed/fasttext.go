package testbed

import (
	"encoding/binary"

	"nuruk/infra/python"
)

// FastText is the library that owns the format of the classifiers.
func FastText() python.Env {
	return python.Env{Name: "fasttext", Pins: "fasttext-numpy2==0.10.4\nnumpy==2.4.6\n"}
}

// Classifier returns a fastText model of one dimension, with the labels good and bad.
// A text that has the word is nearly certain to be bad. Any other is good with a probability of about 0.88.
func Classifier(word string) []byte {
	const dim, softmax, supervised, words, labels = 1, 3, 3, 2, 2
	parts := []any{
		[]int32{793712314, 12, dim, 0, 0, 0, 0, 1, softmax, supervised, 0, 0, 0, 0}, 0.0,
		[]int32{words + labels, words, labels}, []int64{0, -1},
	}
	for i, name := range []string{"</s>", word, "__label__good", "__label__bad"} {
		parts = append(parts, []byte(name+"\x00"), int64(1), i >= words)
	}
	parts = append(parts, false, []int64{words, dim}, []float32{1, -9}, false, []int64{labels, dim}, []float32{1, -1})
	var file []byte
	for _, part := range parts {
		file, _ = binary.Append(file, binary.LittleEndian, part) // each is of fixed size
	}
	return file
}
