package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"nuruk/infra/hub"
	"nuruk/infra/secret"
	"nuruk/schemas/run"
)

// get returns a successful response. Redirects may not leave root, if there is
// one, and the header goes to no other host.
func get(ctx context.Context, address string, header http.Header, root string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, backoff.Permanent(errors.New("it is not a valid URL"))
	}
	request.Header = header
	request.Header.Set("Accept-Encoding", "identity") // offsets count the file's own bytes
	client := http.Client{CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if next.URL.Host != request.URL.Host {
			next.Header.Del("Authorization")
		}
		if root != "" && !Within(next.URL.String(), root) {
			return backoff.Permanent(fmt.Errorf("it redirects outside %s", root))
		} else if len(before) > 10 {
			return backoff.Permanent(errors.New("it redirects too often"))
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, whose query may be a secret
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, nil
	}
	_ = response.Body.Close()
	err = hub.Refusal(response)
	seconds, parseErr := strconv.Atoi(response.Header.Get("Retry-After"))
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		return nil, err
	case status == http.StatusNotFound:
		return nil, backoff.Permanent(fmt.Errorf("%w (%w)", ErrNoFile, err))
	case parseErr == nil:
		return nil, errors.Join(err, backoff.RetryAfter(min(seconds, 60)))
	case status < 500:
		return nil, backoff.Permanent(err)
	}
	return nil, err
}

// getFrom returns a file's bytes from an offset on, if same accepts the response.
func getFrom(
	ctx context.Context, address string, header http.Header, root string, offset int64, same func(*http.Response) bool,
) (io.ReadCloser, error) {
	header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	response, err := get(ctx, address, header, root)
	if err != nil {
		return nil, err
	}
	if !same(response) {
		err = backoff.Permanent(ErrChanged)
	} else if response.StatusCode == http.StatusOK { // the server ignores ranges
		_, err = io.CopyN(io.Discard, response.Body, offset)
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response.Body, nil
}

// sizeOf returns the size of the whole file, or -1.
func sizeOf(response *http.Response) int64 {
	_, total, ranged := strings.Cut(response.Header.Get("Content-Range"), "/")
	if size, err := strconv.ParseInt(total, 10, 64); err == nil {
		return size
	} else if ranged {
		return -1
	}
	return response.ContentLength
}

func versionOf(response *http.Response) string {
	return cmp.Or(response.Header.Get("ETag"), response.Header.Get("Last-Modified"))
}

// listWeb asks with GET, since a signed URL is good for no other method.
func listWeb(ctx context.Context, address, root string) ([]run.File, error) {
	u, err := url.Parse(address)
	if err != nil || u.User != nil {
		return nil, errors.New("the URL must be valid, and hold no user or password")
	}
	query, err := secret.Seal(u.RawQuery)
	if err != nil {
		return nil, err
	}
	file, err := hub.Retry(ctx, 3, func() (file run.File, err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stalled := time.AfterFunc(stallLimit, cancel)
		defer stalled.Stop()
		response, err := get(ctx, address, http.Header{}, root)
		if err != nil {
			return file, err
		}
		defer response.Body.Close()
		file = run.File{
			URL:     Unsigned(address),
			Query:   query,
			Name:    path.Base(u.Path),
			Root:    root,
			Size:    sizeOf(response),
			Version: versionOf(response),
		}
		if file.Size < 0 || file.Version == "" { // only the content can tell
			hash := sha256.New()
			file.Size, err = io.Copy(io.MultiWriter(hash, watchdog{stalled}), response.Body)
			file.Version = cmp.Or(file.Version, fmt.Sprintf("sha256:%x", hash.Sum(nil)))
		}
		return file, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", run.Redact(address), err)
	}
	return []run.File{file}, nil
}

// A watchdog is a timer that each write resets.
type watchdog struct{ *time.Timer }

func (w watchdog) Write(p []byte) (int, error) {
	w.Reset(stallLimit)
	return len(p), nil
}

func openWeb(ctx context.Context, file run.File) (Reader, error) {
	address, err := Address(file)
	if err != nil {
		return nil, err
	}
	return newRemote(ctx, run.Redact(file.URL), file.Size, func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		return getFrom(ctx, address, http.Header{}, file.Root, offset, func(response *http.Response) bool {
			size, version := sizeOf(response), versionOf(response)
			return (size < 0 || size == file.Size) && (version == "" || version == file.Version)
		})
	}), nil
}
