package validator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// maxTrialDetail keeps a trial to one line, since a workflow's history holds each many times.
const maxTrialDetail = 160

// TrialRequest asks whether the case's crash comes at another commit. It is for bisections, and may change.
type TrialRequest struct {
	// Baseline is what Reproduce returned.
	Baseline Baseline
	Commit   string
	// Firm asks for a trial that no stale build can have misled.
	Firm bool
	// Series names the trials that share a scratch build, until EndTrials. It must be fit for a folder's name.
	Series string
}

// storedTrial is the last trial of some files, at whichever commit had them.
type storedTrial struct {
	bisect.Trial
	Series string `json:"series"`
}

// TryCommit builds a commit and runs the reproducer on it, unless that has been done with the same files.
// It is for bisections, and may change.
func (v *Validator) TryCommit(ctx context.Context, request TrialRequest) (bisect.Trial, error) {
	key, err := v.trialKey(ctx, request)
	if err != nil {
		return bisect.Trial{}, err
	}
	known, err := store.ReadOrZero[storedTrial](ctx, v.blobs, key)
	if err != nil {
		return bisect.Trial{}, err
	}
	if known.answers(request) {
		known.Commit = request.Commit
		known.Builds = 0
		return known.Trial, nil
	}
	trial, err := v.makeTrial(ctx, request)
	if err != nil {
		return trial, err
	}
	return trial, store.Write(context.WithoutCancel(ctx), v.blobs, key, storedTrial{trial, request.Series})
}

// answers lets only firm and clear results outlive their series. Any other may be due to something that has passed.
func (t storedTrial) answers(request TrialRequest) bool {
	if t.Series == request.Series {
		return t.Firm || !request.Firm
	}
	return t.Firm && t.Behaviour.Tells() && t.Doubt == ""
}

// trialKey goes by the commit's tree. That is sound because commands see no repository.
func (v *Validator) trialKey(ctx context.Context, request TrialRequest) (string, error) {
	tree, _, err := v.repo.Summary(ctx, request.Commit)
	if err != nil {
		return "", err
	}
	recipe, err := v.target.key(ctx)
	if err != nil {
		return "", err
	}
	pinned := v.pinned
	pinned.Repo = ""
	pinned.Warnings = nil
	key, err := store.Key(struct {
		Tree, Recipe  string
		Case          config.Pinned
		Settings      config.Checking
		Report        store.Ref
		Runs, Crashes int
	}{tree, recipe, pinned, v.settings, request.Baseline.Report, request.Baseline.Runs, request.Baseline.Crashes})
	return "trials/" + key + ".json", err
}

// EndTrials deletes the scratch build of a series. It is for bisections, and may change.
func (v *Validator) EndTrials(ctx context.Context, series string) error {
	return v.trees.RemoveWorkbench(ctx, v.workbenchName(series))
}

func (v *Validator) workbenchName(series string) string {
	return fmt.Sprintf("%.12s-bisect-%s", v.pinned.Commit, series)
}

// trialRun is one call of TryCommit that has to build.
type trialRun struct {
	*session
	TrialRequest
	bench  *buildtree.Workbench
	builds int
}

// makeTrial builds incrementally if it may. It turns to a clean build if that gives no clear result.
func (v *Validator) makeTrial(ctx context.Context, request TrialRequest) (bisect.Trial, error) {
	t := &trialRun{session: v.newSession(), TrialRequest: request}
	defer t.close()
	err := t.openTree(ctx)
	if err != nil {
		return bisect.Trial{}, err
	}
	if t.bench, err = v.trees.OpenWorkbench(ctx, v.workbenchName(request.Series), t.tree.View().Image); err != nil {
		return bisect.Trial{}, err
	}
	defer t.bench.Close()

	incremental := !request.Firm || v.target.tracksInputs()
	if incremental && t.bench.Built().Commit == "" {
		t.progress.set("copying the build")
		if err := t.bench.Seed(ctx, t.tree, v.pinned.Commit); err != nil {
			return bisect.Trial{}, err
		}
	}
	if incremental && t.bench.Built().Commit != "" {
		trial, err := t.attempt(ctx, false)
		if err != nil || trial.Behaviour.Tells() || t.bench.Built().Clean {
			return trial, err
		}
	}
	return t.attempt(ctx, true)
}

func (t *trialRun) attempt(ctx context.Context, clean bool) (trial bisect.Trial, err error) {
	complaint, err := t.build(ctx, clean)
	if err != nil {
		return trial, err
	}
	if complaint != "" {
		trial = bisect.Trial{Behaviour: bisect.DoesNotBuild, Detail: complaint}
	} else if trial, err = t.observe(ctx); err != nil {
		return trial, err
	}
	trial.Commit = t.Commit
	trial.Detail = text.Line(trial.Detail, maxTrialDetail)
	trial.Builds = t.builds
	trial.Firm = clean || t.bench.Built().Clean || t.target.tracksInputs()
	// Among the many trials of a flaky crash, one may miss it. So an answer waits for a second round of runs.
	if trial.Behaviour == bisect.NoCrash && t.isFlaky() && !t.Firm {
		trial.Firm = false
	}
	return trial, nil
}

