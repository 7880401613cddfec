package validator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// maxExcerpt is enough for a compiler's first few errors, and small enough for workflow history.
const maxExcerpt = 4000

// Build makes the unpatched build, unless this machine has it already.
func (v *Validator) Build(ctx context.Context) error {
	tree, err := v.acquire(ctx)
	if err != nil {
		return err
	}
	return tree.Close()
}

func (v *Validator) buildUnpatched(ctx context.Context, dirs buildtree.Dirs) error {
	if err := buildtree.Export(ctx, v.state, v.repo, v.pinned.Commit, dirs.Src()); err != nil {
		return err
	}
	if err := v.target.prepare(ctx, dirs); err != nil {
		return err
	}
	err := v.compile(ctx, dirs, nil)
	if failed, ok := errors.AsType[*buildFailure](err); ok {
		return fault.Setup("the build of the unpatched commit %.12s %s; correct the case. It is built from committed files alone, "+
			"with no network, so it may need `setup`, `env` or `mounts`. The whole log is %s\n%s",
			v.pinned.Commit, failed, dirs.Log(), excerpt(failed.Output))
	}
	return err
}

// buildPatched makes the tree hold a build of the patch.
// The error is a *patch.Refusal or a *buildFailure when the patch is at fault.
func (v *Validator) buildPatched(ctx context.Context, tree *buildtree.Lease, diff []byte, changes []patch.Change) error {
	if err := tree.Yield(ctx, store.Hash(diff)); err != nil {
		return err
	}
	return tree.EnsureBuilt(store.Hash(diff), func() error {
		if err := patch.Apply(ctx, tree.Work().Src(), diff); err != nil {
			return err
		}
		return v.compile(ctx, tree.Work(), changes)
	})
}

type buildFailure struct{ sandbox.Result }

func (f *buildFailure) Error() string { return failure(f.Result) }

func (v *Validator) compile(ctx context.Context, dirs buildtree.Dirs, changes []patch.Change) error {
	result, err := v.target.build(ctx, dirs, changes)
	if err := cmp.Or(err, machineFault(result)); err != nil {
		return err
	}
	if err := os.WriteFile(dirs.Log(), result.Output, 0o600); err != nil {
		return err
	}
	if !result.OK() {
		return &buildFailure{result}
	}
	return nil
}

// diskTrouble must end a line: a compiler also quotes source, which may have the same words in a string.
const (
	diskTrouble    = `(No space left on device|Disk quota exceeded|Input/output error)[.')]?$`
	processTrouble = `virtual memory exhausted|out of memory allocating|(Killed|Terminated) signal terminated program|` +
		`unable to execute command: (Killed|Terminated)|terminated with signal (9|15) |\] (Killed|Terminated|Error 137)$|^Killed$|Cannot fork$`
)

var (
	machineTrouble = regexp.MustCompile(`(?m)^.*(` + diskTrouble + `|` + processTrouble + `).*`)
	diskComplaint  = regexp.MustCompile(`(?m)` + diskTrouble)
)

// testFault is machineFault for a project's tests. They provoke errors on purpose, so one about the disk counts only if it is full.
func testFault(result sandbox.Result, dirs buildtree.Dirs) error {
	if !state.DiskTight(dirs.Src()) {
		result.Output = diskComplaint.ReplaceAll(result.Output, nil)
	}
	return machineFault(result)
}

// machineFault returns an error if a command failed for a reason that says nothing about the code.
func machineFault(result sandbox.Result) error {
	if result.OK() || result.TimedOut || result.OutOfMemory {
		return nil
	}
	if line := machineTrouble.Find(result.Output); line != nil {
		return fmt.Errorf("the machine failed: %s", text.Line(text.Decode(line), 300))
	}
	if result.Signal == syscall.SIGKILL {
		return errors.New("the machine failed: a command was killed from outside, perhaps for lack of memory")
	}
	return nil
}

// failure finishes a sentence about a command that did not succeed.
func failure(result sandbox.Result) string {
	if result.TimedOut {
		return "ran past its time limit"
	} else if result.OutOfMemory {
		return "was stopped for starting too many processes"
	}
	return fmt.Sprintf("failed with exit status %d", result.ExitCode)
}

var firstError = regexp.MustCompile(`(?m)^(.*: In function .*\n)?.*(\berror: |: undefined reference to |: multiple definition of )`)

// excerpt returns the output from a compiler's first error on, or else its end.
func excerpt(output []byte) string {
	if at := firstError.FindIndex(output); at != nil {
		return text.Clip(tidy(output[at[0]:]), maxExcerpt)
	}
	if len(output) > maxExcerpt {
		output = output[len(output)-maxExcerpt:]
		output = output[bytes.IndexByte(output[:maxExcerpt/2], '\n')+1:]
	}
	return tidy(output)
}

func tidy(output []byte) string { return strings.TrimSpace(text.Printable(text.Decode(output))) }
