package activities

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/tools"
)

const (
	// maxIdleSearchers bounds the memory of a worker that serves many commits.
	maxIdleSearchers = 4
	progressInterval = 15 * time.Second
)

// searchers keeps the searchers of recent commits open, least recently used first.
type searchers struct {
	mu   sync.Mutex
	open []*shared
}

// shared is one commit's searcher. users is guarded by the pool's lock, and searcher by opening.
type shared struct {
	key      string
	users    int
	opening  sync.Mutex
	searcher *tools.Searcher
}

// searcher returns the searcher of the run's commit, which indexes the commit on first use.
func (w *work) searcher(ctx context.Context) (searcher *tools.Searcher, release func(), err error) {
	entry := w.searchers.take(w.Case.Repo + "@" + w.Case.Commit)
	release = func() { w.searchers.give(entry) }
	entry.opening.Lock()
	defer entry.opening.Unlock()
	if entry.searcher == nil {
		if entry.searcher, err = w.openSearcher(ctx); err != nil {
			release()
		}
	}
	return entry.searcher, release, err
}

func (w *work) openSearcher(ctx context.Context) (*tools.Searcher, error) {
	repo, err := w.Case.Repository(ctx, w.state)
	if err != nil {
		return nil, err
	}
	opening, opened := context.WithCancel(ctx)
	defer opened()
	last := time.Now()
	return tools.Open(ctx, tools.Options{
		Repo: repo.Dir, Commit: w.Case.Commit, IndexDir: w.state.Join(state.Indexes),
		Progress: func(what string, done, total int) {
			if opening.Err() == nil && time.Since(last) > progressInterval {
				last = time.Now()
				// Progress that cannot be recorded is no loss.
				_ = w.ledger.AddStep(opening, fmt.Sprint("index-", last.UnixMilli()), runs.Step{
					Kind: runs.Triage, Ended: last, Summary: fmt.Sprintf("indexing %s: %d of %d", what, done, total),
				})
			}
		},
	})
}

func (s *searchers) take(key string) *shared {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := &shared{key: key}
	if i := slices.IndexFunc(s.open, func(e *shared) bool { return e.key == key }); i >= 0 {
		entry = s.open[i]
		s.open = slices.Delete(s.open, i, i+1)
	}
	entry.users++
	s.open = append(s.open, entry)
	return entry
}

func (s *searchers) give(entry *shared) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry.users--
	s.trim(maxIdleSearchers)
}

func (s *searchers) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim(0)
}

func (s *searchers) trim(keep int) {
	excess := len(s.open) - keep
	s.open = slices.DeleteFunc(s.open, func(entry *shared) bool {
		if excess <= 0 || entry.users > 0 {
			return false
		}
		if excess--; entry.searcher != nil {
			_ = entry.searcher.Close() // an index that was left unfinished is taken up again when next opened
		}
		return true
	})
}
