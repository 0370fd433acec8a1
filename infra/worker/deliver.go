package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"nuruk/infra/bus"
	"nuruk/infra/clock"
	"nuruk/infra/ledger"
	"nuruk/infra/store"
	"nuruk/schemas/event"
)

var errRunEnded = errors.New("the run has ended")

// deliver takes a message through one attempt and settles it. An answer that
// does not reach NATS only causes a redelivery, so those errors are dropped.
func (p *Pool) deliver(ctx context.Context, route Route, msg bus.Message, yield func()) {
	host, _ := os.Hostname()
	work := event.Work{Place: msg.Place(), Service: route.service, Event: route.typ, EventID: msg.ID(), Attempt: msg.Deliveries(), Round: msg.Round(), Host: host}
	ctx, span := p.Tracer.Start(msg.Trace(ctx), route.service, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("nuruk.event", string(work.Event)), attribute.String("nuruk.run", work.Run),
		attribute.String("nuruk.corpus", work.Corpus), attribute.String("nuruk.shard", work.Shard),
		attribute.Int("nuruk.attempt", work.Attempt)))
	defer span.End()

	// A handler that is told to stop may take a while, and the message stays its own until then.
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	go bus.Hold(holding, p.Policy.Lease/4, msg)

	err := p.attempt(ctx, route, msg, &Job{Published: msg.Time(), work: work, bus: p.Bus, yield: yield})
	switch {
	case err == nil || errors.Is(err, errRunEnded):
		_ = msg.Ack()
	case ctx.Err() != nil || errors.Is(err, ErrContinue):
		last, cancel := context.WithTimeout(holding, 2*time.Second)
		defer cancel()
		_ = p.Bus.Requeue(last, msg) // stopping is no failure, so it spends no attempt
	default:
		span.SetStatus(codes.Error, err.Error())
		p.fail(ctx, msg, work, err)
	}
}

func meetsFailure(t event.Type) bool {
	return t == event.WorkFailed{}.Type() || t == event.TrainFailed{}.Type() || t == event.RecoveryDecided{}.Type()
}

func (p *Pool) fail(ctx context.Context, msg bus.Message, work event.Work, err error) {
	_, marked := errors.AsType[permanentError](err)
	permanent := marked || errors.Is(err, store.ErrCorrupt) || errors.Is(err, ledger.ErrNoRun)
	cause := fmt.Sprintf("%.8000s", err)
	switch {
	case meetsFailure(work.Event):
		// Reporting this would never end, and giving up would leave a run open.
		p.Log.Warn("cannot act on a failure", "run", work.Run, "error", err)
		if permanent {
			_ = msg.Term()
			return
		}
	case !permanent && work.Attempt < p.Policy.Attempts:
		_ = p.Bus.Publish(ctx, p.Name, event.WorkRetried{Work: work, Error: cause})
	case p.Bus.Publish(ctx, p.Name, event.WorkFailed{Work: work, Error: cause, Permanent: permanent, Body: string(msg.Data())}) == nil:
		_ = msg.Term()
		return
	}
	_ = msg.NakWithDelay(p.Policy.pause(work.Attempt))
}

func (p *Pool) attempt(ctx context.Context, route Route, msg bus.Message, job *Job) (err error) {
	if job.work.Attempt > p.Policy.Attempts && !meetsFailure(route.typ) {
		return fmt.Errorf("no worker finished it in %d attempts, and the last went silent; it may be killing them, as by using up memory", p.Policy.Attempts)
	}
	if job.Run, err = p.run(ctx, job.work.Run); err != nil {
		return err
	}
	if job.Corpus = job.Run.Corpus(job.work.Corpus); job.Corpus == nil && job.work.Corpus != "" {
		return Permanent(fmt.Errorf("run %s has no corpus %q", job.work.Run, job.work.Corpus))
	}
	if ended(ctx, job.Run) {
		return errRunEnded
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go p.stopWithRun(ctx, job.Run, stop)

	start := time.Now()
	if err = route.handle(ctx, job, msg); ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	}
	if err != nil || job.Metrics == (event.Metrics{}) {
		return err
	}
	return job.Publish(ctx, event.WorkFinished{Work: job.work, Metrics: job.Metrics, Seconds: time.Since(start).Seconds()})
}

// stopWithRun stops the work if its run ends.
func (p *Pool) stopWithRun(ctx context.Context, r *ledger.Run, stop context.CancelCauseFunc) {
	for clock.Sleep(ctx, p.Policy.Lease/10) {
		if ended(ctx, r) {
			stop(errRunEnded)
		}
	}
}

// ended takes a store that does not answer for a run that goes on.
func ended(ctx context.Context, r *ledger.Run) bool {
	outcome, _ := r.Outcome().Get(ctx)
	return outcome != nil
}
