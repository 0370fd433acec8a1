package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"

	"nuruk/infra/store"
	"nuruk/schemas/run"
)

// connectS3 follows the AWS variables. Sources never use the artifact store's address.
func connectS3(ctx context.Context, rawURL string) (client *minio.Client, bucket, key string, err error) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(rawURL, "s3://"), "/")
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil {
		return nil, "", "", errors.New("AWS_ENDPOINT_URL is not a URL")
	}
	client, err = store.NewClient(ctx, endpoint, "") // each bucket may be in another region
	return client, bucket, key, err
}

func listS3(ctx context.Context, rawURL string) ([]run.File, error) {
	client, bucket, key, err := connectS3(ctx, rawURL)
	if err != nil {
		return nil, err
	}
	pattern := keyPattern(key)
	var files []run.File
	for object := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: pattern.prefix(), Recursive: true}) {
		if object.Err != nil {
			return nil, fmt.Errorf("list %s: %w", rawURL, object.Err)
		}
		if name, matches := pattern.name(object.Key); matches && !strings.HasSuffix(object.Key, "/") {
			files = append(files,
				run.File{URL: "s3://" + bucket + "/" + object.Key, Name: name, Size: object.Size, Version: object.ETag})
		}
	}
	return files, ctx.Err()
}

func openS3(ctx context.Context, file run.File) (Reader, error) {
	client, bucket, key, err := connectS3(ctx, file.URL)
	if err != nil {
		return nil, err
	}
	return newRemote(ctx, file.URL, file.Size, func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		var options minio.GetObjectOptions
		options.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		body, info, _, err := minio.Core{Client: client}.GetObject(ctx, bucket, key, options)
		if status := minio.ToErrorResponse(err).StatusCode; status >= 400 && status < 500 {
			return nil, backoff.Permanent(err)
		} else if err == nil && info.ETag != file.Version {
			return nil, backoff.Permanent(errors.Join(ErrChanged, body.Close()))
		}
		return body, err
	}), nil
}
