package store

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// An Object is a blob or a record, as a listing shows it.
type Object struct {
	Path     string
	Size     int64
	Modified time.Time
}

// Record returns the path that [At] takes for it.
func (o Object) Record() string { return strings.TrimSuffix(o.Path, ".json") }

// Walk yields all that is beneath a folder. An error is the last that it yields.
func (s *Store) Walk(ctx context.Context, folder string) iter.Seq2[Object, error] {
	return s.list(ctx, folder, true)
}

// List returns the names directly inside a folder, in order, folders included.
func (s *Store) List(ctx context.Context, folder string) (names []string, err error) {
	for object, err := range s.list(ctx, folder, false) {
		if err != nil {
			return nil, err
		}
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(object.Path, folder+"/"), "/"))
	}
	return names, nil
}

func (s *Store) list(ctx context.Context, folder string, recursive bool) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for info := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.prefix + folder + "/", Recursive: recursive}) {
			if info.Err != nil {
				yield(Object{}, fmt.Errorf("list %s: %w", folder, info.Err))
				return
			}
			if recursive && strings.HasSuffix(info.Key, "/") {
				continue
			}
			if !yield(Object{strings.TrimPrefix(info.Key, s.prefix), info.Size, info.LastModified}, nil) {
				return
			}
		}
		if ctx.Err() != nil {
			yield(Object{}, ctx.Err())
		}
	}
}

// Remove removes an object, unless it has been written again since it was listed.
func (s *Store) Remove(ctx context.Context, o Object) (removed bool, err error) {
	now, err := s.stat(ctx, o.Path)
	if now == nil || now.Modified.After(o.Modified) {
		return false, err
	}
	return true, s.remove(ctx, o.Path)
}

func (s *Store) remove(ctx context.Context, path string) error {
	remove := func() error { return s.client.RemoveObject(ctx, s.bucket, s.prefix+path, minio.RemoveObjectOptions{}) }
	if err := s.patiently(ctx, remove); err != nil {
		return fmt.Errorf("remove %s: %w", path, err)
	}
	return nil
}

// stat returns nil if there is no such object.
func (s *Store) stat(ctx context.Context, path string) (*Object, error) {
	var info minio.ObjectInfo
	err := s.patiently(ctx, func() (err error) {
		info, err = s.client.StatObject(ctx, s.bucket, s.prefix+path, minio.StatObjectOptions{})
		return err
	})
	if hasCode(err, minio.NoSuchKey) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("look for %s: %w", path, err)
	}
	return &Object{path, info.Size, info.LastModified}, nil
}

// read calls take with an object's bytes, unless there is no such object.
func (s *Store) read(ctx context.Context, path string, take func(io.Reader) error) (found bool, err error) {
	return s.readWith(ctx, path, minio.GetObjectOptions{}, take)
}

func (s *Store) readWith(
	ctx context.Context, path string, options minio.GetObjectOptions, take func(io.Reader) error,
) (found bool, err error) {
	var body io.ReadCloser
	err = s.patiently(ctx, func() (err error) {
		body, _, _, err = minio.Core{Client: s.client}.GetObject(ctx, s.bucket, s.prefix+path, options)
		return err
	})
	if hasCode(err, minio.NoSuchKey) || hasCode(err, minio.InvalidRange) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("read %s: %w", path, err)
	}
	defer body.Close()
	if err := take(body); err != nil {
		return false, fmt.Errorf("copy %s: %w", path, err)
	}
	return true, nil
}
