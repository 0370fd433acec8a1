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
	tree := fmt.Sprintf("%s/api/datasets/%s/tree/%s/%s", hub.Endpoint(), d.repo, d.revision, escapePath(pattern.folder()))
	for next := strings.TrimSuffix(tree, "/") + "?recursive=true"; next != ""; {
		page, err := hub.Retry(ctx, 5, func() (treePage, error) { return getTree(ctx, next) })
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
	if len(files) == 0 {
		return nil, nil
	}
	commit, err := hub.Retry(ctx, 5, func() (string, error) { return commitOf(ctx, files[0]) })
	if err != nil {
		return nil, fmt.Errorf("read %s: %w (a private or gated data set needs HF_TOKEN)", files[0].URL, err)
	}
	for i := range files {
		files[i].Commit = commit
	}
	return files, nil
}

// commitOf returns the commit that a file's revision stands for now, or "" if the hub does not say.
func commitOf(ctx context.Context, file run.File) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	header := hub.Header()
	if file.Size > 0 {
		header.Set("Range", "bytes=0-0")
	}
	response, err := get(ctx, resolveURL(file), header, "")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	return fromHub(response, "X-Repo-Commit"), nil
}

// resolveURL returns the address of a listed file, at its commit if that is known.
func resolveURL(file run.File) string {
	d, path, _ := parseDataset(file.URL) // listHub made it
	revision := cmp.Or(url.PathEscape(file.Commit), d.revision)
	return fmt.Sprintf("%s/datasets/%s/resolve/%s/%s", hub.Endpoint(), d.repo, revision, escapePath(path))
}

// fromHub returns a header of the first response that has it, before any redirect. The CDN has tags of its own.
func fromHub(response *http.Response, name string) (value string) {
	for ; response != nil; response = response.Request.Response {
		value = cmp.Or(response.Header.Get(name), value)
	}
	return value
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

// openHub asks the hub once, and then uses the signed address that it was sent to until that expires.
// The hub limits its own requests, and not those of its CDN.
func openHub(ctx context.Context, file run.File) (Reader, error) {
	if _, _, err := parseDataset(file.URL); err != nil {
		return nil, err
	}
	hasSize := func(response *http.Response) bool { return sizeOf(response) < 0 || sizeOf(response) == file.Size }
	var signed string
	return newRemote(ctx, file.URL, file.Size, func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		if signed != "" {
			if body, err := getFrom(ctx, signed, http.Header{}, "", offset, hasSize); err == nil {
				return body, nil
			}
		}
		signed = ""
		return getFrom(ctx, resolveURL(file), hub.Header(), "", offset, func(response *http.Response) bool {
			hash := strings.Trim(cmp.Or(fromHub(response, "X-Linked-Etag"), fromHub(response, "ETag")), `W/"`)
			same := hasSize(response) && (len(hash) != len(file.Version) || hash == file.Version)
			if same && response.Request.Response != nil {
				signed = response.Request.URL.String()
			}
			return same
		})
	}), nil
}
