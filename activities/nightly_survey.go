package activities

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/fuzzdir"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot"
	"github.com/code-researcher/code-researcher/internal/text"
)

// footing is what all of a night's runs are built from.
type footing struct {
	// Template has the commit fixed, wherever the user's own repository is used.
	Template config.Template `json:"template"`
	// Program is the pinned template, if there are inputs.
	Program *config.Pinned `json:"program,omitempty"`
}

// findings are what the sources show tonight.
type findings struct {
	footing
	backlog.Stock
	Seen  []backlog.Sighting `json:"seen"`
	Files []backlog.Input    `json:"files"`
}

func problem(about string, err error) backlog.Problem {
	return backlog.Problem{About: about, Detail: text.Clip(err.Error(), maxError), Setup: fault.IsSetup(err)}
}

// SurveyNight reads the sources, and reports whether there are inputs to group. One that fails is a problem in the digest.
func (a *Activities) SurveyNight(ctx context.Context, n Night) (bool, error) {
	return nightly(ctx, a, n, func(ctx context.Context, s *shift) (bool, error) { return s.keepSurvey(ctx) })
}

func (s *shift) keepSurvey(ctx context.Context) (bool, error) {
	found, err := s.survey(ctx)
	if err != nil {
		return false, err
	}
	if len(found.Files) > 0 {
		err = s.book.Say(ctx, "0-survey", "Found %s. Running those not seen before, to group them.", text.Count(len(found.Files), "input"))
	}
	return len(found.Files) > 0, cmp.Or(err,
		store.Write(ctx, s.blobs, s.book.Key("footing"), found.footing), store.Write(ctx, s.blobs, s.book.Key("findings"), found))
}

func (s *shift) survey(ctx context.Context) (found findings, err error) {
	found.Problems, found.Unused = []backlog.Problem{}, []backlog.Problem{}
	found.Template = s.Template
	if s.Onto != "" || len(s.Syzkaller) > 0 {
		if found.Template, err = atTip(ctx, s.state, s.blobs, s.Template, s.Onto); err != nil {
			found.Problems = append(found.Problems, problem("the repository", err))
			return found, ctx.Err()
		}
	}
	read := func(source string, err error) {
		if err != nil {
			found.Problems = append(found.Problems, problem(source, err))
		}
	}
	for _, dir := range s.Inputs {
		read(dir, s.surveyInputs(ctx, dir, &found))
	}
	for _, dir := range s.Syzkaller {
		read(dir, s.surveySyzkaller(dir, &found))
	}
	if s.Syzbot.Address != "" {
		read(s.Syzbot.Address, s.surveySyzbot(ctx, &found))
	}
	return found, ctx.Err()
}

func (s *shift) pinProgram(ctx context.Context, found *findings) error {
	pinned, err := found.Template.Pin(ctx, s.state, s.blobs, func(*config.Case) {})
	if err != nil {
		return err
	}
	// A fuzzer that runs beside the case file leaves its findings there, and each would call for another build.
	maps.DeleteFunc(pinned.Files, func(name string, _ config.File) bool {
		return fuzzdir.IsFinding(name) && filepath.Dir(name) == "." && !strings.Contains(pinned.Setup+pinned.Build+pinned.Reproduce+pinned.Test, name)
	})
	found.Program, found.Warnings = &pinned, pinned.Warnings
	if !strings.Contains(pinned.Reproduce, "INPUT") {
		found.Warnings = append(found.Warnings, "the template's `reproduce` does not name $INPUT; unless a script of its own reads that, all inputs will look alike")
	}
	return s.share(ctx, pinned)
}

// share lets the workers of other hosts have a case's repository.
func (s *shift) share(ctx context.Context, pinned config.Pinned) error {
	if !s.night.Served {
		return nil
	}
	return pinned.Share(ctx, s.blobs)
}

// surveyInputs puts the inputs that have yet to be run into the store, since another host may run them.
func (s *shift) surveyInputs(ctx context.Context, dir string, found *findings) error {
	paths, err := fuzzdir.Inputs(dir)
	if err == nil && found.Program == nil {
		err = s.pinProgram(ctx, found)
	}
	if err != nil {
		return err
	}
	groups, err := s.backlog.Groups(ctx)
	if err != nil {
		return err
	}
	build, err := buildOf(*found.Program)
	for i := 0; i < len(paths) && err == nil; i++ {
		if filepath.Dir(paths[i]) == filepath.Dir(s.Template.File) && !fuzzdir.IsFinding(filepath.Base(paths[i])) {
			continue // the case's own files
		}
		content, unreadable := fuzzdir.Read(paths[i])
		if unreadable != nil {
			found.Unused = append(found.Unused, problem(paths[i], unreadable))
			continue
		}
		input := backlog.Input{Path: paths[i], Content: store.Hash(content), Size: len(content)}
		if found.Files = append(found.Files, input); !groups.Knows(input.Content, build) {
			_, err = s.blobs.Put(ctx, content)
		}
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

func buildOf(pinned config.Pinned) (backlog.Build, error) {
	pinned.Warnings = nil
	recipe, err := store.Key(pinned)
	return backlog.Build{Commit: pinned.Commit, Recipe: recipe}, err
}

func (s *shift) surveySyzkaller(dir string, found *findings) error {
	folders, err := fuzzdir.KernelCrashes(dir)
	withSyz, unreadable := runsSyz(s.Template)
	if err := cmp.Or(err, unreadable); err != nil {
		return err
	}
	for _, folder := range folders {
		crash, err := fuzzdir.ReadKernelCrash(folder, withSyz)
		if os.IsNotExist(err) {
			err = errors.New("it has no description, so it is not one of syzkaller's crashes")
		}
		if err != nil {
			found.Unused = append(found.Unused, problem(folder, err))
			continue
		}
		found.Seen = append(found.Seen, backlog.Sighting{
			ID: s.backlog.Name(backlog.Syzkaller, crash.Title), Title: crash.Title, Source: backlog.Syzkaller, Origin: folder,
			Hits: crash.Hits, Reproducer: backlog.Fingerprint(crash.Reproducer),
		})
	}
	return nil
}

// listedReproducer stands for one that a list says there is. Only the bug's page names it, at a second a bug.
const listedReproducer = "listed"

func (s *shift) surveySyzbot(ctx context.Context, found *findings) error {
	client, err := syzbot.New(s.Syzbot.Address)
	withSyz, unreadable := runsSyz(s.Template)
	entries, lost := s.backlog.Entries(ctx)
	if err := cmp.Or(err, unreadable, lost); err != nil {
		return err
	}
	bugs, err := client.Open(ctx, s.Syzbot)
	var unreachable error
	for _, bug := range bugs {
		seen := backlog.Sighting{ID: s.backlog.Name(backlog.Syzbot, bug.Key), Title: text.Line(bug.Title, maxSummary), Source: backlog.Syzbot, Origin: bug.Address}
		if entry := entries[seen.ID]; bug.HasReproducer && !entry.AwaitsReproducer() {
			seen.Reproducer = listedReproducer
		} else if bug.HasReproducer {
			seen.Reproducer = entry.Tries[len(entry.Tries)-1].Reproducer
			if unreachable == nil {
				page, err := client.Bug(ctx, bug.Address)
				if seen.Reproducer = cmp.Or(page.Reproducer(withSyz), seen.Reproducer); !fault.IsSetup(err) {
					unreachable = err
				}
			}
		}
		found.Seen = append(found.Seen, seen)
	}
	return cmp.Or(err, unreachable)
}
