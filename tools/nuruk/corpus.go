package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/source"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
)

type corpusCmd struct {
	Add    corpusAddCmd    `cmd:"" help:"Publish a corpus to a recipe, which starts a run."`
	Remove corpusRemoveCmd `cmd:"" help:"Take a published corpus out of a recipe's later runs."`
}

// readingFlags are the keys of a corpus that say how to read its files.
type readingFlags struct {
	Text      []string `sep:"none" placeholder:"PATH" help:"The column or JSON path of the text. Repeat it to join several."`
	Documents string   `placeholder:"PATH" help:"The JSON path of the documents, such as data[]."`
	Format    string   `enum:",jsonl,json,csv,tsv,text,lines" default:"" help:"jsonl, json, csv, tsv, text or lines, in place of detection."`
	Quoting   *bool    `negatable:"" help:"Whether quotation marks enclose the fields of a table, in place of detection."`
	Encoding  string   `help:"The encoding, in place of detection."`
	ID        string   `placeholder:"PATH" help:"The column or JSON path of the id."`
	Metadata  []string `sep:"none" placeholder:"PATH" help:"A further field to keep with each document. Repeat it for more."`
}

// corpus returns a corpus at a path, which it makes absolute.
func (f readingFlags) corpus(path string) (c recipe.Corpus, err error) {
	if !source.IsURL(path) {
		path, err = filepath.Abs(path)
	}
	return recipe.Corpus{
		Path: path, Format: f.Format, Quoting: f.Quoting, Encoding: f.Encoding,
		Documents: f.Documents, Text: f.Text, ID: f.ID, Metadata: f.Metadata,
	}, err
}

// recipeName takes a recipe's name, or its file.
func recipeName(arg string) (string, error) {
	if extension := filepath.Ext(arg); extension != ".yaml" && extension != ".yml" && recipe.IsName(arg) {
		return norm.NFC.String(arg), nil
	}
	r, err := loadRecipe(arg)
	if err != nil {
		return "", err
	}
	return r.Name, nil
}

type corpusAddCmd struct {
	Recipe string `arg:"" help:"The recipe's name or file."`
	Name   string `arg:"" help:"The corpus's name."`
	Path   string `arg:"" help:"Its file, folder, glob or URL, under a root that nuruk up allows."`

	readingFlags `embed:""`
	Language     string   `help:"The language of its text."`
	Weight       *float64 `help:"Its part of the blend, if the recipe has weights."`
	Fraction     *float64 `help:"The share of its documents to take."`
	Translate    string   `placeholder:"LANGUAGE" help:"Translate it to ko or en."`
	Score        string   `placeholder:"RUBRIC" help:"Score it by edu or news."`
	Optional     bool     `help:"Let runs go on if it ends empty."`
	JSON         bool     `help:"Print the answer as JSON."`
}

func (c *corpusAddCmd) event() (added event.CorpusAdded, err error) {
	corpus, err := c.corpus(c.Path)
	if err != nil {
		return added, err
	}
	corpus.Name, corpus.Language, corpus.Weight, corpus.Optional = c.Name, c.Language, c.Weight, c.Optional
	if c.Fraction != nil {
		corpus.Select = &recipe.Select{Fraction: c.Fraction}
	}
	whole := struct {
		recipe.Corpus
		Translate map[string]string `json:"translate,omitzero"`
		Score     map[string]string `json:"score,omitzero"`
	}{Corpus: corpus}
	if c.Translate != "" {
		whole.Translate = map[string]string{"to": c.Translate}
	}
	if c.Score != "" {
		whole.Score = map[string]string{"rubric": c.Score}
	}
	if added.Recipe, err = recipeName(c.Recipe); err == nil {
		added.Corpus, err = json.Marshal(whole)
	}
	return added, err
}

func (c *corpusAddCmd) Run(ctx context.Context, con *console) error {
	added, err := c.event()
	if err != nil {
		return err
	}
	a, err := connect(ctx, con.log)
	if err != nil {
		return err
	}
	defer a.Close()
	waiting, cancel := context.WithTimeoutCause(ctx, 10*time.Minute, errors.New("none came in ten minutes; the message is stored"))
	defer cancel()
	answer, err := a.Bus.Add(waiting, added)
	switch {
	case err != nil:
		return errors.Join(err, context.Cause(waiting))
	case answer == nil:
		con.log.Warn(noWorker + ", which may yet refuse it")
		return con.result(c.JSON, map[string]bool{"queued": true}, "queued")
	case answer.Accepted:
		return con.result(c.JSON, answer, answer.Run)
	case c.JSON:
		_ = con.result(true, answer, "")
	}
	return usageError{errors.New("refused: " + answer.Reason)}
}

type corpusRemoveCmd struct {
	Recipe string `arg:"" help:"The recipe's name or file."`
	Name   string `arg:"" help:"The published corpus's name."`
}

func (c *corpusRemoveCmd) Run(ctx context.Context, con *console) error {
	name, err := recipeName(c.Recipe)
	if err != nil {
		return err
	}
	a, err := connect(ctx, con.log)
	if err != nil {
		return err
	}
	defer a.Close()
	removed, names, err := runstore.RemoveAddition(ctx, a.Store, name, norm.NFC.String(c.Name))
	if err != nil {
		return err
	} else if !removed {
		return usageError{fmt.Errorf("%s has no published corpus %s; it has [%s]", name, c.Name, some(names, 20))}
	}
	con.log.Info(fmt.Sprintf("later runs of %s leave %s out", name, c.Name))
	return nil
}
