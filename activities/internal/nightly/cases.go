package nightly

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/code-researcher/code-researcher/activities/internal/fuzzdir"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot"
)

// atTip fixes a template's commit: at the tip of onto, freshly fetched, or else at the template's own.
func atTip(ctx context.Context, opened config.State, t config.Template, onto string) (config.Template, error) {
	c, err := t.Case()
	if err != nil {
		return t, err
	}
	if c.Repo == "" {
		return t, fault.Setup("no repository of your own is named; add `repo: PATH` to the case file, or pass --repo")
	}
	tip := config.Case{Repo: c.Repo, Commit: c.Commit}
	if onto != "" {
		tip.Repo, tip.Commit = mirror.Upstream(ctx, c.Repo, onto)
	}
	pinned, err := tip.Pin(ctx, opened.Dir, opened.Blobs)
	t.Keys.Repo = pinned.Repo
	t.Keys.Commit = pinned.Commit
	return t, err
}

// runsSyz reports whether a template has what it takes to run a syz program.
func runsSyz(t config.Template) (bool, error) {
	c, err := t.Case()
	if err != nil {
		return false, err
	}
	return c.Kernel != nil && c.Kernel.SyzExecprog != "" && c.Kernel.SyzExecutor != "", nil
}

// withInputs gives a pinned template a bug's inputs. They are no part of its build, so all bugs share one.
func withInputs(ctx context.Context, blobs *store.Store, pinned config.Pinned, paths []string) (config.Pinned, error) {
	if pinned.Files == nil {
		pinned.Files = map[string]config.File{}
	}
	for _, path := range paths {
		content, err := fuzzdir.Read(path)
		if err != nil {
			continue // The file has been taken away since the night began.
		}
		ref, err := blobs.Put(ctx, content)
		if err != nil {
			return pinned, err
		}
		addInput(&pinned, path, ref)
	}
	if len(pinned.Input) == 0 {
		return pinned, errors.New("its inputs can no longer be read")
	}
	return pinned, nil
}

func addInput(pinned *config.Pinned, path string, content store.Ref) {
	name := ".inputs/" + inputName(path, content)
	pinned.Input = append(pinned.Input, name)
	pinned.Files[name] = config.File{Content: content}
}

// inputName cannot be a word of the build's command, which would make the input a part of the build.
func inputName(path string, content store.Ref) string {
	return fmt.Sprintf("input-%.12s-%s", content, fuzzdir.PlainName(path))
}

// withKernelCrash pins a template with a kernel's crash. The repository and the commit that flags or
// --onto have set outweigh the crash's own, which outweigh the case file's.
func withKernelCrash(
	ctx context.Context, opened config.State, t config.Template, evidence syzbot.Evidence,
) (config.Pinned, error) {
	if _, err := crash.Parse(bytes.NewReader(evidence.Report)); err != nil {
		if len(evidence.Reproducer) == 0 {
			return config.Pinned{}, fault.Setup("the crash has neither a report that can be read " +
				"nor a reproducer that can be run; wait for a reproducer")
		}
		evidence.Report = nil // The reproducer's own report will do.
	}
	folder, remove, err := state.Scratch()
	if err != nil {
		return config.Pinned{}, err
	}
	defer remove()
	files, err := writeEvidence(folder, evidence)
	if err != nil {
		return config.Pinned{}, err
	}
	flags := cmp.Or(t.Keys.Kernel, &config.Kernel{})
	pinned, err := t.Pin(ctx, opened.Dir, opened.Blobs, func(c *config.Case) {
		kernel := *cmp.Or(c.Kernel, &config.Kernel{})
		kernel.Reproducer = cmp.Or(flags.Reproducer, files.reproducer)
		kernel.SyzProgram = cmp.Or(flags.SyzProgram, files.program)
		if files.config != "" && flags.Base == "" && flags.Config == "" {
			kernel.Arch = flags.Arch
			kernel.Base = ""
			kernel.Config = files.config
		}
		c.Kernel = &kernel
		c.Repo = cmp.Or(t.Keys.Repo, evidence.Repo, c.Repo)
		c.Commit = cmp.Or(t.Keys.Commit, evidence.Commit, c.Commit)
		c.Crash = files.report
	})
	// The report is in the store now, and its file is about to go.
	pinned.Crash = ""
	return pinned, err
}

// evidenceFiles holds paths. One is empty where the evidence lacks that part.
type evidenceFiles struct{ report, config, reproducer, program string }

func writeEvidence(folder string, evidence syzbot.Evidence) (files evidenceFiles, err error) {
	write := func(name string, content []byte) (string, error) {
		if len(content) == 0 {
			return "", nil
		}
		path := filepath.Join(folder, name)
		return path, os.WriteFile(path, content, 0o600)
	}
	if files.report, err = write("report.txt", evidence.Report); err != nil {
		return files, err
	}
	if files.config, err = write("kernel.config", evidence.Config); err != nil {
		return files, err
	}
	if files.program, err = write("program.syz", evidence.Program); err != nil {
		return files, err
	}
	program := "repro.c"
	if evidence.Syz {
		program = "repro.syz"
	}
	files.reproducer, err = write(program, evidence.Reproducer)
	return files, err
}

// makeJob makes the case of a queued crash, and notes in seen the reproducer that it has.
func (r *Runner) makeJob(ctx context.Context, seen *backlog.Sighting, report store.Ref) (job work.Job, err error) {
	base, err := store.Read[baseCase](ctx, r.Blobs, r.records.Key(baseCaseKey))
	if err != nil {
		return job, err
	}
	switch seen.Source {
	case backlog.Inputs:
		// The survey has shared this case's repository already.
		base.Program.Reported = report
		job.Case, err = withInputs(ctx, r.Blobs, *base.Program, seen.Inputs)
		return job, err
	case backlog.Syzkaller:
		job.Case, err = r.syzkallerCase(ctx, base.Template, seen)
	case backlog.Syzbot:
		if r.plan.Onto == "" {
			// The bug has its own commit, which the one fixed for syzkaller's crashes must not replace.
			base.Template = r.plan.Template
		}
		var chosen chosenCrash
		job, chosen, err = fetchBug(ctx, r.State, seen.Origin, base.Template, r.plan.Policy.NeedReproducer)
		seen.Reproducer = chosen.reproducer
	}
	if err != nil {
		return job, err
	}
	return job, r.shareRepository(ctx, job.Case)
}

// shareRepository lets the workers of other hosts have a case's repository.
func (r *Runner) shareRepository(ctx context.Context, pinned config.Pinned) error {
	if !r.night.Served {
		return nil
	}
	return pinned.Share(ctx, r.Blobs)
}
