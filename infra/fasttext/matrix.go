package fasttext

// A matrix has a row for each word and bucket, or for each label.
type matrix interface {
	addRow(to []float32, row int)
	dotRow(with []float32, row int) float32
}

// readMatrix requires the shape that the dictionary implies, so that no row can be missing.
func readMatrix(r *reader, isQuantized bool, rows, columns int64) matrix {
	hasNorms := isQuantized && value[bool](r)
	shape := value[[2]int64](r)
	if !r.require(shape == [2]int64{rows, columns}, "a matrix is %d by %d in place of %d by %d", shape[0], shape[1], rows, columns) {
		return nil
	}
	if !isQuantized {
		return dense(values[float32](r, rows*columns))
	}
	q := &quantized{codes: values[byte](r, int64(value[int32](r)))}
	q.quantizer = readQuantizer(r, columns)
	r.require(int64(len(q.codes)) == rows*int64(q.Parts), "its codes do not fit its rows")
	if hasNorms {
		q.normCodes = values[byte](r, rows)
		q.norms = readQuantizer(r, 1).centroids
	}
	return q
}

// A dense matrix is its rows, one after another.
type dense []float32

func (d dense) addRow(to []float32, row int) {
	for i, x := range d[row*len(to):][:len(to)] {
		to[i] += x
	}
}

func (d dense) dotRow(with []float32, row int) (sum float32) {
	for i, x := range d[row*len(with):][:len(with)] {
		sum += x * with[i]
	}
	return sum
}

// centroidCount is how many centroids each part of a row chooses from.
const centroidCount = 256

// A quantizer cuts a row into parts of one width, but for the last.
type quantizer struct {
	layout
	centroids []float32
}

type layout struct{ Dim, Parts, Width, LastWidth int32 }

func readQuantizer(r *reader, columns int64) quantizer {
	l := value[layout](r)
	covered := (int64(l.Parts)-1)*int64(l.Width) + int64(l.LastWidth)
	fits := min(l.Parts, l.Width, l.LastWidth) > 0 && covered == columns && int64(l.Dim) == columns
	r.require(fits, "its quantizer does not fit its rows")
	return quantizer{l, values[float32](r, columns*centroidCount)}
}

// centroid also returns the column at which its part starts.
func (q quantizer) centroid(part int, code byte) (column int, centroid []float32) {
	column, width := part*int(q.Width), int(q.Width)
	if part == int(q.Parts)-1 {
		width = int(q.LastWidth)
	}
	return column, q.centroids[column*centroidCount+int(code)*width:][:width]
}

// A quantized matrix has a centroid's code for each part of each row, and perhaps one for the row's norm.
type quantized struct {
	quantizer
	codes, normCodes []byte
	norms            []float32
}

func (q *quantized) row(row int) (codes []byte, norm float32) {
	codes = q.codes[row*int(q.Parts):][:q.Parts]
	if q.norms == nil {
		return codes, 1
	}
	return codes, q.norms[q.normCodes[row]]
}

func (q *quantized) addRow(to []float32, row int) {
	codes, norm := q.row(row)
	for part, code := range codes {
		column, centroid := q.centroid(part, code)
		for i, x := range centroid {
			to[column+i] += norm * x
		}
	}
}

func (q *quantized) dotRow(with []float32, row int) (sum float32) {
	codes, norm := q.row(row)
	for part, code := range codes {
		column, centroid := q.centroid(part, code)
		for i, x := range centroid {
			sum += x * with[column+i]
		}
	}
	return sum * norm
}
