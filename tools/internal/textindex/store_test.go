package textindex

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/tools/internal/linematch"
)

// corpus is documents of one part each, from empty to several blocks long.
type corpus struct {
	texts   []string
	written atomic.Int32
}

func newCorpus() *corpus {
	random := rand.New(rand.NewPCG(1, 2))
	c := &corpus{}
	for i := range 60 {
		var text strings.Builder
		for range []int{0, 1, 40, 700, 4000}[i%5] {
			fmt.Fprintf(&text, "Name_%d = call_%d(é);\n", random.IntN(100_000), random.IntN(50))
		}
		c.texts = append(c.texts, text.String())
	}
	// These end exactly where a block does.
	c.texts[0] = strings.Repeat("1234567\n", blockSize/8)
	c.texts[1] = strings.Repeat("x", 2*blockSize) + "\n"
	return c
}

func (c *corpus) job() Job {
	job := Job{Batch: 20, Progress: func(int, int) {}}
	for i := range c.texts {
		job.Keys = append(job.Keys, fmt.Sprintf("%03d", i))
	}
	job.Add = func(_ context.Context, w *Writer, positions []int) error {
		for _, i := range positions {
			if err := w.Begin(job.Keys[i]); err != nil {
				return err
			}
			w.Part("label")
			w.Lines([]byte(c.texts[i]))
			c.written.Add(1)
		}
		return nil
	}
	return job
}

func (c *corpus) build(t *testing.T, dir string) (*Store, []Doc) {
	store := NewStore(dir)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	docs, err := store.Build(t.Context(), c.job())
	require.NoError(t, err)
	return store, docs
}

func newQuery(t *testing.T, expr string) *Query {
	pattern, err := linematch.Compile(expr)
	require.NoError(t, err)
	return NewQuery(pattern, "")
}

func search(ctx context.Context, query *Query, docs []Doc) (map[int][]Hit, error) {
	parts := func(yield func(int, Part) bool) {
		for i, doc := range docs {
			if query.MayMatch(doc.Part(0)) && !yield(i, doc.Part(0)) {
				return
			}
		}
	}
	found := map[int][]Hit{}
	err := query.Scan(ctx, parts, func(i int, _ Part, hits []Hit) bool {
		found[i] = hits
		return true
	})
	return found, err
}

func TestSearchAgreesWithScan(t *testing.T) {
	c := newCorpus()
	_, docs := c.build(t, t.TempDir())
	for _, expr := range []string{
		`Name_4242\b`, `(?i)name_777`, `_(123|9876)\d? .*call_1\(é`, `^\d+$`, `x$`, `absent`, `99 =`,
	} {
		query := newQuery(t, expr)
		want := map[int][]Hit{}
		for i, text := range c.texts {
			for n, line := range strings.Split(text, "\n") {
				if query.pattern.Regexp.MatchString(line) {
					want[i] = append(want[i], Hit{n + 1, line})
				}
			}
		}
		got, err := search(t.Context(), query, docs)
		require.NoError(t, err)
		require.Equal(t, want, got, expr)
	}
}

func TestSignatureRulesBlocksOut(t *testing.T) {
	_, docs := newCorpus().build(t, t.TempDir())
	query := newQuery(t, "no_such_function")
	require.False(t, slices.ContainsFunc(docs, func(d Doc) bool { return query.MayMatch(d.Part(0)) }))
}

func TestReadsBackTextAndLines(t *testing.T) {
	c := newCorpus()
	_, docs := c.build(t, t.TempDir())
	for i, text := range c.texts {
		got, err := docs[i].Part(0).Text()
		require.NoError(t, err)
		require.Equal(t, text, string(got))
		lines := strings.Split(text, "\n")
		for from := 1; from < len(lines)+2; from += 37 {
			window, err := docs[i].Part(0).Lines(from, from+40)
			require.NoError(t, err)
			require.True(t, slices.Equal(lines[min(from, len(lines))-1:min(from+40, len(lines)-1)], window))
		}
	}
}

func TestBuildersShareTheWork(t *testing.T) {
	c := newCorpus()
	dir := t.TempDir()
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() error {
			store := NewStore(dir)
			job := c.job()
			if i%2 == 0 {
				job.Batch = 5
				job.Partial = func([]Doc) {}
			}
			docs, err := store.Build(t.Context(), job)
			if slices.Contains(docs, Doc{}) {
				return errors.New("a document is missing")
			}
			return errors.Join(err, store.Close())
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, c.texts, int(c.written.Load()))
}

