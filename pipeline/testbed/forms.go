package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/python"
)

// Outsiders has what other people's programs would use: pyarrow to write
// corpora, and nats-py to publish them.
func Outsiders() python.Env {
	return python.Env{Name: "outsiders", Pins: "pyarrow==27.0.0\nnats-py==2.16.0\n"}
}

// WriteForms saves texts in each of the named forms, or in all that forms.py
// knows, with a folder for each in dir.
func WriteForms(ctx context.Context, py python.Interpreter, texts []string, dir string, forms ...string) error {
	source := filepath.Join(dir, "source.jsonl")
	defer os.Remove(source)
	err := disk.Write(source, func(w io.Writer) (err error) {
		for i := 0; i < len(texts) && err == nil; i++ {
			err = json.NewEncoder(w).Encode(map[string]string{"text": texts[i]})
		}
		return err
	})
	if err != nil {
		return err
	}
	_, here, _, _ := runtime.Caller(0)
	return py.Run(ctx,
		python.Command{Module: filepath.Join(filepath.Dir(here), "forms.py"), Args: append([]string{source, dir}, forms...)})
}

// Forms returns model-written Korean documents, and a folder that has them in every form.
func Forms(t testing.TB) (texts []string, dir string) {
	for i := range 24 {
		texts = append(texts, fmt.Sprintf(`[%d] 누룩과 술 빚기
밀을 빻아 반죽하고, 따뜻한 곳에서 %d일 동안 띄운다. 어른들은 "기다림이 맛을 낸다"고 했다; 大韓의 오랜 방법이다.
똠양꿍에 곁들여도 좋다. 온도는 20 < t & t < 30, 그릇은 12" 크기, 기록은 C:\술에 둔다.`, i, i+7))
	}
	dir = t.TempDir()
	require.NoError(t, WriteForms(t.Context(), Python(t, Outsiders()), texts, dir))
	return texts, dir
}
