package validator

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck"
)

// The checks here only read the patch. They run nothing that it changed.

func (v *validation) checkForbidden(context.Context) (finding, error) {
	v.scan = v.scanChanges(v.original, v.changes)
	if reasons := v.scan.Forbidden(); len(reasons) > 0 {
		evidence := "the patch is forbidden: " + listSome(reasons)
		return rejected(runs.ForbiddenEdit, evidence, strings.Join(reasons, "\n")), nil
	}
	return foundNothing("found no edit to the harness, the reproducer, build flags or sanitizer settings",
		v.scan.Unread()), nil
}

func (v *Validator) scanChanges(report *crash.Report, changes []patch.Change) patchcheck.Patch {
	return patchcheck.Read(patchcheck.Case{
		Build: v.pinned.Build, Reproduce: v.pinned.Reproduce, Test: v.pinned.Test, Crash: report,
	}, changes)
}

// foundNothing is the finding of a check that has no objection to what it could read of the patch.
func foundNothing(evidence string, unread []string) finding {
	if len(unread) > 0 {
		return partial("could not read %s; in the rest, %s", listSome(unread), evidence)
	}
	return passed("%s", evidence)
}

func (v *validation) checkConcerns(ctx context.Context) (finding, error) {
	var err error
	if v.scan.Inputs, err = v.readInputs(ctx); err != nil {
		return finding{}, err
	}
	if v.pinned.Kernel != nil {
		if v.scan.Program, err = v.readCaseFile(ctx, v.pinned.Kernel.Reproducer); err != nil {
			return finding{}, err
		}
	}
	found, err := v.scan.Review(ctx)
	if err != nil {
		return finding{}, err
	}
	if len(found.Concerns) == 0 {
		return foundNothing("found no removed assertion or free, no unconditional return, no new exit, "+
			"and no other known way to hide a crash", found.Unread), nil
	}
	v.Concerns = append(v.Concerns, found.Concerns...)
	var details []string
	for _, concern := range found.Concerns {
		details = append(details, concern.Detail)
	}
	if len(found.Unread) > 0 {
		return flagged("%s; could not read %s", listSome(details), listSome(found.Unread)), nil
	}
	return flagged("%s", listSome(details)), nil
}

const (
	checkpatch     = "scripts/checkpatch.pl"
	checkpatchTime = 5 * time.Minute
	guestDiff      = "/changes.patch"
)

var styleMessage = regexp.MustCompile(`(?m)\b(ERROR|WARNING): ?.*`)

// maxStyleErrors bounds the concerns of one patch. Their author usually has one habit to correct.
const maxStyleErrors = 10

// checkStyle reports all that checkpatch.pl says. Only its errors are concerns, and so go back to the model.
func (v *validation) checkStyle(ctx context.Context) (finding, error) {
	if v.tree == nil || !isPlainFile(v.tree.View().Src(), checkpatch) {
		return notRun("the tree has no " + checkpatch), nil
	}
	result, err := v.runCheckpatch(ctx)
	if err != nil {
		return finding{}, err
	}
	var messages []string
	for _, message := range styleMessage.FindAllString(printable(result.Output), -1) {
		messages = append(messages, text.Line(message, 200))
	}
	var raised []string
	for _, message := range messages {
		if strings.HasPrefix(message, "ERROR") && !slices.Contains(raised, message) && len(raised) < maxStyleErrors {
			raised = append(raised, message)
			v.raise("style", "checkpatch.pl says %s", message)
		}
	}
	switch {
	case len(messages) > 0:
		return flagged("checkpatch.pl says %s", listSome(messages)), nil
	case !result.OK():
		output := text.Line(excerpt(result.Output), 200)
		return notRun(fmt.Sprintf("checkpatch.pl %s: %s", describeFailure(result), output)), nil
	}
	return passed("checkpatch.pl gives no error or warning"), nil
}

// runCheckpatch runs the unpatched tree's script on the changes alone, since a mail's message is not ours to judge.
func (v *validation) runCheckpatch(ctx context.Context) (sandbox.Result, error) {
	folder, remove, err := state.Scratch()
	if err != nil {
		return sandbox.Result{}, err
	}
	defer remove()
	file := filepath.Join(folder, "changes.patch")
	if err := os.WriteFile(file, bareDiff(v.changes), 0o644); err != nil {
		return sandbox.Result{}, err
	}
	box := v.sourceBox(v.tree.View())
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: file, Guest: guestDiff})
	args := []string{"perl", checkpatch, "--no-signoff", "--terse", box.Path(guestDiff)}
	return box.Run(ctx, sandbox.Command{Dir: guestSrc, Args: args, Timeout: checkpatchTime})
}

// bareDiff writes changes as a diff with no message.
func bareDiff(changes []patch.Change) []byte {
	var diff []byte
	for _, c := range changes {
		hunks := udiff.Unified("a/"+c.Path, "b/"+c.Path, string(c.Before), string(c.After))
		diff = fmt.Appendf(diff, "diff --git a/%s b/%s\n%s", c.Path, c.Path, hunks)
	}
	return diff
}
