package llm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"nuruk/infra/clock"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// readEndpoints returns the good lines of an endpoints file, even with an error for the others.
func readEndpoints(path string) (endpoints []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	endpoints = []string{}
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for pattern := range strings.FieldsSeq(line) {
			more, lineErr := recipe.Endpoints(pattern)
			endpoints = append(endpoints, more...)
			if lineErr != nil {
				err = errors.Join(err, fmt.Errorf("%s:%d: %w", path, i+1, lineErr))
			}
		}
	}
	return endpoints, err
}

// followEndpoints reads a model's endpoints file every second until ctx ends.
// While the file cannot be read, the last list stands.
func followEndpoints(ctx context.Context, llm run.LLM, log *slog.Logger, set func([]string)) {
	var warned string
	for ctx.Err() == nil {
		endpoints, err := readEndpoints(llm.EndpointsFile)
		if endpoints != nil {
			set(slices.Concat(llm.Endpoints, endpoints))
		}
		if err != nil && err.Error() != warned {
			log.Warn("in the endpoints file", "error", err)
			warned = err.Error()
		}
		clock.Sleep(ctx, time.Second)
	}
}

// Endpoints returns those that a model has now.
func Endpoints(llm run.LLM) ([]string, error) {
	if llm.EndpointsFile == "" {
		return llm.Endpoints, nil
	}
	listed, err := readEndpoints(llm.EndpointsFile)
	return slices.Concat(llm.Endpoints, listed), err
}
