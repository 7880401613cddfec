package activities

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/code-researcher/code-researcher/activities/internal/fuzzdir"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot"
)

// atTip fixes a template's commit: at the tip of onto, freshly fetched, or else at its own.
func atTip(ctx context.Context, dir state.Dir, blobs *store.Store, t config.Template, onto string) (config.Template, error) {
	c, err := t.Case()
	if err != nil {
		return t, err
	} else if c.Repo == "" {
		return t, fault.Setup("no repository of your own is named; add `repo: PATH` to the case file, or pass --repo")
	}
	tip := config.Case{Repo: c.Repo, Commit: c.Commit}
	if onto != "" {
		tip.Repo, tip.Commit = mirror.Upstream(ctx, c.Repo, onto)
	}
	pinned, err := tip.Pin(ctx, dir, blobs)
	t.Keys.Repo, t.Keys.Commit = pinned.Repo, pinned.Commit
	return t, err
}

func runsSyz(t config.Template) (bool, error) {
	c, err := t.Case()
	return c.Kernel != nil && c.Kernel.SyzExecprog != "" && c.Kernel.SyzExecutor != "", err
}

// withInputs gives a pinned template a bug's inputs. They are no part of its build, so all bugs share one.
func withInputs(ctx context.Context, blobs *store.Store, pinned config.Pinned, paths []string) (config.Pinned, error) {
	if pinned.Files == nil {
		pinned.Files = map[string]config.File{}
	}
	for _, path := range paths {
		content, err := fuzzdir.Read(path)
		if err != nil {
			continue // it has been taken away since the night began
		}
		ref, err := blobs.Put(ctx, content)
		if err != nil {
			return pinned, err
		}
		name := ".inputs/" + inputName(path, content)
		pinned.Input, pinned.Files[name] = append(pinned.Input, name), config.File{Content: ref}
	}
	if len(pinned.Input) == 0 {
		return pinned, errors.New("its inputs can no longer be read")
	}
	return pinned, nil
}

// withKernelCrash pins a template with a kernel's crash. The repository and the commit that flags or
// --onto have set outweigh the crash's own, which outweigh the case file's.
func withKernelCrash(ctx context.Context, dir state.Dir, blobs *store.Store, t config.Template, found syzbot.Evidence) (config.Pinned, error) {
	folder, remove, err := state.Scratch()
	if err != nil {
		return config.Pinned{}, err
	}
	defer remove()
	if _, err := crash.Parse(bytes.NewReader(found.Report)); err != nil && len(found.Reproducer) == 0 {
		return config.Pinned{}, fault.Setup("the crash has neither a report that can be read nor a reproducer that can be run; wait for a reproducer")
	} else if err != nil {
		found.Report = nil // the reproducer's own will do
	}
	file := func(name string, content []byte) string {
		if len(content) == 0 {
			return ""
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), content, 0o600))
		return filepath.Join(folder, name)
	}
	program := "repro.c"
	if found.Syz {
		program = "repro.syz"
	}
	report, whole, reproducer := file("report.txt", found.Report), file("kernel.config", found.Config), file(program, found.Reproducer)
	if err != nil {
		return config.Pinned{}, err
	}
	given := cmp.Or(t.Keys.Kernel, &config.Kernel{})
	pinned, err := t.Pin(ctx, dir, blobs, func(c *config.Case) {
		c.Repo, c.Commit = cmp.Or(t.Keys.Repo, found.Repo, c.Repo), cmp.Or(t.Keys.Commit, found.Commit, c.Commit)
		kernel := *cmp.Or(c.Kernel, &config.Kernel{})
		if whole != "" && given.Base+given.Config == "" {
			kernel.Base, kernel.Config = "", whole
		}
		c.Crash, c.Kernel, kernel.Reproducer = report, &kernel, cmp.Or(given.Reproducer, reproducer)
	})
	pinned.Crash = ""
	return pinned, err
}

// SyzbotJob fetches the bug at an address, and lays it over a template. With onto, the work is done
// at the tip of that branch of the template's repository. The job lacks its settings.
func SyzbotJob(ctx context.Context, dir state.Dir, blobs *store.Store, address string, t config.Template, onto string) (job Job, err error) {
	if onto != "" {
		if t, err = atTip(ctx, dir, blobs, t, onto); err != nil {
			return job, err
		}
	}
	job, _, err = syzbotJob(ctx, dir, blobs, address, t, onto != "")
	return job, err
}

var errNoReproducer = fault.Setup("the bug has no reproducer that can be run, so nothing can show whether it is still there; " +
	"a syz program needs kernel.syz_execprog and kernel.syz_executor")

// syzbotJob also names the reproducer that it chose.
func syzbotJob(ctx context.Context, dir state.Dir, blobs *store.Store, address string, t config.Template, needReproducer bool) (job Job, reproducer string, err error) {
	client, err := syzbot.New(address)
	withSyz, unreadable := runsSyz(t)
	if err := cmp.Or(err, unreadable); err != nil {
		return job, "", err
	}
	bug, err := client.Bug(ctx, address)
	if err != nil {
		return job, "", err
	}
	if reproducer = bug.Reproducer(withSyz); reproducer == "" && needReproducer {
		return job, "", errNoReproducer
	}
	found, err := client.Evidence(ctx, bug, withSyz)
	if err != nil {
		return job, reproducer, err
	} else if len(found.Reproducer) == 0 && needReproducer {
		return job, reproducer, errNoReproducer
	}
	if job.Case, err = withKernelCrash(ctx, dir, blobs, t, found); err != nil {
		return job, reproducer, err
	}
	job.Case.ReportedBy, job.Case.Closes = bug.Reporter(), bug.Address()
	if !job.Case.HasReproducer() {
		job.Case.Warnings = append(job.Case.Warnings, "the bug has no reproducer that can be run, so no patch can be verified")
	}
	if bug.Cause.Hash != "" {
		job.Cause = &runs.Commit{ID: bug.Cause.Hash, Subject: bug.Cause.Title}
	}
	return job, reproducer, nil
}

// job makes the case of a queued crash, and notes in seen the reproducer that it has.
func (s *shift) job(ctx context.Context, seen *backlog.Sighting, report store.Ref) (job Job, err error) {
	on, err := store.Read[footing](ctx, s.blobs, s.book.Key("footing"))
	if err != nil {
		return job, err
	}
	switch seen.Source {
	case backlog.Inputs:
		on.Program.Reported = report
		job.Case, err = withInputs(ctx, s.blobs, *on.Program, seen.Inputs)
		return job, err
	case backlog.Syzkaller:
		job.Case, err = s.syzkallerCase(ctx, on.Template, seen)
	case backlog.Syzbot:
		if s.Onto == "" {
			on.Template = s.Template // not the commit that was fixed for syzkaller's crashes
		}
		job, seen.Reproducer, err = syzbotJob(ctx, s.state, s.blobs, seen.Origin, on.Template, s.Policy.NeedReproducer)
	}
	if err != nil {
		return job, err
	}
	return job, s.share(ctx, job.Case)
}

func (s *shift) syzkallerCase(ctx context.Context, t config.Template, seen *backlog.Sighting) (config.Pinned, error) {
	withSyz, err := runsSyz(t)
	found, unreadable := fuzzdir.ReadKernelCrash(seen.Origin, withSyz)
	if err := cmp.Or(err, unreadable); err != nil {
		return config.Pinned{}, err
	}
	seen.Reproducer = backlog.Fingerprint(found.Reproducer)
	return withKernelCrash(ctx, s.state, s.blobs, t, syzbot.Evidence{Report: found.Report, Reproducer: found.Reproducer, Syz: found.Syz})
}
