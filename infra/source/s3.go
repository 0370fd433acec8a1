package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/minio/minio-go/v7"

	"nuruk/infra/store"
	"nuruk/schemas/run"
)

// connectS3 follows the AWS variables. Sources never use the artifact store's address.
func connectS3(rawURL string) (client *minio.Client, bucket, key string, err error) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(rawURL, "s3://"), "/")
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil {
		return nil, "", "", errors.New("AWS_ENDPOINT_URL is not a URL")
	}
	client, err = store.NewClient(endpoint)
	return client, bucket, key, err
}

func listS3(ctx context.Context, rawURL string) ([]run.File, error) {
	client, bucket, key, err := connectS3(rawURL)
	if err != nil {
		return nil, err
	}
	prefix := key
	if glob := strings.IndexAny(key, "*?[{"); glob >= 0 {
		prefix = key[:glob]
	}
	asFolder := strings.TrimPrefix(strings.TrimSuffix(key, "/")+"/", "/")
	globRoot := prefix[:strings.LastIndexByte(prefix, '/')+1]

	var files []run.File
	for object := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, fmt.Errorf("list %s: %w", rawURL, object.Err)
		}
		file := run.File{URL: "s3://" + bucket + "/" + object.Key, Size: object.Size, Version: object.ETag}
		switch {
		case strings.HasSuffix(object.Key, "/"):
			continue
		case object.Key == key:
			file.Name = path.Base(key)
			return []run.File{file}, nil
		case strings.HasPrefix(object.Key, asFolder):
			file.Name = object.Key[len(asFolder):]
		case doublestar.MatchUnvalidated(andBeneath(key), object.Key):
			file.Name = object.Key[len(globRoot):]
		default:
			continue
		}
		files = append(files, file)
	}
	return files, ctx.Err()
}

func openS3(ctx context.Context, file run.File) (Reader, error) {
	client, bucket, key, err := connectS3(file.URL)
	if err != nil {
		return nil, err
	}
	// After its first request, the client insists on the same ETag.
	object, err := client.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", file.URL, err)
	}
	info, err := object.Stat()
	if err == nil && info.ETag != file.Version {
		err = ErrChanged
	}
	if err != nil {
		_ = object.Close()
		return nil, fmt.Errorf("open %s: %w", file.URL, err)
	}
	return object, nil
}
