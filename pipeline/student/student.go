// Package student learns to give a judge's scores cheaply.
//
// The student is a ridge regression on hashed character n-grams, weighted by inverse document frequency.
// Its raw estimates are then calibrated: each becomes the score that has the same rank among the judge's.
// So any threshold keeps about the share that it would keep of the judge's own scores.
package student

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"sort"

	"github.com/zeebo/xxh3"

	"nuruk/pipeline/prose"
)

// Draw gives a text a number that looks random. A sample is the texts with the lowest draws, so a larger one only adds texts.
func Draw(text string) uint64 {
	const seed = 1 // or a corpus that was selected by a hash would have only low draws
	return xxh3.HashStringSeed(text, seed)
}

// A Model is a trained student. It is safe for concurrent use.
type Model struct {
	mean     float32
	features *[featureCount]feature
	// levels has each score that the judge gave, from the lowest.
	levels []level
}

type feature struct {
	// Weight includes the feature's inverse document frequency. Square is that frequency, squared.
	Weight, Square float32
}

// A level is a score, and the lowest estimate that earns it.
type level struct {
	Score float64
	From  float32
}

// A Scorer scores texts with a model, one at a time.
type Scorer struct {
	model  *Model
	hasher hasher
}

// NewScorer returns one for a goroutine.
func (m *Model) NewScorer() *Scorer { return &Scorer{model: m} }

// Score returns a text's score on the judge's scale, and the estimate behind it.
func (s *Scorer) Score(text string) (score float64, estimate float32) {
	estimate = s.estimate(prose.Excerpt(text, prose.ExcerptSize))
	return s.model.levelOf(estimate), estimate
}

func (s *Scorer) estimate(excerpt string) float32 {
	estimate, _ := s.model.estimate(s.hasher.features(excerpt))
	return estimate
}

// estimate also returns the length of the feature vector, which is divided by that.
func (m *Model) estimate(features []uint32) (estimate, length float32) {
	var sum, squares float32
	for _, i := range features {
		f := m.features[i%featureCount]
		sum, squares = sum+f.Weight, squares+f.Square
	}
	length = float32(math.Sqrt(float64(squares)))
	return m.mean + sum/length, length
}

func (m *Model) levelOf(estimate float32) float64 {
	above := sort.Search(len(m.levels), func(i int) bool { return m.levels[i].From > estimate })
	return m.levels[max(above-1, 0)].Score
}

// header begins a stored model. The mean, the features and the levels follow, little-endian.
const header = "nuruk student 1\n"

// Encode returns the model as it is stored.
func (m *Model) Encode() []byte {
	data := []byte(header)
	for _, part := range []any{m.mean, m.features, m.levels} {
		data, _ = binary.Append(data, binary.LittleEndian, part) // they are of fixed size
	}
	return data
}

// Decode reads what [Model.Encode] returned.
func Decode(data []byte) (*Model, error) {
	m := &Model{features: new([featureCount]feature)}
	body, known := bytes.CutPrefix(data, []byte(header))
	levels := (len(body) - binary.Size(m.mean) - binary.Size(m.features)) / binary.Size(level{})
	if !known || levels < 1 {
		return nil, errors.New("this nuruk cannot read the stored student; upgrade it")
	}
	m.levels = make([]level, levels)
	r := bytes.NewReader(body)
	return m, errors.Join(
		binary.Read(r, binary.LittleEndian, &m.mean),
		binary.Read(r, binary.LittleEndian, m.features),
		binary.Read(r, binary.LittleEndian, m.levels))
}
