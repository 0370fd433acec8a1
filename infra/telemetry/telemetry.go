// Package telemetry shows a process to its operators: traces, metrics, and whether it is ready.
package telemetry

import (
	"context"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Start returns a tracer, and a function that sends what it still holds. Spans
// are exported over OTLP/HTTP only if the standard variables name an endpoint;
// their ids reach the history either way.
func Start(ctx context.Context) (tracer trace.Tracer, stop func(), err error) {
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "nuruk")),
		resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("read the OTEL variables: %w", err)
	}
	options := []sdk.TracerProviderOption{sdk.WithResource(about)}
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "" {
		exporter, err := otlptracehttp.New(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("start the trace exporter: %w", err)
		}
		options = append(options, sdk.WithBatcher(exporter))
	}
	provider := sdk.NewTracerProvider(options...)
	return provider.Tracer("nuruk"), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = provider.Shutdown(ctx) // a collector that is down must not fail the command
	}, nil
}

// Branch starts a trace of its own, linked to the one in ctx. Each shard gets
// one, since no viewer can show a run's hundred thousand in a single trace.
func Branch(ctx context.Context, name string) (context.Context, trace.Span) {
	tracer := trace.SpanFromContext(ctx).TracerProvider().Tracer("nuruk")
	return tracer.Start(ctx, name, trace.WithNewRoot(),
		trace.WithLinks(trace.LinkFromContext(ctx))) //nolint:spancheck // the caller ends it
}
