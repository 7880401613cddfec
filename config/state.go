package config

import (
	"context"
	"errors"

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
func (s State) Repository(ctx context.Context, p Pinned) (*git.Repo, error) {
	repo, err := p.openOrigin(ctx, s.Dir)
	if isURL(p.Repo) || !store.Shared() {
		return repo, err
	}
	if err == nil {
		if _, err := repo.Resolve(ctx, p.Commit); err == nil {
			return repo, nil
		}
	}
	return mirror.Receive(ctx, s.Dir, s.Blobs, p.Repo, p.Commit)
}
