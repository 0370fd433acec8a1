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
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"nuruk/infra/tlsconfig"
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
}

// Open connects to http(s)://[KEY:SECRET@]HOST[/BUCKET[/FOLDER]], and creates
// the bucket, which is "nuruk" by default, if it is missing.
func Open(ctx context.Context, rawURL string) (*Store, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the S3 URL must look like https://KEY:SECRET@HOST/BUCKET")
	}
	client, err := NewClient(u)
	if err != nil {
		return nil, err
	}
	bucket, folder, _ := strings.Cut(strings.Trim(u.Path, "/"), "/")
	s := &Store{client: client, bucket: cmp.Or(bucket, "nuruk"), prefix: strings.TrimPrefix(folder+"/", "/"), crc: sendsCRC(u)}
	exists, err := client.BucketExists(ctx, s.bucket)
	if err == nil && !exists {
		if err = client.MakeBucket(ctx, s.bucket, minio.MakeBucketOptions{}); err != nil {
			exists, _ = client.BucketExists(ctx, s.bucket) // another process may have won
		}
	}
	if err != nil && !exists {
		return nil, fmt.Errorf("open bucket %s at %s: %w", s.bucket, u.Host, err)
	}
	return s, nil
}

// NewClient returns an S3 client with the URL's credentials, or else those of
// the AWS variables and files. It never asks a cloud's metadata service.
func NewClient(endpoint *url.URL) (*minio.Client, error) {
	creds := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	if secret, ok := endpoint.User.Password(); ok {
		creds = credentials.NewStaticV4(endpoint.User.Username(), secret, "")
	}
	transport, err := minio.DefaultTransport(false)
	if err == nil {
		transport.TLSClientConfig, err = tlsconfig.Load()
	}
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return minio.New(endpoint.Host, &minio.Options{
		Transport:       transport,
		TrailingHeaders: sendsCRC(endpoint),
		Creds:           creds,
		Secure:          endpoint.Scheme == "https",
		Region:          cmp.Or(endpoint.Query().Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries:      3, // the worker runtime has its own back-off on top
	})
}

func sendsCRC(u *url.URL) bool { return u.Query().Get("checksum") == "crc32c" }

// Ping fails unless the store answers.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := s.client.BucketExists(ctx, s.bucket)
	return err
}

// putOptions leaves out payload signing: blobs carry their own checksum.
func putOptions() minio.PutObjectOptions {
	return minio.PutObjectOptions{DisableContentSha256: true, PartSize: 128 << 20}
}

func (s *Store) put(ctx context.Context, key string, data []byte, options minio.PutObjectOptions) error {
	if s.crc && uint64(len(data)) < options.PartSize {
		options.UserMetadata = map[string]string{minio.ChecksumCRC32C.Key(): minio.ChecksumCRC32C.ChecksumBytes(data).Encoded()}
	}
	if _, err := s.client.PutObject(ctx, s.bucket, s.prefix+key, bytes.NewReader(data), int64(len(data)), options); err != nil {
		return fmt.Errorf("store %s: %w", key, err)
	}
	return nil
}

func hasCode(err error, code string) bool {
	response, ok := errors.AsType[minio.ErrorResponse](err)
	return ok && response.Code == code
}
