package validator

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// target is a kind of thing to build and crash: a program or a kernel.
type target interface {
	// key names all that the unpatched build depends on, apart from the commit.
	key(ctx context.Context) (string, error)
	// prepare runs once on freshly laid out sources.
	prepare(ctx context.Context, files *buildtree.Copy) error
	// refit readies the sources of another commit than the case's. fresh is false if they lie over an earlier build.
	refit(ctx context.Context, files *buildtree.Copy, fresh bool) error
	// refitted returns the paths of the repository that refit may change.
	refitted(ctx context.Context) ([]string, error)
	// tracksInputs reports whether a build over that of another commit is as good as a clean one.
	tracksInputs() bool
	// build compiles the tree. changes is empty for the unpatched build.
	build(ctx context.Context, files *buildtree.Copy, changes []patch.Change) (sandbox.Result, error)
	// open returns the files in which to run a build's reproducer or its tests. The caller closes them.
	open(ctx context.Context, build *buildtree.Build) (*buildtree.Copy, error)
	// need says what those runs take of the machine. baseline is nil on the unpatched build, here and below.
	need(baseline *runs.Baseline) buildtree.Need
	// runner returns a runner of the reproducer, which the caller closes.
	runner(files *buildtree.Copy, baseline *runs.Baseline) runner
	// leastRuns is how many runs are made however long they take, given how long the last one took.
	leastRuns(took time.Duration) int
	// test runs the project's tests.
	test(ctx context.Context, files *buildtree.Copy, limit time.Duration) (sandbox.Result, error)
	// experiment runs a model's code, and returns a short text of what happened. limit is for a program's script.
	experiment(
		ctx context.Context, files *buildtree.Copy, code string, limit time.Duration, baseline runs.Baseline,
	) (string, error)
	// experimentNeed says what an experiment or a replay takes of the machine.
	experimentNeed() buildtree.Need
	// warnings says what a user should know about the unpatched build.
	warnings(ctx context.Context, files *buildtree.Copy) []string
}

// runner tries the reproducer on one build.
type runner interface {
	// run tries it once.
	run(ctx context.Context) (runResult, error)
	// expect gives the report of a crash that this build has shown before.
	expect(report *crash.Report)
	close()
}

// ending is how one run of the reproducer ended. Its zero value is not a pass.
type ending int

const (
	// notStarted means that nothing shows that the reproducer ran.
	notStarted ending = iota
	notBooted
	crashed
	// finished means that the reproducer started, and ended by itself or ran for all of its set time.
	finished
)

// runResult is the result of one run of the reproducer.
type runResult struct {
	ending ending
	// report is set when the run crashed or hung.
	report *crash.Report
	// exit is set when a program's run did neither.
	exit exit
	// detail describes an ending with no report, in a few words. It is only for messages.
	detail string
	// doubt is why a finished run may not have got as far as the bug.
	doubt  string
	output []byte
	// took is how long the program ran, or the reproducer in a guest.
	took time.Duration
	// cost is took with a guest's boot. For a program it leaves out the time lost to a busy machine.
	cost time.Duration
	// timedOut says that we stopped a program at its time limit.
	timedOut bool
}
