package nightly

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/fuzzdir"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/store"
)

// saveInterval bounds the grouping that a kill can lose.
const saveInterval = 10 * time.Second

// surveyInputs puts the inputs that have yet to be run into the store, since another host may run them.
func (r *Runner) surveyInputs(ctx context.Context, dir string, found *survey) error {
	paths, err := fuzzdir.Inputs(dir)
	if err != nil {
		return err
	}
	if found.Program == nil {
		if err := r.pinProgram(ctx, found); err != nil {
			return err
		}
	}
	groups, build, err := r.loadGroups(ctx, *found.Program)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if filepath.Dir(path) == filepath.Dir(r.plan.Template.File) && !fuzzdir.IsFinding(filepath.Base(path)) {
			continue // This is one of the case's own files.
		}
		content, err := fuzzdir.Read(path)
		if err != nil {
			found.Unused = append(found.Unused, newProblem(path, err))
			continue
		}
		input := backlog.Input{Path: path, Content: store.Hash(content), Size: len(content)}
		found.Files = append(found.Files, input)
		if !groups.Knows(input.Content, build) {
			if _, err := r.Blobs.Put(ctx, content); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) pinProgram(ctx context.Context, found *survey) error {
	pinned, err := found.Template.Pin(ctx, r.Dir, r.Blobs, func(*config.Case) {})
	if err != nil {
		return err
	}
	// A fuzzer that runs beside the case file leaves its findings there, and each would call for another build.
	commands := pinned.Setup + pinned.Build + pinned.Reproduce + pinned.Test
	maps.DeleteFunc(pinned.Files, func(name string, _ config.File) bool {
		return fuzzdir.IsFinding(name) && filepath.Dir(name) == "." && !strings.Contains(commands, name)
	})
	found.Program = &pinned
	found.Warnings = pinned.Warnings
	if !strings.Contains(pinned.Reproduce, "INPUT") {
		found.Warnings = append(found.Warnings, "the template's `reproduce` does not name $INPUT; "+
			"unless a script of its own reads that, all inputs will look alike")
	}
	return r.shareRepository(ctx, pinned)
}

// loadGroups returns what is known of the inputs, and the build that tonight's are run on.
func (r *Runner) loadGroups(ctx context.Context, program config.Pinned) (*backlog.Groups, backlog.Build, error) {
	groups, err := r.backlog.Groups(ctx)
	if err != nil {
		return nil, backlog.Build{}, err
	}
	program.Warnings = nil
	recipe, err := store.Key(program)
	return groups, backlog.Build{Commit: program.Commit, Recipe: recipe}, err
}

// GroupInputs builds the template and runs each input that has not been run before.
// It returns the number of inputs that crash.
func (r *Runner) GroupInputs(ctx context.Context) (int, error) {
	found, err := store.Read[survey](ctx, r.Blobs, r.records.Key(surveyKey))
	if err != nil {
		return 0, err
	}
	if err := r.group(ctx, &found); err != nil {
		return 0, err
	}
	return len(found.Files), store.Write(ctx, r.Blobs, r.records.Key(surveyKey), found)
}

// grouping sorts inputs by the crash that they give on one build.
type grouping struct {
	*backlog.Groups
	build backlog.Build
	// failures holds why an input could not be run.
	failures map[store.Ref]error
}

func (g grouping) isNew(input backlog.Input) bool { return !g.Knows(input.Content, g.build) }

// whyUnused says what became of an input that is in no group.
func (g grouping) whyUnused(input backlog.Input) string {
	if !g.isNew(input) {
		return "does not crash"
	}
	if err := g.failures[input.Content]; err != nil {
		return err.Error()
	}
	return "not run yet; it waits for the next night"
}

// group leaves in found only the inputs that crash, and says what became of the others.
func (r *Runner) group(ctx context.Context, found *survey) error {
	if found.Program == nil {
		return nil
	}
	groups, build, err := r.loadGroups(ctx, *found.Program)
	if err != nil {
		return err
	}
	g := grouping{Groups: groups, build: build, failures: map[store.Ref]error{}}
	if slices.ContainsFunc(found.Files, g.isNew) || !groups.Checked(build) {
		runErr := r.runNewInputs(ctx, *found, g)
		if err := r.backlog.SaveGroups(context.WithoutCancel(ctx), groups); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		found.noteProblem("grouping the inputs", runErr)
	}
	var crashing []backlog.Input
	for _, input := range found.Files {
		if groups.Members[input.Content] != "" {
			crashing = append(crashing, input)
		} else {
			found.Unused = append(found.Unused, backlog.Problem{About: input.Path, Detail: g.whyUnused(input)})
		}
	}
	found.Files = crashing
	return nil
}

func (r *Runner) crashID(key string) string { return r.backlog.Name(backlog.Inputs, key) }

// runNewInputs takes up to half of the time that the build leaves, so that inputs which hang cannot use up the night.
func (r *Runner) runNewInputs(ctx context.Context, found survey, g grouping) error {
	v, err := r.Validator(ctx, *found.Program, r.plan.Settings.Checking)
	if err != nil {
		return err
	}
	return v.RunInputs(ctx, func(runBytes func(string, []byte) (*crash.Report, error)) error {
		run := func(input backlog.Input) (*crash.Report, error) {
			content, err := r.Blobs.Get(ctx, input.Content)
			if err != nil {
				return nil, err
			}
			return runBytes(inputName(input.Path, input.Content), content)
		}
		deadline := time.Now().Add(time.Until(r.night.Deadline) / 2)
		g.Recheck(g.build, func(lead backlog.Input) (*crash.Report, error) {
			if time.Now().After(deadline) {
				return nil, context.DeadlineExceeded
			}
			return run(lead)
		})
		saved := time.Now()
		var lastFailure error
		for i, input := range found.Files {
			if !g.isNew(input) || ctx.Err() != nil || time.Now().After(deadline) {
				continue
			}
			if err := g.Add(input, g.build, run, r.crashID); err != nil {
				g.failures[input.Content] = err
				lastFailure = err
			}
			if time.Since(saved) > saveInterval {
				_ = r.backlog.SaveGroups(ctx, g.Groups) // The last save reports a failure.
				saved = time.Now()
				r.announce(ctx, fmt.Sprintf("0-survey-%06d", i), "Grouped %d of %d inputs: %s so far.",
					i+1, len(found.Files), backlog.CountCrashes(len(g.Sightings(found.Files))))
			}
		}
		if len(g.Members) > 0 {
			return nil // The template works, so any fault is those inputs' own.
		}
		return lastFailure
	})
}
