package config

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// State is the state folder and its store. Pass the fields to functions that ask for them; what they
// offer beyond that is internal, and may change.
type State struct {
	Dir   state.Dir
	Blobs *store.Store
}

// Open opens a state folder, and creates it if need be. With no folder named, it opens the one that the
// commands use. The store is in the folder, unless CODE_RESEARCHER_STORE names a shared one.
func Open(ctx context.Context, folder string) (State, error) {
	dir, err := state.Open(folder)
	if err != nil {
		return State{}, err
	}
	blobs, err := store.FromEnv(ctx, dir.Join(state.Store))
	if err != nil {
		return State{}, err
	}
	if store.Shared() {
		if err := blobs.Check(ctx); err != nil {
			return State{}, errors.Join(err, blobs.Close())
		}
	}
	return State{Dir: dir, Blobs: blobs}, nil
}

// Close releases the store.
func (s State) Close() error { return s.Blobs.Close() }

// LoadCase reads a case file, lays the keys that are set in overrides over it, and pins it.
func (s State) LoadCase(ctx context.Context, path string, overrides Case) (Pinned, error) {
	loaded, err := Load(path, overrides)
	if err != nil {
		return Pinned{}, err
	}
	return loaded.Pin(ctx, s.Dir, s.Blobs)
}

// Repository opens a case's repository, or this machine's mirror of it, or of what Pinned.Share sent.
// If the repository or the case's commit has gone, now or in a later read, the error pauses a run.
func (s State) Repository(ctx context.Context, p Pinned) (*git.Repo, error) {
	repo, err := s.findRepository(ctx, p)
	if silence, ok := errors.AsType[*mirror.NoAnswer](err); ok {
		// The address was right when the case was pinned.
		return nil, fault.Outage(0, "%v", silence)
	}
	if fault.IsSetup(err) {
		return nil, fault.Pause(err)
	}
	if err != nil {
		return nil, err
	}
	repo.Pin(p.Commit)
	return repo, nil
}

func (s State) findRepository(ctx context.Context, p Pinned) (*git.Repo, error) {
	if isURL(p.Repo) {
		repo, err := p.openOrigin(ctx, s.Dir)
		if fault.IsSetup(err) {
			return nil, fmt.Errorf("%w; or go on with `resume RUN --repo PATH`", err)
		}
		return repo, err
	}
	err := git.CheckCommit(ctx, p.Repo, p.Commit)
	switch {
	case err == nil:
		return git.Open(ctx, p.Repo)
	case store.Shared():
		return mirror.Receive(ctx, s.Dir, s.Blobs, p.Repo, p.Commit)
	}
	return nil, err
}

// CheckRepository returns the error that Repository would. It takes a few milliseconds, unless this machine
// has yet to fetch the commit.
func (s State) CheckRepository(ctx context.Context, p Pinned) error {
	if !isURL(p.Repo) && git.CheckCommit(ctx, p.Repo, p.Commit) == nil {
		return nil
	}
	usesMirror := isURL(p.Repo) || store.Shared()
	if usesMirror && mirror.Holds(ctx, s.Dir, p.mirrorFamily(), p.Repo, p.Commit) {
		return nil
	}
	_, err := s.Repository(ctx, p)
	return err
}

// Relocate returns a case with another URL or path for its repository, which must have the case's commit.
// A relative path is taken from the working folder. The case keeps its builds, baselines and indexes.
func (s State) Relocate(ctx context.Context, p Pinned, repo string) (Pinned, error) {
	if repo == "" {
		return Pinned{}, fault.Setup("no repository is named; give its path or its URL")
	}
	workingDir, err := os.Getwd()
	if err != nil {
		return Pinned{}, err
	}
	place := Case{Repo: repo}
	place.resolvePaths(workingDir)
	p.Repo = place.Repo
	// The rest of what pinning finds stays as it was, since baselines are recorded under it.
	trial := Pinned{Case: p.Case}
	if err := trial.pinCommit(ctx, s.Dir); err != nil {
		return Pinned{}, err
	}
	return p, nil
}
