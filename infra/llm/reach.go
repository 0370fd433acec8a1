package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"nuruk/schemas/run"
)

// Reach returns, for each endpoint, why it cannot be used, or nil.
func Reach(ctx context.Context, llm run.LLM, endpoints []string) []error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	c := newCaller(llm)
	defer c.http.CloseIdleConnections()
	problems := make([]error, len(endpoints))
	var probes sync.WaitGroup
	for i, endpoint := range endpoints {
		probes.Go(func() {
			if err := reach(ctx, c, endpoint, llm.APIKeyEnv); err != nil {
				problems[i] = fmt.Errorf("%s is unreachable: %w", endpoint, err)
			}
		})
	}
	probes.Wait()
	return problems
}

func reach(ctx context.Context, c caller, endpoint, keyVariable string) error {
	_, err := c.call(ctx, http.MethodGet, endpoint+"/models", nil)
	status, answered := errors.AsType[*statusError](err)
	switch {
	case !answered:
		return err
	case status.code == http.StatusUnauthorized || status.code == http.StatusForbidden:
		return fmt.Errorf("%w; put the API key in %s", err, keyVariable)
	case status.code == http.StatusNotFound && !strings.HasSuffix(endpoint, "/v1"):
		return fmt.Errorf("%w; the URL usually ends in /v1", err)
	}
	return nil // it is up, though it may be full, or have no list of models
}
