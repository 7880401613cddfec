package tools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

const (
	// commitsPerBatch is a few seconds of git's work, and some 15 MB of text.
	commitsPerBatch = 4000
	// historyDelay keeps a command that asks one question from starting work that it would abandon.
	historyDelay = time.Second

	// The last byte of a commit's key says what was stored, since a clone may later be made whole.
	withChanges = "c"
	messageOnly = "m"
)

// ancestry is a commit and its ancestors, newest first. Those not yet indexed are zero.
type ancestry struct {
	commits []textindex.Doc
	gap     string // a sentence on what this clone lacks, if anything
}

// history indexes an ancestry in the background.
type history struct {
	repo     *git.Repo
	commit   string
	store    *textindex.Store
	progress func(what string, done, total int)

	ctx     context.Context // ends at close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	attempt *attempt
}

// attempt is one try at completing the index.
type attempt struct {
	began time.Time
	done  chan struct{}
	known ancestry // under history.mu
	err   error    // set before done is closed
}

func newHistory(repo *git.Repo, commit string, store *textindex.Store, progress func(string, int, int)) *history {
	h := &history{repo: repo, commit: commit, store: store, progress: progress}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h
}

func (h *history) close() error {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.running.Wait()
	return h.store.Close()
}

// startWhen starts indexing at the first check that finds the searcher idle.
func (h *history) startWhen(idle func() bool) {
	h.running.Go(func() {
		for {
			select {
			case <-h.ctx.Done():
				return
			case <-time.After(historyDelay):
			}
			if idle() {
				h.start()
				return
			}
		}
	})
}

// start returns the current attempt, and begins one if there is none.
func (h *history) start() *attempt {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.attempt != nil {
		return h.attempt
	}
	a := &attempt{began: time.Now(), done: make(chan struct{}), err: h.ctx.Err()}
	if a.err != nil {
		close(a.done)
		return a
	}
	h.attempt = a
	h.running.Go(func() {
		defer close(a.done)
		a.err = h.build(func(known ancestry) {
			h.mu.Lock()
			defer h.mu.Unlock()
			a.known = known
		})
		if a.err != nil {
			h.forget() // the next search tries again
		}
	})
	return a
}

// forget makes the next use look at the store afresh.
func (h *history) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attempt = nil
}

// wait returns the ancestry once it is complete, or as far as it is known when deadline fires.
func (h *history) wait(ctx context.Context, deadline <-chan time.Time) (ancestry, error) {
	a := h.start()
	select {
	case <-ctx.Done():
		return ancestry{}, ctx.Err()
	case <-a.done:
		return a.known, a.err
	case <-deadline:
		h.mu.Lock()
		defer h.mu.Unlock()
		return a.known, nil
	}
}

// shallowCommits returns the ids, one to a line, of the commits whose parents a shallow clone lacks.
func shallowCommits(repo *git.Repo) (string, error) {
	ids, err := os.ReadFile(filepath.Join(repo.CommonDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(ids), err
}

// build indexes the commits that are missing, and publishes the ancestry each time that it grows.
func (h *history) build(publish func(ancestry)) error {
	shallow, err := shallowCommits(h.repo)
	if err != nil {
		return err
	}
	partial := h.repo.Partial(h.ctx)
	// A clone that is deepened or made whole has another ancestry for the same commit.
	name := fmt.Sprintf("%s-%.8x", h.commit, sha256.Sum256(fmt.Append(nil, shallow, partial)))
	if view, ok := h.store.LoadView(name); ok {
		publish(ancestry{view.Docs, view.Note})
		return nil
	}
	ids, err := h.repo.Output(h.ctx, "rev-list", h.commit, "--")
	if err != nil {
		return err
	}
	keys, gap := commitKeys(strings.Fields(string(ids)), strings.Fields(shallow), partial)
	commits, err := h.store.Build(h.ctx, textindex.Job{
		Keys:     keys,
		Batch:    commitsPerBatch,
		Progress: func(done, total int) { h.progress("history", done, total) },
		Partial:  func(commits []textindex.Doc) { publish(ancestry{commits, gap}) },
		Add: func(ctx context.Context, w *textindex.Writer, positions []int) error {
			return writeCommits(ctx, h.repo, w, pick(keys, positions))
		},
	})
	if err != nil {
		return err
	}
	publish(ancestry{commits, gap})
	return h.store.SaveView(name, textindex.View{Docs: commits, Note: gap})
}

// commitKeys keeps only the message of a commit whose changes this clone cannot tell. Git
// would credit the oldest commit of a shallow clone with every line that it did not touch.
func commitKeys(ids, shallow []string, partial bool) (keys []string, gap string) {
	isShallow := map[string]bool{}
	for _, id := range shallow {
		isShallow[id] = true
	}
	keys = make([]string, len(ids))
	for i, id := range ids {
		keys[i] = keyOf(id) + withChanges
		if isShallow[id] || partial {
			keys[i] = keyOf(id) + messageOnly
			gap = "This is a shallow clone: older commits, and the changes of the oldest one, were not searched."
		}
	}
	if partial {
		gap = "This is a partial clone: only commit messages were searched, not changes."
	}
	return keys, gap
}
