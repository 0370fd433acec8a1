package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"nuruk/infra/human"
	"nuruk/infra/source"
	"nuruk/services/ingest"
	"nuruk/services/tokenize"
)

type tokenizersCmd struct {
	Compare compareCmd `cmd:"" help:"Show characters and bytes per token on a recipe's corpora, by language."`
}

type compareCmd struct {
	Recipe     string   `arg:"" help:"The recipe's YAML file."`
	Tokenizers []string `arg:"" optional:"" name:"tokenizer" help:"Hub names, paths or URLs to compare with the recipe's own and its fallbacks."`
	Sample     int      `default:"1000000" placeholder:"BYTES" help:"How much text to take from each corpus (default: ${default})."`
	JSON       bool     `help:"Print the rows as JSON."`
}

// A compression is how one tokenizer does on one language. More per token is better.
type compression struct {
	Language           string  `json:"language"`
	Tokenizer          string  `json:"tokenizer"`
	IDs                int     `json:"ids"`
	Tokens             int     `json:"tokens"`
	CharactersPerToken float64 `json:"characters_per_token"`
	BytesPerToken      float64 `json:"bytes_per_token"`
}

func (c *compareCmd) Run(ctx context.Context, con *console) error {
	r, err := loadRecipe(c.Recipe)
	if err != nil {
		return err
	}
	samples, err := ingest.ByLanguage(ctx, r, c.Sample)
	if err != nil {
		return err
	}
	var rows []compression
	own := append([]string{r.Tokenizer}, r.TokenizerFallbacks...)
	if r.Tokenizer == "" {
		own = nil
	}
	if len(own)+len(c.Tokenizers) == 0 {
		return usageError{errors.New("the recipe has no tokenizer, so name some to compare")}
	}
	for i, name := range slices.Concat(own, c.Tokenizers) {
		dir := "."
		if i < len(own) {
			dir = r.Path(".")
		}
		tokenizer, err := tokenize.Load(ctx, dir, name)
		if mistyped := errors.Is(err, source.ErrNoFile); mistyped && i >= len(own) {
			return usageError{err}
		} else if err != nil {
			con.log.Warn("a tokenizer is left out", "error", err)
			continue
		}
		encoder := tokenizer.NewEncoder()
		for _, language := range slices.Sorted(maps.Keys(samples)) {
			row := compression{Language: language, Tokenizer: name, IDs: tokenizer.Size()}
			var characters, bytes int
			for _, text := range samples[language] {
				row.Tokens += len(encoder.Encode(nil, text))
				characters += utf8.RuneCountInString(text)
				bytes += len(text)
			}
			tokens := float64(max(row.Tokens, 1))
			row.CharactersPerToken, row.BytesPerToken = float64(characters)/tokens, float64(bytes)/tokens
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return errors.New("there is nothing to compare: no tokenizer loads, or no corpus has text")
	}
	slices.SortStableFunc(rows, func(a, b compression) int {
		return cmp.Or(cmp.Compare(a.Language, b.Language), cmp.Compare(a.Tokens, b.Tokens))
	})
	return show(con, c.JSON, rows, nil, func(w io.Writer) { printCompression(w, rows) })
}

func printCompression(w io.Writer, rows []compression) {
	t := newTable("<language", "<tokenizer", "ids", "tokens", "chars/token", "bytes/token")
	chart := newTable("<language", "<tokenizer", "<characters per token; longer is better")
	longest := slices.MaxFunc(rows,
		func(a, b compression) int { return cmp.Compare(a.CharactersPerToken, b.CharactersPerToken) }).CharactersPerToken
	for _, row := range rows {
		name, perToken := strings.TrimSuffix(row.Tokenizer, "/tokenizer.json"), fmt.Sprintf("%.2f", row.CharactersPerToken)
		if filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
			name = filepath.Base(name)
		}
		t.add(row.Language, name, human.Number(row.IDs), human.Number(row.Tokens), perToken, fmt.Sprintf("%.2f", row.BytesPerToken))
		chart.add(row.Language, name, strings.Repeat("█", int(math.Round(40*row.CharactersPerToken/longest)))+" "+perToken)
	}
	t.print(w)
	fmt.Fprintln(w)
	chart.print(w)
}
