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
	prepare(ctx context.Context, dirs buildtree.Dirs) error
	// build compiles the tree. changes is empty for the unpatched build.
	build(ctx context.Context, dirs buildtree.Dirs, changes []patch.Change) (sandbox.Result, error)
	// run tries the reproducer once. baseline is nil on the unpatched build.
	run(ctx context.Context, dirs buildtree.Dirs, baseline *runs.Baseline) (runResult, error)
	// leastRuns is how many runs are made however long they take, given how long the last one took.
	leastRuns(took time.Duration) int
	// test runs the project's tests.
	test(ctx context.Context, dirs buildtree.Dirs) (sandbox.Result, error)
	// warnings says what a user should know about the unpatched build.
	warnings(ctx context.Context, dirs buildtree.Dirs) []string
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
	took   time.Duration
}
