package export

import (
	"context"
	"errors"
	"io"
	"path"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/internal/infra/disk"
	"nuruk/internal/infra/ledger"
	"nuruk/internal/infra/store"
	"nuruk/internal/schemas/artifact"
	"nuruk/internal/schemas/run"
	"nuruk/internal/schemas/shard"
)

// Run makes dir hold what a run has produced. An earlier run's dataset or model
// stays only if this one stopped short of its own. The head start may be nil.
func Run(ctx context.Context, s *store.Store, dir string, results *ledger.Results, ahead *HeadStart) error {
	files, err := Files(ctx, s, results)
	if err != nil {
		return err
	}
	if ahead != nil {
		ahead.give(files)
	}
	var keep []string
	if results.Blend == nil {
		keep = append(keep, "dataset")
	}
	if results.Model == nil && !results.Complete() {
		keep = append(keep, "model")
	}
	if err := Sync(dir, files, keep...); err != nil || results.Blend == nil {
		return err
	}
	return writeCard(dir, results)
}

// Files returns all that a run has produced, less its summary.
func Files(ctx context.Context, s *store.Store, results *ledger.Results) (files []File, err error) {
	if results.Blend != nil {
		if files, _, err = Dataset(ctx, s, results.Blend, FileSize); err != nil {
			return nil, err
		}
		files = under("dataset", files)
	}
	if results.Model != nil {
		files = append(files, under("model", Model(ctx, s, results.Model.Files))...)
	}
	for name, packed := range results.Corpora {
		if packed.Kept < packed.Read || packed.Skipped > 0 {
			files = append(files, dropped(ctx, s, name, packed))
		}
	}
	return files, nil
}

// Summary writes summary.json in dir.
func Summary(dir string, summary run.Summary) error {
	return disk.Write(filepath.Join(dir, "summary.json"), func(w io.Writer) error { return JSON(w, summary) })
}

// JSON writes a value as users get it: indented, with keys in a stable order.
func JSON(w io.Writer, value any) error {
	err := json.MarshalWrite(w, value, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	_, newlineErr := io.WriteString(w, "\n")
	return errors.Join(err, newlineErr)
}

// Model returns the files of a Hugging Face folder.
func Model(ctx context.Context, s *store.Store, model map[string]artifact.Blob) (files []File) {
	for name, blob := range model {
		files = append(files, Blob(ctx, s, name, blob))
	}
	return files
}

// Blob returns a file that holds a blob.
func Blob(ctx context.Context, s *store.Store, path string, blob artifact.Blob) File {
	return File{Path: path, Key: artifact.Key(blob.BLAKE3), Size: blob.Size, Write: func(w io.Writer) error { return s.Copy(ctx, w, blob) }}
}

// Literal returns a file that holds data.
func Literal(path string, data []byte) File {
	return File{Path: path, Key: artifact.Key(artifact.BlobOf(data).BLAKE3), Size: int64(len(data)), Write: func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

// dropped returns the file that lists a corpus's dropped documents.
func dropped(ctx context.Context, s *store.Store, corpus string, packed run.Packed) File {
	return File{Path: path.Join("dropped", corpus+".jsonl"), Key: artifact.Key(packed.Listing.BLAKE3), Write: func(w io.Writer) error {
		listing, err := s.GetListing(ctx, packed.Listing)
		if err != nil {
			return err
		}
		for _, blob := range listing.Drops() {
			data, err := s.Get(ctx, blob)
			if err != nil {
				return err
			}
			if err := shard.Lines(data, func(lines io.Reader) error {
				_, err := io.Copy(w, lines)
				return err
			}); err != nil {
				return err
			}
		}
		return nil
	}}
}

func under(folder string, files []File) []File {
	for i := range files {
		files[i].Path = path.Join(folder, files[i].Path)
	}
	return files
}
