package tokenize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/infra/hub"
	"nuruk/infra/source"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/tokenize/bpe"
)

// Prepare loads the tokenizer, chooses its eod, and stores it for the workers.
func (s *Service) Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error {
	if r.Tokenizer == "" {
		return nil
	}
	note := func(fallback string) { s.Log.Info("tokenizer: " + fallback) }
	found, err := hub.FirstOf(append([]string{r.Tokenizer}, r.TokenizerFallbacks...), note, func(name string) (files, error) {
		return fetch(ctx, r.Path("."), name)
	})
	if err != nil {
		return r.Problemf("tokenizer", "%w", err)
	}
	parsed, err := found.parse()
	if err != nil {
		return r.Problemf("tokenizer", "%w", err)
	}
	if found.name == r.Tokenizer && !found.fromHub {
		spec.GivenFile("tokenizer", artifact.KeyOf("files", artifact.BlobOf(found.tokenizer), artifact.BlobOf(found.config)))
	}
	spec.Tokenizer = run.Tokenizer{Name: found.name, Size: parsed.Size()}
	if spec.Tokenizer.EOD, spec.Tokenizer.EODID, err = chooseEOD(parsed, r.EOD, found.config); err != nil {
		return r.Problemf("eod", "%w", err)
	}
	if spec.Tokenizer.File, err = s.Store.Put(ctx, found.tokenizer); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.load(spec.Tokenizer, func() (*bpe.Tokenizer, error) { return parsed, nil }) // it saves parsing twice
	return nil
}

// files is a tokenizer.json and, if one lies beside it, its tokenizer_config.json.
type files struct {
	name              string
	tokenizer, config []byte
	fromHub           bool
}

const tokenizerFile, configFile = "tokenizer.json", "tokenizer_config.json"

// Load loads a tokenizer by hub name, URL, or path relative to dir.
func Load(ctx context.Context, dir, name string) (*bpe.Tokenizer, error) {
	found, err := fetch(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	return found.parse()
}

func (f files) parse() (*bpe.Tokenizer, error) {
	parsed, err := bpe.Parse(f.tokenizer)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return parsed, nil
}

func fetch(ctx context.Context, dir, name string) (found files, err error) {
	found.name = name
	path := name
	if !source.IsURL(name) {
		if !filepath.IsAbs(name) {
			if path, err = filepath.Abs(filepath.Join(dir, name)); err != nil {
				return found, err
			}
		}
		if _, err := os.Stat(path); err != nil && hub.IsName(name) && filepath.Ext(name) != ".json" {
			return fetchFromHub(ctx, name)
		}
	}
	if !strings.HasSuffix(path, ".json") {
		path = strings.TrimSuffix(path, "/") + "/" + tokenizerFile
	}
	if found.tokenizer, err = read(ctx, path); err != nil {
		return found, err
	}
	found.config, err = read(ctx, path[:strings.LastIndexByte(path, '/')+1]+configFile)
	if errors.Is(err, source.ErrNoFile) {
		err = nil
	}
	return found, err
}

func fetchFromHub(ctx context.Context, name string) (found files, err error) {
	found.name, found.fromHub = name, true
	if found.tokenizer, err = hub.File(ctx, name, tokenizerFile); err != nil {
		return found, err
	}
	if found.config, err = hub.File(ctx, name, configFile); errors.Is(err, hub.ErrUnavailable) {
		err = nil
	}
	return found, err
}

func read(ctx context.Context, path string) ([]byte, error) {
	listed, err := source.List(ctx, path, "")
	if err != nil {
		return nil, err
	}
	return source.ReadAll(ctx, listed[0])
}

// chooseEOD returns the token that the recipe gives, or else the config's end
// token unless that ends a turn of chat, or else a usual one.
func chooseEOD(tokenizer *bpe.Tokenizer, given string, config []byte) (string, uint32, error) {
	candidates := []string{given}
	if given == "" {
		candidates = []string{"<|end_of_text|>", "<|endoftext|>", "</s>", "<eos>"}
		chat := []string{
			"<|im_end|>",
			"<|eot_id|>",
			"<|eom_id|>",
			"<|end|>",
			"<|return|>",
			"<end_of_turn>",
			"[|endofturn|]",
			"<|endofturn|>",
		}
		if end := endToken(config); !slices.Contains(chat, end) {
			candidates = slices.Insert(candidates, 0, end)
		}
	}
	for _, eod := range candidates {
		id, added := tokenizer.Added(eod)
		if !added {
			continue
		}
		if slices.Contains(tokenizer.Without(eod).NewEncoder().Encode(nil, eod), id) {
			return "", 0, fmt.Errorf("ordinary text can give the id of %q, so it cannot mark the end of a document", eod)
		}
		return eod, id, nil
	}
	if given != "" {
		return "", 0, fmt.Errorf("%q is not one of the tokenizer's added tokens", given)
	}
	return "", 0, errors.New("the tokenizer has no usual end-of-text token; name one of its added tokens")
}

// endToken reads eos_token, which is a string or an object.
func endToken(config []byte) string {
	var fields struct {
		EOS any `json:"eos_token"`
	}
	_ = json.Unmarshal(config, &fields, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if object, ok := fields.EOS.(map[string]any); ok {
		fields.EOS = object["content"]
	}
	token, _ := fields.EOS.(string)
	return token
}
