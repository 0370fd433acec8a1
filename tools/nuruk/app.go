package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"nuruk/infra/bus"
	"nuruk/infra/disk"
	"nuruk/infra/embedded"
	"nuruk/infra/history"
	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/pipeline/asking"
	"nuruk/pipeline/worker"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/curate"
	"nuruk/services/dashboard"
	"nuruk/services/eval"
	"nuruk/services/ingest"
	"nuruk/services/pack"
	"nuruk/services/plan"
	"nuruk/services/recorder"
	"nuruk/services/recovery"
	"nuruk/services/score"
	"nuruk/services/tokenize"
	"nuruk/services/trainlaunch"
	"nuruk/services/translate"
)

// An app is the connections to the three servers, and the services on them.
type app struct {
	servers *embedded.Client
	bus     *bus.Bus
	store   *store.Store
	history *history.History
	fleet   *asking.Fleet

	plan      *plan.Service
	recorder  *recorder.Service
	recovery  *recovery.Service
	dashboard *dashboard.Service
	routes    []worker.Route
}

func defaultWorkdir(home string) string { return filepath.Join(home, "work") }

func joinServers(ctx context.Context) (*embedded.Client, error) {
	home, err := disk.Home()
	if err != nil {
		return nil, err
	}
	return embedded.Join(ctx, home, embedded.URLsFromEnv())
}

// installHistory installs chDB, unless an outside ClickHouse takes its place.
func installHistory(ctx context.Context, log *slog.Logger) error {
	if embedded.URLsFromEnv().ClickHouse != "" {
		return nil
	}
	_, err := python.History().Install(ctx, func(line string) { log.Info(line) })
	return err
}

// readyHistory is for a command that is about to read the history.
func (a *app) readyHistory(ctx context.Context, log *slog.Logger) error {
	if err := installHistory(ctx, log); err != nil {
		return err
	}
	return a.history.Migrate(ctx)
}

func connect(ctx context.Context, log *slog.Logger) (_ *app, err error) {
	home, err := disk.Home()
	if err != nil {
		return nil, err
	}
	a := new(app)
	if a.servers, err = joinServers(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			a.close()
		}
	}()
	if a.bus, err = bus.Connect(ctx, a.servers.NATS, log); err != nil {
		return nil, err
	}
	if a.store, err = store.Open(ctx, a.servers.S3); err != nil {
		return nil, err
	}
	if a.history, err = history.Open(a.servers.ClickHouse); err != nil {
		return nil, err
	}
	a.wire(home, log)
	return a, nil
}

// wire is the one place that knows every service.
func (a *app) wire(home string, log *slog.Logger) {
	a.fleet = &asking.Fleet{Store: a.store, Log: log, LogDir: filepath.Join(home, "logs")}
	a.plan = &plan.Service{Store: a.store, Bus: a.bus, CheckServers: a.fleet.CheckServers}
	a.recorder = &recorder.Service{Bus: a.bus, Store: a.store, History: a.history, Log: log}
	a.recovery = &recovery.Service{Bus: a.bus, Store: a.store, History: a.history, Log: log, Webhook: os.Getenv("NURUK_WEBHOOK_URL")}
	a.dashboard = &dashboard.Service{Store: a.store, History: a.history, Results: a.results}
	var (
		ingester   = &ingest.Service{Store: a.store}
		translator = &translate.Service{Store: a.store, Fleet: a.fleet}
		scorer     = &score.Service{Store: a.store, Fleet: a.fleet}
		tokenizer  = &tokenize.Service{Store: a.store, Log: log}
		packer     = &pack.Service{Store: a.store}
		launcher   = &trainlaunch.Service{Store: a.store, Log: log, Workdir: defaultWorkdir(home)}
		evaluator  = &eval.Service{Store: a.store, Log: log}
		curator    = &curate.Service{Store: a.store, Log: log, FromFile: ingest.Benchmark, FromTask: evaluator.Benchmark}
	)
	a.plan.ForCorpora = []plan.Preparer{ingester, translator, scorer, a.fleet}
	a.plan.ForRecipe = []plan.Preparer{tokenizer, launcher, evaluator, curator}
	a.routes = slices.Concat(a.plan.Routes(), ingester.Routes(), curator.Routes(), translator.Routes(), scorer.Routes(),
		tokenizer.Routes(), packer.Routes(), launcher.Routes(), evaluator.Routes(), a.recovery.Routes())
}

// connectForRecipe refuses a recipe that could not run, and starts no server for one that is invalid.
func connectForRecipe(ctx context.Context, log *slog.Logger, file string, rebuild bool) (a *app, r *recipe.Recipe, spec *run.Spec, err error) {
	if r, err = recipe.Load(file); err != nil {
		return nil, nil, nil, err
	}
	if a, err = connect(ctx, log); err != nil {
		return nil, nil, nil, err
	}
	if spec, err = a.plan.Resolve(ctx, r, rebuild); err != nil {
		a.close()
	}
	return a, r, spec, err
}

func (a *app) close() {
	if a.fleet != nil {
		a.fleet.Close()
	}
	if a.history != nil {
		a.history.Close()
	}
	if a.bus != nil {
		a.bus.Close()
	}
	a.servers.Leave()
}
