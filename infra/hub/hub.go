// Package hub downloads files from the Hugging Face hub into the user's cache.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"nuruk/infra/disk"
)

// ErrUnavailable means that the hub has no such file, or will not give it.
var ErrUnavailable = errors.New("missing, private or gated")

// tries is enough attempts to outlast an outage of about ten seconds.
const tries = 7

var repoName = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)?(@\w[\w./-]*)?$`)

// IsName reports whether s has the form [OWNER/]NAME[@REVISION].
func IsName(s string) bool { return repoName.MatchString(s) }

// File returns a file of the model repository [OWNER/]NAME[@REVISION]. Once it
// is in the cache the hub is not asked again, so a recipe keeps its meaning.
// HF_ENDPOINT and HF_TOKEN apply.
func File(ctx context.Context, name, file string) ([]byte, error) {
	if !IsName(name) {
		return nil, fmt.Errorf("%q is not a hub name such as Qwen/Qwen3-0.6B", name)
	}
	repo, revision, _ := strings.Cut(name, "@")
	revision = url.PathEscape(cmp.Or(revision, "main"))
	cached := disk.Cache("hub", url.PathEscape(repo), revision, file)
	if data, err := os.ReadFile(cached); err == nil {
		return data, nil
	}
	address := strings.Join([]string{Endpoint(), repo, "resolve", revision, file}, "/")
	data, err := Retry(ctx, tries, func() ([]byte, error) { return download(ctx, address) })
	if err != nil {
		return nil, fmt.Errorf("download %s of %s: %w", file, name, err)
	}
	return data, disk.WriteBytes(cached, data)
}

func download(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	request.Header = Header()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(response.Body)
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, backoff.Permanent(fmt.Errorf("%w (HTTP %w)", ErrUnavailable, Refusal(response)))
	}
	return nil, Refusal(response)
}

// Endpoint returns the hub's address.
func Endpoint() string {
	return strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
}

// Header carries HF_TOKEN, or the token that the hub's own login stored.
func Header() http.Header {
	home, _ := os.UserHomeDir()
	stored, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("HF_HOME"), filepath.Join(home, ".cache", "huggingface")), "token"))
	if token := cmp.Or(os.Getenv("HF_TOKEN"), strings.TrimSpace(string(stored))); token != "" {
		return http.Header{"Authorization": {"Bearer " + token}}
	}
	return http.Header{}
}

// FirstOf calls get with each name in turn, and returns the result for the first that the hub has.
// It tells note about each fallback.
// If the hub does not answer, that is an error, since a fallback could give a different result on the next run.
func FirstOf[T any](names []string, note func(string), get func(name string) (T, error)) (T, error) {
	for i := 0; ; i++ {
		result, err := get(names[i])
		if i == len(names)-1 || !errors.Is(err, ErrUnavailable) {
			return result, err
		}
		note(fmt.Sprintf("%v; falling back to %s", err, names[i+1]))
	}
}