func TestPartialResultsComeInOrder(t *testing.T) {
	store := NewStore(t.TempDir())
	defer store.Close()
	var stored []int
	job := newCorpus().job()
	job.Batch = 5
	job.Partial = func(docs []Doc) {
		n := slices.Index(docs, Doc{})
		require.False(t, slices.ContainsFunc(docs[n:], Doc.Stored))
		stored = append(stored, n)
	}
	_, err := store.Build(t.Context(), job)
	require.NoError(t, err)
	require.Greater(t, len(stored), 1)
	require.IsIncreasing(t, stored)
}

func TestDamageIsNoticedAndOnlyItIsRebuilt(t *testing.T) {
	for name, spoil := range map[string]func(data []byte, s *segment) []byte{
		"block": func(data []byte, _ *segment) []byte { data[3] ^= 1; return data },
		"signature": func(data []byte, s *segment) []byte {
			clear(data[s.BlockPlace[s.blocks()]:][:rows*s.rowBytes()])
			return data
		},
		"contents":  func(data []byte, _ *segment) []byte { data[len(data)-20] ^= 1; return data },
		"truncated": func(data []byte, _ *segment) []byte { return data[:len(data)/2] },
		"emptied":   func([]byte, *segment) []byte { return nil },
	} {
		c := newCorpus()
		dir := t.TempDir()
		_, docs := c.build(t, dir)
		want, err := search(t.Context(), newQuery(t, "1234"), docs)
		require.NoError(t, err)
		path := docs[0].segment.file.Name()
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, spoil(data, docs[0].segment), 0o600))

		store, docs := c.build(t, dir)
		got, err := search(t.Context(), newQuery(t, "1234"), docs)
		if errors.Is(err, ErrDamaged) {
			docs, err = store.Build(t.Context(), c.job())
			require.NoError(t, err)
			got, err = search(t.Context(), newQuery(t, "1234"), docs)
		}
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
		require.EqualValues(t, len(c.texts)+c.job().Batch, c.written.Load(), name)
	}
}

func TestViewsAreCheckedAndFew(t *testing.T) {
	dir := t.TempDir()
	store, docs := newCorpus().build(t, dir)
	want := View{Docs: []Doc{docs[41], {}, docs[2]}, Note: "note"}
	for i := range 2 * keptViews {
		require.NoError(t, store.SaveView(fmt.Sprint(i), View{}))
	}
	views, err := os.ReadDir(filepath.Join(dir, "views"))
	require.NoError(t, err)
	require.Len(t, views, keptViews)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "views")))

	require.NoError(t, store.SaveView("v", want))
	got, ok := store.LoadView("v")
	require.True(t, ok)
	require.Equal(t, want, got)
	require.NoError(t, os.Remove(docs[2].segment.file.Name()))
	fresh := NewStore(dir)
	defer fresh.Close()
	_, ok = fresh.LoadView("v")
	require.False(t, ok)
}

func TestTagsFindEveryTaggedLineAndLittleElse(t *testing.T) {
	const lines = 20_000
	store := NewStore(t.TempDir())
	defer store.Close()
	docs, err := store.Build(t.Context(), Job{
		Keys: []string{"k"}, Batch: 1, Progress: func(int, int) {},
		Add: func(_ context.Context, w *Writer, _ []int) error {
			if err := w.Begin("k"); err != nil {
				return err
			}
			w.Part("")
			for i := range lines {
				w.TaggedLine(fmt.Sprint(i), []byte("the same words on every line\n"))
			}
			return nil
		},
	})
	require.NoError(t, err)
	perBlock := docs[0].segment.BlockLine[1]
	for _, i := range []int{0, perBlock - 1, perBlock, lines - 1} {
		found, err := search(t.Context(), NewQuery(newQuery(t, "same").pattern, fmt.Sprint(i)), docs)
		require.NoError(t, err)
		require.Contains(t, found[0], Hit{i + 1, "the same words on every line"})
		require.LessOrEqual(t, len(found[0]), perBlock)
	}
}
