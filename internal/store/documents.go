package store

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
)

// Write stores a document.
func Write[T any](ctx context.Context, s *Store, key string, value T) error {
	encoded, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return s.write(ctx, key, encoded)
}

// Read returns a document. The error is fs.ErrNotExist if there is none.
func Read[T any](ctx context.Context, s *Store, key string) (value T, err error) {
	encoded, err := s.read(ctx, key)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(encoded, &value)
	return value, err
}

// ReadOrZero is Read, with the zero value for a document that is not there.
func ReadOrZero[T any](ctx context.Context, s *Store, key string) (T, error) {
	value, err := Read[T](ctx, s, key)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	return value, err
}

// ReadFolder returns, in order of key, the documents directly under a prefix that ends in a slash.
// It skips those in seen, which may be nil, and adds the rest to it.
func ReadFolder[T any](ctx context.Context, s *Store, prefix string, seen map[string]bool) ([]T, error) {
	keys, err := s.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	values := []T{}
	for _, key := range keys {
		if seen[key] || !strings.HasSuffix(key, ".json") { // other names are writes under way
			continue
		}
		value, err := Read[T](ctx, s, key)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
		if seen != nil {
			seen[key] = true
		}
	}
	return values, nil
}

// Once returns the document at key. If there is none, it stores and returns what work gives.
func Once[T any](ctx context.Context, s *Store, key string, work func() (T, error)) (T, error) {
	value, err := Read[T](ctx, s, key)
	if !errors.Is(err, fs.ErrNotExist) {
		return value, err
	}
	if value, err = work(); err != nil {
		return value, err
	}
	// The work has been paid for, so it is kept even if the caller has just given up.
	return value, Write(context.WithoutCancel(ctx), s, key, value)
}
