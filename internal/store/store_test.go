package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Patches travel as blobs because JSON would change bytes that are not UTF-8.
func TestBlobsKeepTheirBytesAndDamageIsNoticed(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir)
	require.NoError(t, err)
	ref, err := s.Put(t.Context(), []byte("caf\xe9\r\n"))
	require.NoError(t, err)
	content, err := s.Get(t.Context(), ref)
	require.NoError(t, err)
	require.Equal(t, "caf\xe9\r\n", string(content))

	require.NoError(t, os.WriteFile(filepath.Join(dir, ref.key()), []byte("other"), 0o600))
	_, err = s.Get(t.Context(), ref)
	require.ErrorContains(t, err, "damaged")
}

// Temporal may run a finished activity again, and its model call must not be paid for twice.
func TestOnceRepeatsOnlyWorkThatFailed(t *testing.T) {
	s, err := Open(t.TempDir())
	require.NoError(t, err)
	_, err = Once(t.Context(), s, "a/b.json", func() (int, error) { return 1, errors.New("failed") })
	require.Error(t, err)
	for _, offered := range []int{2, 3} {
		value, err := Once(t.Context(), s, "a/b.json", func() (int, error) { return offered, nil })
		require.NoError(t, err)
		require.Equal(t, 2, value)
	}
	keys, err := s.List(t.Context(), "a/")
	require.NoError(t, err)
	require.Equal(t, []string{"a/b.json"}, keys)
}

func TestListingIsSafeBesideWrites(t *testing.T) {
	s, err := Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, Write(t.Context(), s, "a/b.json", 0))
	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 1000 && err == nil; i++ {
			err = Write(t.Context(), s, "a/b.json", i)
		}
		written <- err
	}()
	for len(written) == 0 {
		keys, err := s.List(t.Context(), "a/")
		require.NoError(t, err)
		require.Contains(t, keys, "a/b.json")
	}
	require.NoError(t, <-written)
}

func TestAFolderGivesEachWholeDocumentOnce(t *testing.T) {
	s, err := Open(t.TempDir())
	require.NoError(t, err)
	seen := map[string]bool{}
	for _, step := range []struct {
		key  string
		want []string
	}{{"f/b.json", []string{"f/b.json"}}, {"f/a.json.tmp", []string{}}, {"f/a.json", []string{"f/a.json"}}} {
		require.NoError(t, Write(t.Context(), s, step.key, step.key))
		found, err := ReadFolder[string](t.Context(), s, "f/", seen)
		require.NoError(t, err)
		require.Equal(t, step.want, found)
	}
	all, err := ReadFolder[string](t.Context(), s, "f/", nil)
	require.NoError(t, err)
	require.Equal(t, []string{"f/a.json", "f/b.json"}, all)

	absent, err := ReadOrZero[*string](t.Context(), s, "f/c.json")
	require.NoError(t, err)
	require.Nil(t, absent)
	_, err = ReadOrZero[int](t.Context(), s, "f/a.json")
	require.Error(t, err, "only absence is let pass")
}

func TestAFailedUploadReplacesNothing(t *testing.T) {
	s, err := Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, Write(t.Context(), s, "key", "whole"))
	cut := errors.New("cut short")
	require.ErrorIs(t, s.Upload(t.Context(), "key", func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, cut)
	}), cut)
	kept, err := Read[string](t.Context(), s, "key")
	require.NoError(t, err)
	require.Equal(t, "whole", kept)
}
