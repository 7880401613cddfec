package suite

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// When maxFaults cases in a row cannot be read, the fault is the network's or the disk's, so pinning stops.
const maxFaults = 3

// Pinner copies cases into the store, with their fixes kept apart from all that a run is given.
type Pinner struct {
	State state.Dir
	Blobs *store.Store
	// Keys give a record what it lacks, the repository above all.
	Keys config.Case
	// Download gets the text behind one of syzbot's links.
	Download func(ctx context.Context, link string) ([]byte, error)
	// Progress is called before each case.
	Progress func(done int, name string)
}

// givenFix is a fix as its case gives it. diff is nil if the case has none.
type givenFix struct {
	diff    []byte
	message string
	// commit is the fix's id, by which a copy of its record is known.
	commit string
}

// shownBy reports whether a file holds the fix's diff or names its commit.
func (f givenFix) shownBy(content []byte) bool {
	return eval.HoldsFix(content, f.diff) || (f.commit != "" && bytes.Contains(content, []byte(f.commit)))
}

// Pin returns the bugs of a plan. A case that cannot be pinned is among them, with its problem.
func (p Pinner) Pin(ctx context.Context, entries []Entry) (bugs []eval.Bug, err error) {
	faults := 0
	for i, e := range entries {
		p.Progress(i, e.Name)
		bug, err := p.pin(ctx, e)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			faults = 0
		case fault.IsSetup(err):
			bug = eval.Bug{Unusable: score.BadSetup, Problem: err.Error()}
		default:
			faults++
			if faults == maxFaults {
				return nil, fmt.Errorf("%d cases in a row could not be read, the last being %s: %w; "+
					"what was downloaded is kept", faults, e.Name, err)
			}
			bug = eval.Bug{Unusable: score.Fault, Problem: err.Error()}
		}
		bug.Name = e.Name
		bugs = append(bugs, bug)
	}
	return bugs, nil
}

func (p Pinner) pin(ctx context.Context, e Entry) (bug eval.Bug, err error) {
	if e.Problem != nil {
		return bug, e.Problem
	}
	open := p.openFolder
	if e.record != nil {
		open = p.openRecord
	}
	pinned, fix, err := open(ctx, e)
	if err != nil {
		return bug, err
	}
	repo, err := pinned.Repository(ctx, p.State)
	if err != nil {
		return bug, err
	}
	if err := p.checkHidden(ctx, e, pinned, repo, fix); err != nil {
		return bug, err
	}
	bug = eval.Bug{Commit: pinned.Commit, Warnings: pinned.Warnings}
	if bug.Case, err = store.Save(ctx, p.Blobs, pinned); err != nil {
		return bug, err
	}
	if fix.diff == nil {
		bug.Warnings = append(bug.Warnings, "the case has no known fix, so its patches are compared with nothing")
		return bug, nil
	}
	known, applies, err := eval.Study(ctx, repo, pinned.Commit, fix.diff, fix.message)
	if err != nil {
		return bug, err
	}
	if !applies {
		bug.Warnings = append(bug.Warnings, "the known fix does not apply to the case's commit, "+
			"which should be its parent; only its files are compared")
	}
	bug.Fix, err = store.Save(ctx, p.Blobs, known)
	return bug, err
}

func (p Pinner) openFolder(ctx context.Context, e Entry) (pinned config.Pinned, fix givenFix, err error) {
	if path := filepath.Join(e.dir, fixFile); exists(path) {
		if fix.diff, err = patch.Read(path); err != nil {
			return pinned, fix, err
		}
		fix.message = score.Message(fix.diff)
	}
	pinned, err = e.keys.Pin(ctx, p.State, p.Blobs)
	return pinned, fix, err
}

// checkHidden refuses a case that would show its fix, or the history after it, to a build or to the model.
func (p Pinner) checkHidden(ctx context.Context, e Entry, pinned config.Pinned, repo *git.Repo, fix givenFix) error {
	for _, name := range slices.Sorted(maps.Keys(pinned.Files)) {
		content, err := p.Blobs.Get(ctx, pinned.Files[name].Content)
		if err != nil {
			return err
		}
		if fix.shownBy(content) {
			return fault.Setup("the case's file %s holds the known fix, which the model must not see; "+
				"move it out of the case", name)
		}
	}
	fixPath := filepath.Join(e.dir, fixFile)
	for _, mount := range pinned.Mounts {
		if _, shown := within(mount, repo.CommonDir); shown {
			return fault.Setup("the mount %s holds the repository, and so its later history; "+
				"mount only what the build needs", mount)
		}
		if _, shown := within(mount, fixPath); shown {
			return fault.Setup("the mount %s holds %s; mount only what the build needs", mount, fixFile)
		}
	}
	if name, inside := within(repo.Dir, fixPath); inside {
		if _, err := repo.ReadFile(ctx, pinned.Commit, name); err == nil {
			return fault.Setup("the case's commit holds %s, where the model could read it; "+
				"keep the suite outside the repository", name)
		}
	}
	return nil
}

// within returns the name that a path has under a folder, with the links of both followed.
func within(folder, path string) (name string, inside bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return "", false
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return "", false
	}
	name, err = filepath.Rel(folder, path)
	if err != nil {
		return "", false
	}
	return name, filepath.IsLocal(name)
}
