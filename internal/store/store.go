// Package store keeps all that is too large for workflow history, and the records of runs.
//
// Blobs live under "blobs/", named by their SHA-256, and never change. Documents are JSON under a
// key of the caller's choice; a write replaces a document whole or not at all.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// Store is safe for use by several goroutines and processes.
type Store struct {
	bucket   *blob.Bucket
	location string
}

// Close releases the store.
func (s *Store) Close() error { return s.bucket.Close() }

// List returns, in order, the keys directly under a prefix that ends in a slash. A folder's key ends in a slash.
func (s *Store) List(ctx context.Context, prefix string) (keys []string, err error) {
	// Listing a folder fails if a write renames its temporary file at that moment.
	const tries = 1000
	for range tries {
		keys, err = s.list(ctx, prefix)
		if gcerrors.Code(err) != gcerrors.NotFound {
			break
		}
	}
	return keys, err
}

func (s *Store) list(ctx context.Context, prefix string) ([]string, error) {
	var keys []string
	objects := s.bucket.List(&blob.ListOptions{Prefix: prefix, Delimiter: "/"})
	for {
		object, err := objects.Next(ctx)
		// A server that hangs up also gives io.EOF, which must not pass for the end of the list.
		err = s.explain(ctx, err)
		if errors.Is(err, io.EOF) {
			return keys, nil
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
}

func (s *Store) write(ctx context.Context, key string, content []byte) error {
	return s.Upload(ctx, key, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Upload stores all that fill writes, or else nothing.
// The library's own WriteAll keeps the part that fitted on a full disk.
func (s *Store) Upload(ctx context.Context, key string, fill func(io.Writer) error) error {
	return s.explain(ctx, s.upload(ctx, key, fill))
}

func (s *Store) upload(ctx context.Context, key string, fill func(io.Writer) error) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	w, err := s.bucket.NewWriter(ctx, key, &blob.WriterOptions{ContentType: "application/octet-stream"})
	if err != nil {
		return err
	}
	if err := fill(w); err != nil {
		abandon()
		_ = w.Close() // it only reports that it was abandoned
		return err
	}
	return w.Close()
}

// Download opens what Upload stored.
func (s *Store) Download(ctx context.Context, key string) (io.ReadCloser, error) {
	content, err := s.bucket.NewReader(ctx, key, nil)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	return content, nil
}

// Delete removes a document, if it is there.
func (s *Store) Delete(ctx context.Context, key string) error {
	if err := s.explain(ctx, s.bucket.Delete(ctx, key)); gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	return nil
}

func (s *Store) read(ctx context.Context, key string) ([]byte, error) {
	content, err := s.bucket.ReadAll(ctx, key)
	err = s.explain(ctx, err)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, fmt.Errorf("%s: %w", key, fs.ErrNotExist)
	}
	return content, err
}
