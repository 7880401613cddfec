package work

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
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
	open []*sharedSearcher
}

// sharedSearcher is one commit's searcher. The pool's lock guards key and users, and opening guards the rest.
type sharedSearcher struct {
	key      string
	users    int
	opening  sync.Mutex
	searcher *tools.Searcher
	// repo is the repository that searcher reads.
	repo *git.Repo
}

// Searcher returns the searcher of a case's commit. Its first use indexes the commit, and shows the
// progress of that in the ledger.
func (e Env) Searcher(
	ctx context.Context, c config.Pinned, ledger runs.Ledger,
) (_ *tools.Searcher, release func(), err error) {
	for {
		shared := e.searchers.acquire(c.Repo + "@" + c.Commit)
		isStale, err := e.prepare(ctx, shared, c, ledger)
		if err == nil {
			return shared.searcher, func() { e.searchers.release(shared) }, nil
		}
		if !isStale {
			e.searchers.release(shared)
			return nil, nil, err
		}
		// The commit may be had elsewhere, as when a mirror is made again.
		e.searchers.retire(shared)
	}
}

// prepare opens a shared searcher if need be. isStale means that it was open, and its repository has gone.
func (e Env) prepare(
	ctx context.Context, shared *sharedSearcher, c config.Pinned, ledger runs.Ledger,
) (isStale bool, err error) {
	shared.opening.Lock()
	defer shared.opening.Unlock()
	if shared.searcher != nil {
		err := shared.repo.CheckPinned(ctx)
		return fault.IsPause(err), err
	}
	if shared.repo, err = e.Repository(ctx, c); err != nil {
		return false, err
	}
	shared.searcher, err = e.openSearcher(ctx, shared.repo, c.Commit, ledger)
	return false, shared.repo.Explain(ctx, err)
}

func (e Env) openSearcher(
	ctx context.Context, repo *git.Repo, commit string, ledger runs.Ledger,
) (*tools.Searcher, error) {
	// History is still being indexed after Open returns, but the run is then no longer waiting for it.
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	last := time.Now()
	progress := func(what string, done, total int) {
		if waiting.Err() != nil || time.Since(last) <= progressInterval {
			return
		}
		last = time.Now()
		summary := fmt.Sprintf("indexing %s: %d of %d", what, done, total)
		step := runs.Step{Kind: runs.Triage, Ended: last, Summary: summary}
		_ = ledger.AddStep(waiting, fmt.Sprint("index-", last.UnixMilli()), step) // Lost progress does no harm.
	}
	return tools.Open(ctx, tools.Options{
		Repo: repo.Dir, Commit: commit, IndexDir: e.Dir.Join(state.Indexes), Progress: progress,
	})
}

func (s *searchers) acquire(key string) *sharedSearcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := &sharedSearcher{key: key}
	if i := slices.IndexFunc(s.open, func(other *sharedSearcher) bool { return other.key == key }); i >= 0 {
		shared = s.open[i]
		s.open = slices.Delete(s.open, i, i+1)
	}
	shared.users++
	s.open = append(s.open, shared)
	return shared
}

func (s *searchers) release(shared *sharedSearcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared.users--
	s.trim(maxIdleSearchers)
}

// retire releases a searcher, and keeps it from being acquired again. It is closed like any other that is idle.
func (s *searchers) retire(shared *sharedSearcher) {
	s.mu.Lock()
	shared.key = ""
	s.mu.Unlock()
	s.release(shared)
}

func (s *searchers) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim(0)
}

// trim closes idle searchers, oldest first, until at most so many are open.
func (s *searchers) trim(limit int) {
	excess := len(s.open) - limit
	var kept []*sharedSearcher
	for _, shared := range s.open {
		if excess <= 0 || shared.users > 0 {
			kept = append(kept, shared)
			continue
		}
		excess--
		if shared.searcher != nil {
			_ = shared.searcher.Close() // An unfinished index is taken up again when it is next opened.
		}
	}
	s.open = kept
}
