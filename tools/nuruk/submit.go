package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"nuruk/infra/bus"
	"nuruk/infra/embedded"
	"nuruk/infra/source"
	"nuruk/pipeline/route"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/sources"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

type submitCmd struct {
	Recipe string `arg:"" help:"The recipe's YAML file."`
	Upload string `enum:"auto,always,never" default:"auto" help:"Whether to copy local corpora to the store: auto, always or never. auto does unless the workers can see them."`
	JSON   bool   `help:"Print the run's id as JSON."`
	rebuilding
}

func (c *submitCmd) Run(ctx context.Context, con *console) error {
	a, r, spec, err := connectForRecipe(ctx, con.log, c.Recipe, c.Rebuild)
	if err != nil {
		return err
	}
	defer a.Close()
	if err := a.preview(ctx, con, spec); err != nil {
		return err
	}
	if err := c.upload(ctx, a, con, spec); err != nil {
		return err
	}
	var uploaded *run.Spec
	if slices.ContainsFunc(spec.Corpora, func(c run.Corpus) bool { return c.Copies != nil && !c.Published }) {
		uploaded = spec
	}
	if err := runstore.PutRecipe(ctx, a.Store, r, uploaded); err != nil {
		return err
	}
	started, err := a.Submit(ctx, spec, event.SharedPool)
	if err != nil {
		return err
	}
	a.warnOfAbsent(con.log, spec)
	return con.result(c.JSON, event.Place{Run: started.ID}, started.ID)
}

// upload asks the workers about each local or signed corpus's first and last file.
func (c *submitCmd) upload(ctx context.Context, a *app, con *console, spec *run.Spec) error {
	if sameMachine := embedded.URLsFromEnv().S3 == ""; c.Upload == "never" || c.Upload == "auto" && sameMachine {
		return nil
	}
	for i := range spec.Corpora {
		corpus := &spec.Corpora[i]
		first, last := corpus.Files[0], corpus.Files[len(corpus.Files)-1]
		if source.IsURL(first.URL) && first.Query == "" { // workers may lack the key to a signature
			continue
		}
		if sees, err := a.IngestSees(first, last); err != nil {
			return err
		} else if sees && c.Upload == "auto" {
			continue
		}
		con.log.Info("uploading " + corpus.Name + " for the workers")
		if err := sources.UploadCorpus(ctx, a.Store, corpus); err != nil {
			return fmt.Errorf("upload %s: %w", corpus.Name, err)
		}
	}
	return nil
}

const noWorker = "no worker is running; it waits for nuruk up or serve"

// warnOfAbsent names the services that a run of the shared pool needs, and that nothing runs.
func (a *app) warnOfAbsent(log *slog.Logger, spec *run.Spec) {
	members, _ := a.Bus.RollCall(event.SharedPool)
	absent := slices.DeleteFunc(route.Services(spec), func(service string) bool {
		return slices.ContainsFunc(members, func(m bus.Member) bool { return slices.Contains(m.Services, service) })
	})
	if len(members) == 0 {
		log.Warn(noWorker)
	} else if len(absent) > 0 {
		log.Warn("no worker is running for some services; it waits for nuruk serve " + strings.Join(absent, " "))
	}
}
