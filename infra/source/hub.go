package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"nuruk/infra/hub"
	"nuruk/schemas/run"
)

var (
	datasetURL = regexp.MustCompile(`^hf://datasets/(\w[\w.-]*/\w[\w.-]*)(?:@(refs/(?:convert|pr)/[^/]+|[^/]+))?(?:/(.*))?$`)
	nextLink   = regexp.MustCompile(`<([^>]+)>\s*;\s*rel="?next"?`)
)

// A dataset is a revision of a repository on the hub.
type dataset struct{ repo, revision string }

func parseDataset(address string) (d dataset, path string, err error) {
	parts := datasetURL.FindStringSubmatch(address)
	if parts == nil {
		return d, "", errors.New("a hub path must look like hf://datasets/OWNER/NAME[@REVISION]/FILES")
	}
	revision, err := url.PathUnescape(cmp.Or(parts[2], "main"))
	return dataset{parts[1], url.PathEscape(revision)}, parts[3], err
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

type treeEntry struct {
	Type, Path, OID string
	Size            int64
	LFS             struct{ OID string }
}

// listHub follows the pages of the hub's tree API. A file's version is its own
// hash, so a commit that leaves it alone does not have it read again.
func listHub(ctx context.Context, address string) (files []run.File, err error) {
	d, path, err := parseDataset(address)
	if err != nil {
		return nil, err
	}
	pattern := keyPattern(path)
	next := strings.TrimSuffix(
		fmt.Sprintf("%s/api/datasets/%s/tree/%s/%s", hub.Endpoint(), d.repo, d.revision, escapePath(pattern.folder())),
		"/") + "?recursive=true"
	for next != "" {
		page, err := backoff.Retry(ctx, func() (treePage, error) { return getTree(ctx, next) }, backoff.WithMaxTries(5))
		if err != nil {
			return nil, fmt.Errorf("list %s: %w (a private or gated data set needs HF_TOKEN)", address, err)
		}
		for _, entry := range page.entries {
			if name, matches := pattern.name(entry.Path); matches && entry.Type == "file" {
				at := fmt.Sprintf("hf://datasets/%s@%s/%s", d.repo, d.revision, entry.Path)
				files = append(files, run.File{URL: at, Name: name, Size: entry.Size, Version: cmp.Or(entry.LFS.OID, entry.OID)})
			}
		}
		next = page.next
	}
	return files, nil
}

type treePage struct {
	entries []treeEntry
	next    string
}

func getTree(ctx context.Context, address string) (page treePage, err error) {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	response, err := get(ctx, address, hub.Header(), "")
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	if link := nextLink.FindStringSubmatch(response.Header.Get("Link")); link != nil {
		// Only the query is taken, so the token goes nowhere else, and a mirror's links work.
		_, query, _ := strings.Cut(link[1], "?")
		base, _, _ := strings.Cut(address, "?")
		page.next = base + "?" + query
	}
	err = json.UnmarshalRead(response.Body, &page.entries, json.MatchCaseInsensitiveNames(true))
	return page, err
}

func openHub(ctx context.Context, file run.File) (Reader, error) {
	d, path, err := parseDataset(file.URL)
	address := fmt.Sprintf("%s/datasets/%s/resolve/%s/%s", hub.Endpoint(), d.repo, d.revision, escapePath(path))
	return newRemote(ctx, file.URL, file.Size, func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		return getFrom(ctx, address, hub.Header(), "", offset, func(response *http.Response) bool {
			size := sizeOf(response)
			for response.Request.Response != nil { // the hub gives the hash; its CDN has tags of its own
				response = response.Request.Response
			}
			hash := strings.Trim(cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("ETag")), `W/"`)
			return (size < 0 || size == file.Size) && (len(hash) != len(file.Version) || hash == file.Version)
		})
	}), err
}
