package validator

import (
	"context"
	"os"
	"path"
	"time"

	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/validator/internal/fuzz"
)

// guestFuzz is where a fuzzer keeps its files.
const guestFuzz = "/fuzzing"

// maxSeeds is how many files of the corpus a fuzzer gets. It runs them all each time that it starts.
const maxSeeds = 1000

// fuzzCopy is a throwaway copy of the patched build, with a folder for a fuzzer's files.
type fuzzCopy struct {
	*probeRunner
	work *fuzz.Folder
}

// newFuzzCopy returns a copy, which the caller closes.
func (v *validation) newFuzzCopy(ctx context.Context) (fuzzCopy, error) {
	runner, err := v.newProbeRunner(ctx, v.patched)
	if err != nil {
		return fuzzCopy{}, err
	}
	host, err := os.MkdirTemp(runner.files.Scratch, ".fuzzing")
	if err != nil {
		runner.close()
		return fuzzCopy{}, err
	}
	box := &runner.batch.Box
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: host, Guest: guestFuzz, Writable: true})
	work, err := fuzz.OpenFolder(host, box.Path(guestFuzz))
	if err != nil {
		runner.close()
		return fuzzCopy{}, err
	}
	return fuzzCopy{probeRunner: runner, work: work}, nil
}

func (c fuzzCopy) close() {
	c.work.Close()
	c.probeRunner.close()
}

// findFuzzTarget reports false if the reproducer gives its input to no program that was built for a fuzzer.
func (v *validation) findFuzzTarget(ctx context.Context) (fuzz.Target, bool, error) {
	// The unpatched build has the same programs, and can be searched without a copy.
	unpatched, err := v.tree.Unpatched().View(ctx)
	if err != nil {
		return fuzz.Target{}, false, err
	}
	defer unpatched.Close()
	programs, err := fuzz.FindPrograms(string(unpatched.Dirs))
	if err != nil || len(programs) == 0 {
		return fuzz.Target{}, false, err
	}
	c, err := v.newFuzzCopy(ctx)
	if err != nil {
		return fuzz.Target{}, false, err
	}
	defer c.close()
	return fuzz.Discover(c.work, string(c.files.Dirs), programs, func() error {
		_, err := c.try(ctx, probe{Label: "the reproducer", Name: v.pinned.Input[0], content: []byte(fuzz.Decoy)})
		return err
	})
}

// fuzzing is the fuzzing of one patched build.
type fuzzing struct {
	*validation
	campaign *fuzz.Campaign
	triage   *triage
	effort   fuzzEffort
}

// fuzz goes on until the time is up or a finding rejects the patch. For the first third of the time it has only the
// crashing inputs, since another way to the crash is likely to be near them, and a large corpus would crowd them out.
func (v *validation) fuzz(ctx context.Context, target fuzz.Target, triage *triage) (fuzzEffort, error) {
	c, err := v.newFuzzCopy(ctx)
	if err != nil {
		return fuzzEffort{}, err
	}
	defer c.close()
	campaign, err := fuzz.Start(target, c.work, c.batch, v.fuzzOptions(c.timeout))
	if err != nil {
		return fuzzEffort{}, err
	}
	f := &fuzzing{validation: v, campaign: campaign, triage: triage, effort: fuzzEffort{engine: target.Engine}}
	if err := f.seed(ctx, v.pinned.Input); err != nil {
		return fuzzEffort{}, err
	}
	if corpus := v.corpusSeeds(); len(corpus) > 0 {
		if err := f.runUntil(ctx, v.settings.FuzzTime/3); err != nil || triage.hasRejected() {
			return f.effort, err
		}
		if err := f.seed(ctx, corpus); err != nil {
			return fuzzEffort{}, err
		}
	}
	err = f.runUntil(ctx, v.settings.FuzzTime)
	return f.effort, err
}

func (v *validation) fuzzOptions(probeLimit time.Duration) fuzz.Options {
	options := fuzz.Options{
		InputTime: probeLimit,
		MaxMemory: int64(v.settings.MemoryMiB) << 20,
		Extension: path.Ext(v.pinned.Input[0]),
		Leaks:     v.original.IsLeak(),
	}
	if v.original.IsHang() {
		// A probe then has the case's whole limit, which one input would spend all the time on.
		options.InputTime = min(probeLimit, leastProbeTime)
	}
	return options
}

// corpusSeeds names a fair sample of the corpus's files.
func (v *validation) corpusSeeds() []string {
	var names []string
	for _, p := range v.corpus() {
		names = append(names, p.Name)
	}
	return names[:min(len(names), maxSeeds)]
}

// seed gives the fuzzer files of the case.
func (f *fuzzing) seed(ctx context.Context, names []string) error {
	for _, name := range names {
		content, err := f.readCaseFile(ctx, name)
		if err != nil {
			return err
		}
		if err := f.campaign.Add(content[:min(len(content), fuzz.MaxInputSize)]); err != nil {
			return err
		}
		f.effort.seeds++
	}
	return nil
}

// runUntil starts the fuzzer again and again, until it has had so much time in all. A fuzzer goes by the wall clock,
// so on a busy machine further rounds make up for the time that it waited for a processor.
func (f *fuzzing) runUntil(ctx context.Context, total time.Duration) error {
	// Each round counts for something, so that the rounds come to an end.
	const leastRound = 10 * time.Millisecond
	// It is not worth a start to make up the last twentieth.
	enough := total - total/20
	for {
		f.progress.set("fuzzing the patched build with %s, for %s of processor time",
			f.effort.engine, f.settings.FuzzTime)
		round, err := f.campaign.Run(ctx, f.checkout, max(total-f.effort.took, time.Second))
		if err != nil {
			return err
		}
		f.effort.took += max(round.Took, leastRound)
		f.effort.executions += round.Executions
		f.effort.failure = round.Failure
		if err := f.triage.examineAll(ctx, round.Findings); err != nil {
			return err
		}
		if f.effort.took >= enough || round.Failure != "" || f.triage.hasRejected() {
			return nil
		}
	}
}
