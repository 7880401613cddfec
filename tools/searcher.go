// Package tools answers a model's questions about a repository at one commit: definitions,
// code and history. It reads indexes that are keyed by git object id and shared by all commits.
//
// A repository has three indexes:
//
//	code         each file's text, keyed by its blob id
//	definitions  a line for each symbol, with its name, kind and extent, keyed by blob id and language
//	history      each commit's message, and its added and removed lines by file, keyed by commit id
package tools

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// indexVersion names the folder of the indexes. Raise it when their format, or what goes into them, changes.
const indexVersion = "v2"

// codeIndex names the folder of the index of files' texts.
const codeIndex = "code"

// Options says what to search.
type Options struct {
	Repo     string // a folder of the repository
	Commit   string // any name of a commit; empty means HEAD
	IndexDir string // the root of all repositories' indexes
	// Progress, if not nil, is told how far the building of an index has come. Its calls do not overlap.
	Progress func(what string, done, total int)
}

// NewOptions returns the options that search a repository's HEAD and keep the indexes in a state folder,
// where the commands keep theirs.
func NewOptions(folder config.State, repo string) Options {
	return Options{Repo: repo, IndexDir: folder.Dir.Join(state.Indexes)}
}

// Searcher searches one commit's tree and ancestors. It is safe for concurrent use.
type Searcher struct {
	repo     *git.Repo
	commit   string
	progress func(what string, done, total int)
	release  func() // lets the gc command delete the indexes again

	textStore    *textindex.Store
	outlineStore *textindex.Store
	tree         atomic.Pointer[tree]
	history      *history
	readers      atomic.Int32 // how many actions are under way
	rebuildMu    sync.Mutex
}

// Check reports a set-up error if no usable Universal Ctags is installed.
func Check(ctx context.Context) error {
	return outline.Check(ctx)
}

// Open indexes whatever is new in the commit's files. History is then indexed in
// the background, newest first, until it is complete or the Searcher is closed.
func Open(ctx context.Context, options Options) (*Searcher, error) {
	if options.IndexDir == "" {
		return nil, errors.New("tools: Options.IndexDir is empty")
	}
	repo, err := git.Open(ctx, options.Repo)
	if err != nil {
		return nil, err
	}
	commit, err := repo.Resolve(ctx, cmp.Or(options.Commit, "HEAD"))
	if err != nil {
		return nil, err
	}
	repo.Pin(commit)
	dir := indexFolder(options.IndexDir, repo, commit)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	release, err := state.Use(dir)
	if err != nil {
		return nil, err
	}
	s := &Searcher{
		repo:         repo,
		commit:       commit,
		progress:     oneAtATime(options.Progress),
		release:      release,
		textStore:    textindex.NewStore(filepath.Join(dir, codeIndex)),
		outlineStore: textindex.NewStore(filepath.Join(dir, "definitions")),
	}
	s.history = newHistory(repo, commit, textindex.NewStore(filepath.Join(dir, "history")), s.progress)
	// Loading builds whatever is missing, so another try is all the repair that it needs.
	load := func() error { return s.loadTree(ctx) }
	if err := retryAfterDamage(load, func() error { return nil }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.history.startWhen(func() bool { return s.readers.Load() == 0 })
	return s, nil
}

// indexFolder returns the folder that is named after the repository, unless only another has indexed the commit.
// That is so for a repository that has been moved.
func indexFolder(root string, repo *git.Repo, commit string) string {
	root = filepath.Join(root, indexVersion)
	own := filepath.Join(root, state.IndexName(repo.CommonDir))
	hasCommit := func(folder string) bool { return textindex.HasView(filepath.Join(folder, codeIndex), commit) }
	if hasCommit(own) {
		return own
	}
	others, _ := os.ReadDir(root) // there may be none yet
	for _, other := range others {
		if folder := filepath.Join(root, other.Name()); hasCommit(folder) {
			return folder
		}
	}
	return own
}

// oneAtATime wraps a function, which may be nil, so that its calls do not overlap.
func oneAtATime(progress func(string, int, int)) func(string, int, int) {
	var mu sync.Mutex
	return func(what string, done, total int) {
		if progress != nil {
			mu.Lock()
			defer mu.Unlock()
			progress(what, done, total)
		}
	}
}

// Close stops background indexing. What has been indexed stays on disk.
func (s *Searcher) Close() error {
	defer s.release()
	return errors.Join(s.history.close(), s.textStore.Close(), s.outlineStore.Close())
}

// Index waits until every index is complete.
func (s *Searcher) Index(ctx context.Context) error {
	_, err := s.history.wait(ctx, nil)
	return err
}

// Files returns the paths of the commit's regular files, sorted.
func (s *Searcher) Files() []string { return slices.Clone(s.tree.Load().paths) }

// ReadFile returns a file's exact bytes. The error is fs.ErrNotExist if there is no such file.
func (s *Searcher) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return s.repo.ReadFile(ctx, s.commit, path)
}

// withTree runs read, and again on rebuilt indexes if it meets damage.
func (s *Searcher) withTree(ctx context.Context, read func(*tree) error) error {
	s.readers.Add(1)
	defer s.readers.Add(-1)
	rebuild := func() error {
		s.rebuildMu.Lock()
		defer s.rebuildMu.Unlock()
		s.history.forget()
		return s.loadTree(ctx)
	}
	return retryAfterDamage(func() error { return read(s.tree.Load()) }, rebuild)
}

// maxRepairs ends the repairs on a disk that spoils whatever is written to it. Each replaces a segment or more.
const maxRepairs = 100

// retryAfterDamage calls try, and then repair and try again for as long as either meets a damaged index.
func retryAfterDamage(try, repair func() error) error {
	err := try()
	for range maxRepairs {
		if !errors.Is(err, textindex.ErrDamaged) {
			break
		}
		if err = repair(); err != nil {
			continue
		}
		err = try()
	}
	return err
}
