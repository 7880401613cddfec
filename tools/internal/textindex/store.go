package textindex

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

const (
	// maxWriters keeps the writers, each with a git or ctags process, within 2 GB together.
	maxWriters = 4
	lockPoll   = 25 * time.Millisecond
)

// Store is a folder of documents. Any number of goroutines and processes may use it at once.
// It only grows: segments are never merged, and are dropped only when damaged.
type Store struct {
	dir      string
	mu       sync.Mutex
	segments map[string]*segment
}

// NewStore returns the store in dir, which is made when something is first built.
func NewStore(dir string) *Store { return &Store{dir: dir, segments: map[string]*segment{}} }

// Close ends the use of the store and of every Doc from it.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, segment := range s.segments {
		err = errors.Join(err, segment.file.Close())
	}
	clear(s.segments)
	return err
}

func (s *Store) segment(name string) (*segment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open, ok := s.segments[name]; ok {
		if open.removed.Load() {
			return nil, ErrDamaged
		}
		return open, nil
	}
	opened, err := openSegment(filepath.Join(s.dir, name))
	if err != nil {
		return nil, err
	}
	s.segments[name] = opened
	return opened, nil
}

// Job describes the documents that a caller wants, and how to make those that are missing.
type Job struct {
	Keys  []string // in the order to build them; an empty key wants nothing
	Batch int      // how many documents one call of Add makes
	// Add writes the documents at these positions in Keys. Several calls run at once.
	Add func(ctx context.Context, w *Writer, positions []int) error
	// Progress counts the documents that were missing. Its calls do not overlap.
	Progress func(done, total int)
	// Partial, if set, is given the documents stored so far after each round of batches.
	// Other builders then get a turn between rounds.
	Partial func([]Doc)
}

// Build returns a Doc for each of the job's keys, making those that the store lacks.
func (s *Store) Build(ctx context.Context, job Job) ([]Doc, error) {
	b, err := s.begin(job)
	if err != nil {
		return nil, err
	}
	b.total = len(b.missing)
	for len(b.missing) > 0 {
		if err := b.round(ctx); err != nil {
			return nil, err
		}
	}
	return b.docs(), nil
}

// Find returns a Doc for each key, which is zero if the store lacks it.
func (s *Store) Find(keys []string) ([]Doc, error) {
	b, err := s.begin(Job{Keys: keys})
	if err != nil {
		return nil, err
	}
	return b.docs(), nil
}

// begin looks for the documents of a job that are stored already.
func (s *Store) begin(job Job) (*build, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	b := &build{Job: job, store: s, seen: map[string]bool{}, found: make(map[string]Doc, len(job.Keys))}
	for i, key := range job.Keys {
		if _, repeated := b.found[key]; key != "" && !repeated {
			b.found[key] = Doc{}
			b.missing = append(b.missing, i)
		}
	}
	return b, b.refresh()
}

// build is a Job in progress.
type build struct {
	Job
	store   *Store
	seen    map[string]bool // segments already looked through
	found   map[string]Doc  // by every key that is wanted; zero until it is stored
	missing []int           // positions in Keys
	total   int             // how many were missing at the start
}

func (b *build) docs() []Doc {
	docs := make([]Doc, len(b.Keys))
	for i, key := range b.Keys {
		docs[i] = b.found[key]
	}
	return docs
}

// refresh takes in the segments that have appeared, whoever wrote them.
func (b *build) refresh() error {
	entries, err := os.ReadDir(b.store.dir)
	if err != nil {
		return err
	}
	before := len(b.seen)
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, segmentSuffix) || b.seen[name] {
			continue
		}
		b.seen[name] = true
		if err := b.findKeysIn(name); err != nil {
			return err
		}
	}
	if len(b.seen) == before {
		return nil
	}
	b.missing = slices.DeleteFunc(b.missing, func(i int) bool { return b.found[b.Keys[i]].Stored() })
	if b.Partial != nil && len(b.missing) > 0 {
		b.Partial(b.docs())
	}
	return nil
}

// findKeysIn records the wanted documents of one segment. Those of a damaged or vanished one stay missing.
func (b *build) findKeysIn(name string) error {
	segment, err := b.store.segment(name)
	if errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for number := range len(segment.DocStart) - 1 {
		doc := Doc{segment, int32(number)}
		key := doc.Key()
		if _, wanted := b.found[key]; wanted {
			b.found[key] = doc
		}
	}
	return nil
}

// round writes some of what is missing, or watches for a moment while another builder holds the lock.
func (b *build) round(ctx context.Context) error {
	lock := flock.New(filepath.Join(b.store.dir, "lock"))
	defer lock.Close()
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if err := b.refresh(); err != nil {
		return err
	}
	if locked {
		if err := errors.Join(b.write(ctx), lock.Unlock()); err != nil {
			return err
		}
	}
	b.Progress(b.total-len(b.missing), b.total)
	if len(b.missing) == 0 {
		return nil
	}
	pause := lockPoll
	if locked {
		pause *= 2 // long enough for one who is polling to take the lock
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// write makes the missing documents, or one batch for each writer if the job wants partial results.
// The caller holds the lock.
func (b *build) write(ctx context.Context) error {
	b.store.removeUnfinished()
	writers := min(maxWriters, runtime.GOMAXPROCS(0))
	before := len(b.missing)
	todo := b.missing
	if b.Partial != nil {
		todo = todo[:min(len(todo), writers*b.Batch)]
	}
	var mu sync.Mutex
	done := b.total - len(b.missing)
	onBegin := func() {
		mu.Lock()
		defer mu.Unlock()
		b.Progress(done, b.total)
		done++
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for batch := range slices.Chunk(todo, b.Batch) {
		group.Go(func() error {
			w := &Writer{dir: b.store.dir, onBegin: onBegin}
			defer w.abandon()
			if err := b.Add(ctx, w, batch); err != nil {
				return err
			}
			return w.finish()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := b.refresh(); err != nil {
		return err
	}
	if before > 0 && len(b.missing) == before {
		return errors.New("the index in " + b.store.dir + " does not keep what is written to it")
	}
	return nil
}

// removeUnfinished deletes the segments of builders that were killed. The caller holds the lock.
func (s *Store) removeUnfinished() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			_ = os.Remove(filepath.Join(s.dir, entry.Name())) // it only takes up room
		}
	}
}
