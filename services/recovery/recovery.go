// Package recovery decides what follows every failure, of shards and of jobs.
// The policy is in policy.go; this file gathers its facts and carries it out.
package recovery

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"time"

	"nuruk/infra/bus"
	"nuruk/infra/history"
	"nuruk/infra/store"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/failure"
	"nuruk/schemas/run"
)

const (
	historyPatience = 3 * time.Second
	// warningCounts is how long a monitor's warning stays relevant to a failure,
	// in addition to the time that it takes to notice a hang.
	warningCounts = 30 * time.Minute
)

// Service is the recovery service.
type Service struct {
	Store   *store.Store
	Bus     *bus.Bus
	History *history.History
	Log     *slog.Logger
	// Webhook is a URL that is told of stops and exclusions, or empty.
	Webhook string
}

// Routes has many workers for shard failures, since each worker waits out a back-off.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.On("recovery", 1, s.jobFailed), worker.On("recovery", 16, s.workFailed)}
}

func (s *Service) workFailed(ctx context.Context, job *worker.Job, e event.WorkFailed) error {
	name := fmt.Sprintf("%s-%s-%d", e.Service, e.EventID, e.Round)
	d, err := job.Run.Decision(name).PutIfAbsent(ctx, DecideWork(job.Run.Recovery, e, job.Published))
	if err != nil {
		job.Notes(ctx)(fmt.Sprint("the decision is not stored: ", err)) // the store may be what failed, and the run must still end
	}
	decided := event.RecoveryDecided{Place: e.Place, Decision: d, Service: e.Service, Event: e.Event}
	if err := s.announce(ctx, job, name, decided); err != nil || d.Action == failure.Stop {
		return err
	}
	if err := job.Run.Pause(ctx, d); err != nil {
		return err
	}
	if source := rebuild(e); source != nil {
		return job.Publish(ctx, *source)
	}
	return job.Resend(ctx, e)
}

// jobFailed leaves the next job to train-launch, which waits for the decision's record.
func (s *Service) jobFailed(ctx context.Context, job *worker.Job, e event.TrainFailed) error {
	record := job.Run.Decision(e.Failure())
	d, err := record.Get(ctx)
	if d == nil && err == nil {
		d = new(run.Decision)
		if *d, err = s.decide(ctx, job.Run.Recovery, e); err == nil {
			*d, err = record.PutIfAbsent(ctx, *d)
		}
	}
	if err != nil {
		return err
	}
	return s.announce(ctx, job, e.Failure(), event.RecoveryDecided{
		Place:    e.Place,
		Decision: *d,
		Training: e.Training,
		Attempt:  e.Attempt.Attempt,
		Service:  "train-launch",
	})
}

// decide excludes any node before it returns, so that no job can start on it once the decision is known.
func (s *Service) decide(ctx context.Context, policy run.Policy, e event.TrainFailed) (d run.Decision, err error) {
	facts := Facts{Now: time.Now().UTC()}
	if facts.Standings, err = runstore.Standings(ctx, s.Store); err != nil {
		return d, err
	}
	lacked := s.recall(ctx, &facts, policy.HangAfter.Duration()+warningCounts)
	d = DecideJob(policy, e, facts)
	if lacked != nil {
		d.Lacked = fmt.Sprint("the nodes' earlier exclusions and warnings: ", lacked)
	}
	if d.Action == failure.ExcludeNode && !facts.Standings[d.Node].Excluded(d.Until) {
		err = runstore.Standing(s.Store, d.Node).Put(ctx, StandingAfter(policy, d))
	}
	return d, err
}

//go:embed nodes.sql
var nodesSQL string

func (s *Service) recall(ctx context.Context, facts *Facts, warnedWithin time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, historyPatience)
	defer cancel()
	rows, err := history.Select[struct {
		Node       string `ch:"node"`
		Exclusions uint64 `ch:"exclusions"`
		Blamed     uint64 `ch:"blamed"`
		Signals    string `ch:"warning"`
	}](ctx, s.History, nodesSQL, facts.Now.Add(-Memory).Unix(), facts.Now.Add(-warnedWithin).Unix())
	facts.Exclusions, facts.Blamed, facts.Warnings = map[string]int{}, map[string]int{}, map[string]string{}
	for _, row := range rows {
		facts.Exclusions[row.Node] = int(row.Exclusions)
		facts.Blamed[row.Node] = int(row.Blamed)
		facts.Warnings[row.Node] = row.Signals
	}
	return err
}

// announce calls the webhook first, since a stop ends the run and this handler with it.
func (s *Service) announce(ctx context.Context, job *worker.Job, name string, e event.RecoveryDecided) error {
	if s.reports(e) {
		if reported, _ := job.Run.Reported(name).Get(ctx); reported == nil && s.report(ctx, e) {
			_ = job.Run.Reported(name).Put(ctx, true) // at worst it is told twice
		}
	}
	return job.Publish(ctx, e)
}
