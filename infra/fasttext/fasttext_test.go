package fasttext_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/fasttext"
	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

func read(file []byte) (*fasttext.Model, error) {
	return fasttext.Read(bytes.NewReader(file), int64(len(file)))
}

// trainModels has the library train on real Korean and English, and returns the models' paths and some other texts.
func trainModels(t *testing.T) (models, texts []string) {
	dir := t.TempDir()
	var few, many strings.Builder
	for n, corpus := range []string{"labelled-nsmc", "math-gsm8k-train", "ko-wiki", "en-wiki"} {
		all := testbed.Texts(t, testbed.Shared(t, "corpus", corpus+".jsonl.gz"), "text")
		lines := strings.Split(strings.Join(all[:min(len(all), 600)], "\n"), "\n")
		for i, line := range lines[:500-50*n] {
			fmt.Fprintf(&few, "__label__%s %.200s\n", corpus, line)
			fmt.Fprintf(&many, "__label__%d-%d %.200s\n", n, i%(70+n), line)
		}
		texts = append(append(texts, lines[500:540]...), fmt.Sprintf("%.3000s", all[len(all)-1]))
	}
	texts = append(texts, "", " \t\r\v\f", "똠양꿍\x00😀\u00a0é\u3000<>", "__label__ko-wiki __label__new 영화", "영화 </s> the rest")
	encoded, err := json.Marshal(texts)
	require.NoError(t, errors.Join(err,
		disk.WriteBytes(filepath.Join(dir, "texts.json"), encoded),
		disk.WriteBytes(filepath.Join(dir, "few.txt"), []byte(few.String())),
		disk.WriteBytes(filepath.Join(dir, "many.txt"), []byte(many.String()))))
	// On one thread the library sets only a tenth of its first weights. The variable makes the rest zero.
	oracle := python.Command{Module: "testdata/oracle.py", Args: []string{dir}, Env: []string{"MALLOC_PERTURB_=255"}}
	require.NoError(t, testbed.Python(t, testbed.FastText()).Run(t.Context(), oracle))
	models, err = filepath.Glob(filepath.Join(dir, "*.[bf][it][nz]"))
	require.NoError(t, err)
	require.Len(t, models, 11)
	return models, texts
}

func TestProbabilitiesAreTheLibrarys(t *testing.T) {
	models, texts := trainModels(t)
	for _, path := range models {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.ReadFile(path)
			require.NoError(t, err)
			model, err := read(file)
			require.NoError(t, err)
			want, err := disk.ReadJSON[[]map[string]float64](path + ".json")
			require.NoError(t, err)
			labels, worst := model.LabelNames(), 0.0
			for i, text := range texts {
				for label := 0; label < len(labels); label += 1 + len(labels)/10 {
					worst = max(worst, math.Abs((*want)[i][labels[label]]-float64(model.Probability(text, label))))
					require.Less(t, worst, 0.0001, "%s of %q", labels[label], text)
				}
			}
			t.Logf("the largest difference is %.2g", worst)

			for _, size := range []int{0, 50, 100, len(file) / 2, len(file) - 1} {
				_, err := read(file[:size])
				require.ErrorIs(t, err, fasttext.ErrFormat, "cut to %d bytes", size)
			}
		})
	}
}

// quantized returns a pruned model with hierarchical softmax and n-grams, for the fuzzer to start from.
func quantized() []byte {
	parts := []any{
		[]int32{793712314, 12, 1, 0, 0, 0, 0, 2, 1, 3, 2, 1, 3, 0}, 0.0, []int32{3, 1, 2}, []int64{0, 1},
		[]byte("</s>\x00"), int64(1), false, []byte("a\x00"), int64(2), true, []byte("b\x00"), int64(1), true, []int32{1, 0},
	}
	quantizer := []any{[]int32{1, 1, 1, 1}, make([]float32, 256)}
	for range 2 {
		parts = slices.Concat(parts, []any{true, true, []int64{2, 1}, int32(2), []byte{0, 1}}, quantizer, []any{[]byte{0, 1}}, quantizer)
	}
	var file []byte
	for _, part := range parts {
		file, _ = binary.Append(file, binary.LittleEndian, part)
	}
	return file
}

func TestAFileWhoseSizesLieIsRefusedWithoutAllocatingThem(t *testing.T) {
	for _, honest := range [][]byte{testbed.Classifier("spam"), quantized()} {
		_, err := read(honest)
		require.NoError(t, err)
		_, err = read(append(slices.Clone(honest), 0))
		require.ErrorContains(t, err, "follow its end")

		const dim, entries, words, labels, pruned = 8, 64, 68, 72, 84
		for at := range len(honest) - 4 {
			file := slices.Clone(honest)
			binary.LittleEndian.PutUint32(file[at:], math.MaxInt32)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := read(file)
			runtime.ReadMemStats(&after)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), "at byte %d", at)
			if slices.Contains([]int{dim, entries, words, labels, pruned + 4}, at) {
				require.ErrorIs(t, err, fasttext.ErrFormat, "at byte %d", at)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(testbed.Classifier("spam"), "spam and eggs")
	f.Add(quantized(), "누룩 a b")
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		model, err := read(file)
		if err != nil {
			require.ErrorIs(t, err, fasttext.ErrFormat)
			return
		}
		for label := range model.LabelNames() {
			probability := model.Probability(text, label)
			require.False(t, probability < 0 || probability > 1.1, probability)
		}
	})
}
