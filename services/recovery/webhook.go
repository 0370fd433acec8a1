package recovery

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"nuruk/schemas/event"
	"nuruk/schemas/failure"
)

func (s *Service) reports(e event.RecoveryDecided) bool {
	return s.Webhook != "" && (e.Action == failure.Stop || e.Action == failure.ExcludeNode)
}

// report posts a stop or an exclusion to the webhook, and says whether it did.
// The body is the event with a text, which is what chat services show.
func (s *Service) report(ctx context.Context, e event.RecoveryDecided) bool {
	if !s.reports(e) {
		return false
	}
	body, err := json.Marshal(struct {
		event.RecoveryDecided
		Text string `json:"text"`
	}{e, fmt.Sprintf("nuruk %s, %s: %s", cmp.Or(e.Run, e.Node), e.Action, e.Reason)})
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		_, err = backoff.Retry(ctx, func() (any, error) { return nil, post(ctx, s.Webhook, body) }, backoff.WithMaxTries(4))
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL is often the secret
	}
	if err != nil {
		s.Log.Warn("the webhook was not told", "error", err)
	}
	return err == nil
}

func post(ctx context.Context, to string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return errors.New(response.Status)
	}
	return nil
}
