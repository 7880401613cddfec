package nightly

import (
	"context"
	"errors"
	"os"

	"github.com/code-researcher/code-researcher/activities/internal/fuzzdir"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/syzbot"
)

func (r *Runner) surveySyzkaller(dir string, found *survey) error {
	folders, err := fuzzdir.KernelCrashes(dir)
	if err != nil {
		return err
	}
	withSyz, err := runsSyz(r.plan.Template)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		kernelCrash, err := fuzzdir.ReadKernelCrash(folder, withSyz)
		if os.IsNotExist(err) {
			err = errors.New("it has no description, so it is not one of syzkaller's crashes")
		}
		if err != nil {
			found.Unused = append(found.Unused, newProblem(folder, err))
			continue
		}
		found.Seen = append(found.Seen, backlog.Sighting{
			ID: r.backlog.Name(backlog.Syzkaller, kernelCrash.Title), Title: kernelCrash.Title,
			Source: backlog.Syzkaller, Origin: folder,
			Hits: kernelCrash.Hits, Reproducer: backlog.Fingerprint(kernelCrash.Reproducer),
		})
	}
	return nil
}

func (r *Runner) syzkallerCase(ctx context.Context, t config.Template, seen *backlog.Sighting) (config.Pinned, error) {
	withSyz, err := runsSyz(t)
	if err != nil {
		return config.Pinned{}, err
	}
	found, err := fuzzdir.ReadKernelCrash(seen.Origin, withSyz)
	if err != nil {
		return config.Pinned{}, err
	}
	seen.Reproducer = backlog.Fingerprint(found.Reproducer)
	evidence := syzbot.Evidence{
		Report: found.Report, Reproducer: found.Reproducer, Syz: found.Syz, Program: found.Program,
	}
	return withKernelCrash(ctx, r.State, t, evidence)
}
