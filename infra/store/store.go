// Package store keeps artifacts in S3: blobs, which are named by their bytes,
// and small JSON records that refer to them.
package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
)

// AtOnce is how many small requests a loop over objects should run concurrently.
const AtOnce = 16

// A Store is a bucket, or a folder in one. It is safe for concurrent use.
type Store struct {
	client *minio.Client
	bucket string
	prefix string
	// crc says to send a CRC-32C with each upload, which not every store takes.
	// One that does is spared a slower checksum of its own.
	crc bool

	building sync.Map // by work key, a channel that closes when the work ends

	// conditional says that the store has been seen to honour conditional writes.
	conditional atomic.Bool
	// warned is when [Store.patiently] last logged, in Unix seconds.
	warned atomic.Int64
}

// Open connects to http(s)://[KEY:SECRET@]HOST[/BUCKET[/FOLDER]], and creates the bucket, which is "nuruk" by default,
// if it is missing. It asks for nothing outside the folder, and refuses a store that lacks conditional writes.
func Open(ctx context.Context, rawURL string) (*Store, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || endsInsideSecret(u, rawURL) {
		return nil, errors.New("the S3 URL must look like https://KEY:SECRET@HOST/BUCKET; " +
			"percent-encode the secret, with %2F for /, %3F for ?, %23 for # and %25 for %")
	}
	client, err := NewClient(ctx, u, cmp.Or(u.Query().Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")))
	if err != nil {
		return nil, err
	}
	bucket, folder, _ := strings.Cut(strings.Trim(u.Path, "/"), "/")
	s := &Store{client: client, bucket: cmp.Or(bucket, "nuruk"), prefix: strings.TrimPrefix(folder+"/", "/"), crc: sendsCRC(u)}
	if err := s.prepare(ctx); err != nil {
		return nil, fmt.Errorf("open bucket %s at %s: %w", s.bucket, u.Host, err)
	}
	return s, nil
}

// endsInsideSecret reports whether KEY:SECRET was taken for HOST:PORT, because of a character in the secret.
func endsInsideSecret(u *url.URL, rawURL string) bool {
	return u.User == nil && strings.Contains(u.Host, ":") && strings.Contains(rawURL, "@")
}

func sendsCRC(u *url.URL) bool { return u.Query().Get("checksum") == "crc32c" }

// putOptions leaves out payload signing: blobs carry their own checksum.
func putOptions() minio.PutObjectOptions {
	return minio.PutObjectOptions{DisableContentSha256: true, PartSize: 128 << 20}
}

func (s *Store) put(ctx context.Context, key string, data []byte, options minio.PutObjectOptions) error {
	return s.patiently(ctx, func() error { return s.putOnce(ctx, key, data, options) })
}

func (s *Store) putOnce(ctx context.Context, key string, data []byte, options minio.PutObjectOptions) error {
	if s.crc && uint64(len(data)) < options.PartSize {
		options.UserMetadata = map[string]string{minio.ChecksumCRC32C.Key(): minio.ChecksumCRC32C.ChecksumBytes(data).Encoded()}
	}
	if _, err := s.client.PutObject(ctx, s.bucket, s.prefix+key, bytes.NewReader(data), int64(len(data)), options); err != nil {
		return fmt.Errorf("store %s: %w", key, err)
	}
	return nil
}

// ifAbsent returns the options of a write that fails if the object exists.
func ifAbsent() minio.PutObjectOptions {
	options := putOptions()
	options.SetMatchETagExcept("*")
	return options
}

func hasCode(err error, code string) bool {
	response, ok := errors.AsType[minio.ErrorResponse](err)
	return ok && response.Code == code
}

func hasStatus(err error, statuses ...int) bool {
	response, ok := errors.AsType[minio.ErrorResponse](err)
	return ok && slices.Contains(statuses, response.StatusCode)
}
