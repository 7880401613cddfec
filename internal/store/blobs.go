package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// Ref names a blob. The empty Ref stands for no content.
type Ref string

// Hash returns the Ref that content has or would have.
func Hash(content []byte) Ref {
	if len(content) == 0 {
		return ""
	}
	sum := sha256.Sum256(content)
	return Ref(hex.EncodeToString(sum[:]))
}

// Key names a value by its whole content, in a form short enough for a folder's name.
func Key[T any](value T) (string, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return string(Hash(encoded)[:24]), nil
}

func (r Ref) key() string { return fmt.Sprintf("blobs/%.2s/%s", r, r) }

// Put stores content.
func (s *Store) Put(ctx context.Context, content []byte) (Ref, error) {
	ref := Hash(content)
	if ref == "" {
		return "", nil
	}
	// Asking whether a small blob is there costs as much as sending it again.
	const small = 64 << 10
	if len(content) > small {
		if stored, err := s.bucket.Attributes(ctx, ref.key()); err == nil && stored.Size == int64(len(content)) {
			return ref, nil
		}
	}
	return ref, s.write(ctx, ref.key(), content)
}

// Get returns a blob, after checking it against its name.
func (s *Store) Get(ctx context.Context, ref Ref) ([]byte, error) {
	if ref == "" {
		return nil, nil
	}
	content, err := s.read(ctx, ref.key())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the store %s lacks %w; every worker and command needs the same %s", s, err, Variable)
	}
	if err != nil {
		return nil, err
	}
	if Hash(content) != ref {
		return nil, fmt.Errorf("the stored file %s is damaged", ref.key())
	}
	return content, nil
}

// Save stores a value as a blob.
func Save[T any](ctx context.Context, s *Store, value T) (Ref, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return s.Put(ctx, encoded)
}

// Load reads what Save stored. The empty Ref gives the zero value.
func Load[T any](ctx context.Context, s *Store, ref Ref) (value T, err error) {
	if ref == "" {
		return value, nil
	}
	encoded, err := s.Get(ctx, ref)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(encoded, &value)
	return value, err
}