func (t *trialRun) isFlaky() bool { return t.Baseline.Crashes < t.Baseline.Runs }

// build makes the workbench hold the commit's build. The complaint, if any, says why the commit does not build.
func (t *trialRun) build(ctx context.Context, clean bool) (complaint string, err error) {
	if built := t.bench.Built(); built.Commit == t.Commit && (built.Clean || !clean) {
		return "", nil
	}
	t.progress.set("waiting for its turn to build %.12s", t.Commit)
	release, err := t.tree.ReserveBuild(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	t.progress.set("building %.12s", t.Commit)
	t.builds++
	if err := t.layOut(ctx, clean); err != nil {
		// Whatever stands in the way of a move, a clean build removes it or meets it again.
		if ctx.Err() == nil && (!clean || isCommitsFault(err)) {
			return err.Error(), nil
		}
		return "", err
	}
	err = t.compile(ctx, t.bench.Copy, nil)
	if failure, ok := errors.AsType[*buildFailure](err); ok {
		return failure.gist(), nil
	}
	if err != nil {
		return "", err
	}
	return "", t.bench.SetBuilt(buildtree.Built{Commit: t.Commit, Clean: clean})
}

// isCommitsFault reports whether an error is due to the commit being tried, and would not come at the next.
// An old commit's submodule often has an address that no longer answers.
func isCommitsFault(err error) bool {
	return errors.As(err, new(*mirror.NoAnswer)) || fault.IsSetup(err) && !fault.IsPause(err)
}

func (t *trialRun) layOut(ctx context.Context, clean bool) error {
	edited, err := t.target.refitted(ctx)
	if err != nil {
		return err
	}
	fresh := clean || t.pinned.Cache != ""
	if fresh {
		err = t.bench.Reset(ctx, t.repo, t.Commit)
	} else {
		err = t.bench.Move(ctx, t.repo, t.Commit, edited)
	}
	if err != nil {
		return err
	}
	if err := t.target.refit(ctx, t.bench.Copy, fresh); err != nil || clean || !fresh {
		return err
	}
	return t.bench.TakeCache(ctx, t.tree)
}

// gist returns a compiler's first error, or else the last line.
func (f *buildFailure) gist() string {
	shown := excerpt(f.Output)
	switch {
	case shown == "" || f.TimedOut || f.OutOfMemory:
		return "the build " + f.Error()
	case firstError.Match(f.Output):
		return shown
	}
	return shown[strings.LastIndexByte(shown, '\n')+1:]
}

// observe runs the reproducer until the crash comes, or until it would hardly have stayed away so long.
func (t *trialRun) observe(ctx context.Context) (bisect.Trial, error) {
	wanted, err := store.Load[*crash.Report](ctx, t.blobs, t.Baseline.Report)
	if err != nil {
		return bisect.Trial{}, err
	}
	release, err := t.reserve(ctx, t.target.need(&t.Baseline))
	if err != nil {
		return bisect.Trial{}, err
	}
	defer release()
	runner := t.target.runner(t.bench.Copy, &t.Baseline)
	defer runner.close()

	rate := crashRateBound(t.Baseline.Crashes, t.Baseline.Runs)
	var count int
	var last runResult
	var other *crash.Report
	var spent time.Duration
	// Another crash may come in place of a flaky one, but where a steady one was it would come every time.
	for (other == nil || t.isFlaky()) && t.wantsMoreCleanRuns(count, rate, last, spent) {
		t.progress.set("running the reproducer at %.12s, in run %d", t.Commit, count+1)
		if last, err = runner.run(ctx); err != nil {
			return bisect.Trial{}, err
		}
		spent += last.cost
		count++
		switch {
		case last.ending == notStarted || last.ending == notBooted:
			return bisect.Trial{Behaviour: bisect.DoesNotRun, Detail: last.detail}, nil
		case last.ending == finished:
		case crash.Same(wanted, last.report):
			return bisect.Trial{Behaviour: bisect.Crashes, Detail: fmt.Sprintf("in run %d", count)}, nil
		case !last.report.IsLeak() || wanted.IsLeak(): // any other leak shows that the reproducer got to its end
			other = last.report
		}
	}
	if other != nil {
		return bisect.Trial{Behaviour: bisect.OtherCrash, Detail: other.Title}, nil
	}
	return t.withoutCrash(last, count, falsePassChance(rate, count)), nil
}

func (t *trialRun) withoutCrash(last runResult, count int, chance float64) bisect.Trial {
	trial := bisect.Trial{Behaviour: bisect.NoCrash, Detail: "in " + text.Count(count, "run"), Doubt: last.doubt}
	if last.exit.Status != 0 {
		trial.Detail += ", with " + last.exit.String()
	}
	if t.isFlaky() && chance >= allowedChance {
		trial.Doubt = fmt.Sprintf("the crash is flaky, and %s would miss it up to %.0f%% of the time; "+
			"raise --confidence-time", text.Count(count, "run"), 100*chance)
	}
	return trial
}
