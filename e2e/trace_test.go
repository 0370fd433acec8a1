package e2e

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

// traced is a document as nuruk trace prints it.
type traced struct {
	Corpus, ID, Reason, Text, Original string
	Kept                               bool
	Score                              int
	Survivor                           *traced
}

func (p *project) trace(doc string, flags ...string) traced {
	p.t.Helper()
	found := decode[[]traced](p.t, p.ok(append([]string{"trace", "--json", "--doc", doc}, flags...)...))
	require.Len(p.t, found, 1)
	return found[0]
}

// requireCard checks that the dataset card has each file's size and checksum, and some other texts.
func (p *project) requireCard(texts ...string) {
	for name := range p.digests("out/dataset") {
		if data := p.read("out/dataset/" + name); strings.Contains(name, "/") {
			texts = append(texts, fmt.Sprintf("%s | %d | `%08x` |", name, len(data), crc32.ChecksumIEEE([]byte(data))))
		}
	}
	for _, text := range texts {
		require.Contains(p.t, p.read("out/dataset-card.md"), text)
	}
}

// requireStepsTraced compares what trace says of some steps with the batches that the trainer's own code reads.
func (p *project) requireStepsTraced(steps ...string) {
	for _, step := range steps {
		p.write("step-"+step+".json", p.ok("trace", "--json", "--step", step))
	}
	require.NoError(p.t, testbed.Python(p.t, python.Torch()).Run(p.t.Context(), python.Command{
		Module: "testdata/check_steps.py", Args: append([]string{p.dir, smallTokenizer}, steps...),
	}))
}
